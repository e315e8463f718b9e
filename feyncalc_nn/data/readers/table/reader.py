"""Reading a CSV file as people save it: either every cell is understood, or its place is named."""

import array
import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from feyncalc_nn._arrays import MAX_MAGNITUDE, Floats
from feyncalc_nn._progress import progress
from feyncalc_nn.data.labels import Label
from feyncalc_nn.data.readers.files import Samples, read_all
from feyncalc_nn.data.readers.table.cells import (
    TRUTH_VALUES,
    NumberFormat,
    is_ambiguous,
    is_missing,
    is_number,
    is_word,
    required_mark,
    shows_groups,
)
from feyncalc_nn.data.readers.table.columns import feature_columns
from feyncalc_nn.data.readers.table.encoding import find_encoding
from feyncalc_nn.data.readers.table.layout import Layout, find_layout
from feyncalc_nn.data.readers.table.options import TableOptions
from feyncalc_nn.data.readers.table.rows import Row, Text, split
from feyncalc_nn.errors import InputError

# float() also takes nan, inf, 1_000 and other scripts' digits, so it sees only plain rows.
_NOT_PLAIN = re.compile(r"[^0-9.eE+\- ]")

# A label that occurs once is suspect only where the others are this frequent on average.
_USUAL_CLASS_SIZE = 3


def read_table(path: Path, options: TableOptions) -> Samples:
    content = read_all(path)
    try:
        samples = _Reader(content, options).read()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    doubts = tuple(f"{path}: {doubt}" for doubt in samples.doubts)
    return dataclasses.replace(samples, doubts=doubts)


