"""The features of each row as numbers, under one decimal mark for the whole table."""

import contextlib
import math
import re
from collections.abc import Iterator
from functools import cached_property

from feyncalc_nn.data.readers.files import TO_DROP
from feyncalc_nn.data.readers.table.cells import is_missing_number, is_number, is_word, readings
from feyncalc_nn.data.readers.table.layout import Layout
from feyncalc_nn.data.readers.table.options import TableOptions
from feyncalc_nn.data.readers.table.rows import Row, Table

# float() also takes nan, inf, 1_000 and other scripts' digits, so it sees only plain rows.
_PLAIN = {mark: re.compile(rf"[0-9eE+\- {mark or ''}]*") for mark in (".", ",", None)}


class Features:
    """Reads the cells of ``columns``. ``mark`` is None if nothing shows the decimal mark."""

    def __init__(self, table: Table, layout: Layout, columns: list[int], options: TableOptions):
        decimal, self.allow_missing = options.decimal, options.allow_missing
        self.table, self.layout, self.columns, self.decimal = table, layout, columns, decimal
        # Semicolons come from countries where 1.234 can mean a thousand and more.
        self.mark = decimal or (None if table.delimiter == ";" else ".")
        self.reason = "that was given" if decimal else ""
        # Between commas, a decimal comma needs quotation marks.
        if not decimal and (table.delimiter != "," or any('"' in line for line in table.lines)):
            for place, _, mark in self._evidence():
                self.mark, self.reason = mark, f"as {layout.place(*place)} does"
                break

    def _evidence(self) -> Iterator[tuple[tuple[int, int], str, str]]:
        """The place, text and mark of each cell that is a number under one mark only."""
        for row in self.table.rows(after=self.layout.body[0].number - 1):
            if re.search("[.,]", "".join(row.raw)) and not row.is_comment:
                for column in self.columns:
                    if len(values := readings(cell := row.cell(column))) == 1:
                        yield (row.number, column), cell, next(iter(values))

    @cached_property
    def groups_thousands(self) -> bool:
        """Whether the other mark is known to group digits, as 1.234,5 or 1.234.567 shows."""
        if self.decimal or (self.reason and (self.table.delimiter, self.mark) == (",", ".")):
            return True
        other = "." if self.mark == "," else ","
        return any(mark == self.mark and other in cell for _, cell, mark in self._evidence())

    def read(self, row: Row) -> list[float]:
        with contextlib.suppress(ValueError, IndexError):
            cells = [row.raw[column] for column in self.columns]
            if _PLAIN[self.mark].fullmatch("".join(cells)):
                points = [cell.replace(",", ".") for cell in cells] if self.mark == "," else cells
                return list(map(float, points))
        return [self.number(row.number, column, row.cell(column)) for column in self.columns]

    def number(self, number: int, column: int, cell: str) -> float:
        """The value of a clean cell, which stands in row ``number``."""
        values = readings(cell)
        marked = self.mark is not None and self.mark in cell
        if len(set(values.values())) > 1 and not marked and not self.groups_thousands:
            problem = (
                f"{cell!r} is ambiguous; give decimal '.' to read it as {values['.']:g}, "
                f"or decimal ',' to read it as {values[',']:g}"
            )
        elif (self.mark or ".") in values:
            return values[self.mark or "."]
        elif is_number(cell):
            problem = f"{cell!r} does not use the decimal mark {self.mark!r} {self.reason}"
        elif is_missing_number(cell):
            if self.allow_missing:
                return math.nan
            problem = f"the value is missing ({cell!r})" if cell else "the cell is empty"
        else:
            problem = f"{cell[:40]!r} is not a number"
        raise self.layout.error(number, column, problem + self.advice(number, column, cell))

    def advice(self, number: int, column: int, cell: str) -> str:
        """The options that would get past a cell that is no number."""
        to_drop = f"; {TO_DROP}" if is_missing_number(cell) else ""
        return to_drop + self._layout_advice(number, column)

    def _layout_advice(self, number: int, column: int) -> str:
        body, label = self.layout.body, self.layout.label
        if all(is_word(row.cell(column)) or not row.cell(column) for row in body):
            if column == label:
                return "; targets 'values' needs a column of numbers, and 'one-hot' takes classes"
            return "; give this column as label_column, or list it in ignore_columns"
        first, *others = body
        is_point = first.numeric and any(row.cell(label) == first.cell(label) for row in others)
        if number == first.number and self.layout.header is None and not is_point:
            return f"; if this row holds the column names, give header_row {number}"
        return ""