def _punctuated(text: Text, layout: Layout, features: list[int]) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of every feature cell with a point or a comma."""
    for row in text.rows(after=layout.body[0].number - 1):
        if _has_mark("".join(row.raw)) and not row.is_comment:
            cells = ((column, row.cell(column)) for column in features)
            yield from ((row.number, column, cell) for column, cell in cells if _has_mark(cell))


def _has_mark(text: str) -> bool:
    return "." in text or "," in text


def _number_format(text: Text, layout: Layout, features: list[int]) -> NumberFormat:
    """The decimal mark, from the first cell that is a number under one mark only."""
    by_commas = text.delimiter == ","
    if by_commas and b'"' not in text.content:
        return NumberFormat(".")
    for number, column, cell in _punctuated(text, layout, features):
        if mark := required_mark(cell):
            reason = f"as {layout.place(number, column)} does"
            return NumberFormat(mark, reason, groups=by_commas and mark == ".")
    # Semicolons come from countries where 1.234 can mean a thousand and more.
    return NumberFormat(None if text.delimiter == ";" else ".")


class _Reader:
    def __init__(self, content: bytes, options: TableOptions) -> None:
        self.doubts: list[str] = []
        encoding, self.guessed_encoding = find_encoding(content, options.encoding)
        self.text = split(content, encoding, after=int(options.header_row or 0))
        self.layout = find_layout(self.text, options)
        self.features = feature_columns(self.layout, options, self.doubts)
        self.format = (
            NumberFormat(options.decimal, "that was given", groups=True)
            if options.decimal
            else _number_format(self.text, self.layout, self.features)
        )

    def read(self) -> Samples:
        layout = self.layout
        values = array.array("d")
        label_cells, row_numbers = [], []
        with progress("Reading rows") as advance:
            for row in self._data_rows():
                values.extend(self._inputs(row))
                label_cells.append(row.cell(layout.label))
                row_numbers.append(row.number)
                advance()
        inputs = np.frombuffer(values).reshape(len(row_numbers), len(self.features))
        self._check_size(inputs, row_numbers)
        labels = self._labels(label_cells, row_numbers)
        unused = sorted(set(layout.columns) - {layout.label, *self.features})
        record = {
            "format": "csv",
            "encoding": self.text.encoding,
            "delimiter": self.text.delimiter,
            "decimal": self.format.mark or ".",
            "header_row": layout.header.number if layout.header else 0,
            "first_data_row": layout.body[0].number,
            "label_column": layout.label + 1,
            "ignored_columns": [column + 1 for column in unused],
        }
        return Samples(inputs, np.array(labels, dtype=object), record, tuple(self.doubts))

    def _error(self, number: int, column: int, problem: str) -> InputError:
        return InputError(f"{self.layout.place(number, column)}: {problem}")

    def _data_rows(self) -> Iterator[Row]:
        """The rows of data, without comments, repeated headers and notes below the table."""
        layout = self.layout
        width = layout.columns[-1] + 1
        empty = sorted(set(range(width)) - set(layout.columns))
        notes: list[Row] = []
        for row in self.text.rows(after=layout.body[0].number - 1):
            if row.is_comment or layout.repeats_header(row):
                continue
            if layout.is_note(row):
                notes.append(row)
                continue
            # Text between rows of data may be a damaged row, or start a different table.
            yield from notes
            for column in itertools.chain(empty, range(width, len(row.raw))):
                if cell := row.cell(column):
                    raise self._error(
                        row.number, column, f"{cell[:40]!r} is in a column that other rows lack"
                    )
            yield row
        if notes:
            self.doubts.append(
                f"the text from row {notes[0].number} on is left out as a note: "
                f"{notes[0].cells[-1][:40]!r}"
            )

    def _inputs(self, row: Row) -> list[float]:
        try:
            return self._plain_inputs(row)
        except (ValueError, IndexError):
            return [self._number(row.number, column, row.cell(column)) for column in self.features]

    def _plain_inputs(self, row: Row) -> list[float]:
        """The quick way for a row of ordinary numbers. Raises ValueError for any other."""
        cells = [row.raw[column] for column in self.features]
        if self.format.mark != "." and "." in "".join(cells):
            raise ValueError
        if self.format.mark == ",":
            cells = [cell.replace(",", ".") for cell in cells]
        if _NOT_PLAIN.search("".join(cells)):
            raise ValueError
        return list(map(float, cells))

    def _number(self, number: int, column: int, cell: str) -> float:
        try:
            return self.format.read(cell)
        except ValueError as error:
            if is_ambiguous(cell) and self._file_groups_thousands():
                self.format = dataclasses.replace(self.format, groups=True)
                return self.format.read(cell)
            raise self._error(number, column, f"{error}{self._advice(number, column)}") from None

    def _file_groups_thousands(self) -> bool:
        mark = self.format.mark
        cells = _punctuated(self.text, self.layout, self.features)
        return mark is not None and any(shows_groups(cell, mark) for _, _, cell in cells)

    def _advice(self, number: int, column: int) -> str:
        body, label = self.layout.body, self.layout.label
        if all(is_word(row.cell(column)) or not row.cell(column) for row in body):
            return "; give this column as label_column, or list it in ignore_columns"
        first, *others = body
        is_point = first.numeric and any(row.cell(label) == first.cell(label) for row in others)
        if number == first.number and self.layout.header is None and not is_point:
            return f"; if this row holds the column names, give header_row {number}"
        return ""

    def _check_size(self, inputs: Floats, row_numbers: list[int]) -> None:
        if max(inputs.max(), -inputs.min()) > MAX_MAGNITUDE:
            row, feature = np.argwhere(np.abs(inputs) > MAX_MAGNITUDE)[0]
            problem = f"a value must be at most {MAX_MAGNITUDE:g} in size"
            raise self._error(row_numbers[row], self.features[feature], problem)

    def _labels(self, cells: list[str], row_numbers: list[int]) -> list[Label]:
        """Numbers if every label is one, so that 1 and 1.0 are the same class; otherwise text."""
        column = self.layout.label
        first_row = dict(zip(reversed(cells), reversed(row_numbers), strict=True))
        counts = Counter(cells)
        for cell in counts:
            if is_missing(cell):
                shown = f" ({cell!r})" if cell else ""
                raise self._error(first_row[cell], column, f"the label is missing{shown}")
            if "\n" in cell:
                problem = "the label spans lines; a quotation mark may be left open"
                raise self._error(first_row[cell], column, problem)
        words = [cell for cell in counts if not is_number(cell) or cell.lower() in TRUTH_VALUES]
        if not words:
            values = {cell: self._numeric_label(first_row[cell], cell) for cell in counts}
            return [values[cell] for cell in cells]
        if len(words) < len(counts) and all(counts[word] == 1 for word in words):
            problem = f"the label {words[0][:40]!r} is not a number, as the others are"
            raise self._error(first_row[words[0]], column, problem)
        self._doubt_words(counts, first_row)
        return list(cells)

    def _numeric_label(self, number: int, cell: str) -> Label:
        if cell.isdecimal():
            return int(cell)  # exact, where a float would merge long identifiers
        if mark := required_mark(cell):
            return NumberFormat(mark).read(cell)
        return self._number(number, self.layout.label, cell)

    def _doubt_words(self, counts: Counter[str], first_row: dict[str, int]) -> None:
        """Point out labels that are probably misspelt, as each spelling is a class of its own."""
        spellings: dict[str, str] = {}
        for cell in counts:
            other = spellings.setdefault(" ".join(cell.casefold().split()), cell)
            # Single letters, as in a set of handwritten ones, do differ by case.
            if other != cell and len(cell) > 1:
                place = self.layout.place(first_row[cell], self.layout.label)
                self.doubts.append(f"{place}: {cell!r} and {other!r} count as different classes")
                return
        lone = [cell for cell, count in counts.items() if count == 1]
        if lone and counts.total() >= _USUAL_CLASS_SIZE * len(counts):
            place = self.layout.place(first_row[lone[0]], self.layout.label)
            self.doubts.append(f"{place}: no other row has the label {lone[0][:40]!r}")
        foreign = [cell for cell in counts if not cell.isascii()]
        if foreign and self.guessed_encoding:
            self.doubts.append(
                f"the encoding was guessed as {self.text.encoding}; "
                f"if the label {foreign[0]!r} looks wrong, give encoding"
            )
