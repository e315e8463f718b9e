"""Where the header, the data and the labels are in a table."""

from dataclasses import dataclass

from feyncalc_nn import _checks
from feyncalc_nn.data.labels import describe
from feyncalc_nn.data.readers.table.cells import is_word
from feyncalc_nn.data.readers.table.options import TableOptions
from feyncalc_nn.data.readers.table.rows import Row, Text
from feyncalc_nn.data.readers.table.shape import Shape
from feyncalc_nn.errors import InputError


@dataclass(frozen=True)
class Layout:
    """Where things are in a table. Columns count from 0 here, and from 1 in messages.

    Attributes:
        body: The first rows of data.
        columns: The columns that hold data or have a name.
        label: The column of labels.
        header: The row of names, if there is one.
        names: The name of each column up to the last, empty where it has none.
    """

    body: list[Row]
    columns: list[int]
    label: int
    header: Row | None
    names: list[str]

    def title(self, column: int) -> str:
        name = self.names[column] if column < len(self.names) else ""
        return f"column {column + 1} ({name!r})" if name else f"column {column + 1}"

    def place(self, number: int, column: int) -> str:
        return f"row {number}, {self.title(column)}"

    def is_note(self, row: Row) -> bool:
        """Whether a row is a remark, and not a point of which only the label is left."""
        if not row.is_lone_text or row.number == self.body[0].number:
            return False
        labels = {other.cell(self.label) for other in self.body if other.numeric}
        return row.cells[-1] not in labels

    def repeats_header(self, row: Row) -> bool:
        """As in files that were joined end to end. A header of numbers could be a point too."""
        header = self.header
        if header is None or row.cell(0) != header.cell(0):
            return False
        named = len(header.numeric) < len(self.columns)
        return named and row.cells == header.cells and row.number > self.body[0].number


def find_column(option: str, wanted: str | int, names: list[str], width: int) -> int:
    """A column from its name or, failing that, its number: from 1, or from −1 for the last."""
    if isinstance(wanted, str):
        matches = _named(wanted, names)
        if len(matches) == 1:
            return matches[0]
        if matches:
            both = " and ".join(str(column + 1) for column in matches)
            raise InputError(f"{option}: columns {both} are named {wanted!r}; give the number")
        try:
            wanted = int(wanted)
        except ValueError:
            known = f"the columns are {describe(names)}" if any(names) else "there is no header"
            raise InputError(f"{option}: no column is named {wanted!r}; {known}") from None
    number = _checks.integer(option, wanted, minimum=-width, maximum=width)
    if number == 0:
        raise InputError(f"{option}: columns are counted from 1")
    return number - 1 if number > 0 else width + number


def _named(wanted: str, names: list[str]) -> list[int]:
    def loose(name: str) -> list[str]:
        return name.replace("_", " ").casefold().split()

    exact = [column for column, name in enumerate(names) if name == wanted]
    return exact or [column for column, name in enumerate(names) if loose(name) == loose(wanted)]


def _label_column(wanted: str | int | None, headers: list[Row], shape: Shape) -> int:
    """A name may stand in any row of the header, since the last may hold units instead."""
    if wanted is None:
        return shape.width - 1
    candidates = [shape.names(row) for row in headers] or [[]]
    naming = [names for names in candidates if isinstance(wanted, str) and _named(wanted, names)]
    return find_column("label_column", wanted, (naming or candidates)[-1], shape.width)


def _assemble(body: list[Row], shape: Shape, label: int, header: Row | None) -> Layout:
    names = shape.names(header) if header else []
    columns = sorted({*shape.columns, *(column for column, name in enumerate(names) if name)})
    return Layout(body, columns, label, header, names)


def _with_numbered_header(body: list[Row], shape: Shape, wanted: str | int | None) -> Layout | None:
    """The layout if the first row of numbers is a header after all."""
    first, *below = body
    if isinstance(wanted, str) and is_word(wanted):
        is_header = [row for row in body if _named(wanted, row.cells)] == [first]
    else:
        # A label_column such as "0" may be a name, so it is of no help until this is settled.
        is_header = shape.is_numbered_header(first, below, label=shape.width - 1)
    if not (is_header and below):
        return None
    return _assemble(below, shape, _label_column(wanted, [first], shape), first)


def _detect(text: Text, wanted: str | int | None, *, may_have_header: bool) -> Layout:
    sample = text.sample()
    rows = [row for row in sample if not row.is_comment]
    shape = Shape.of(rows, text.delimiter)
    start = next(position for position, row in enumerate(rows) if shape.fits(row))
    above = sample[: sample.index(rows[start])]
    headers = [row for row in above if may_have_header and shape.could_be_header(row)]
    if may_have_header and not headers:
        layout = _with_numbered_header(rows[start:], shape, wanted)
        if layout is not None:
            return layout

    label = _label_column(wanted, headers, shape)
    labels = {row.cell(label) for row in rows[start:]} - {""}
    while start > 0:
        row = rows[start - 1]
        headed = any(header.number < row.number for header in headers)
        if not shape.could_be_data(row, label, labels, headed=headed):
            break
        start -= 1

    above = sample[: sample.index(rows[start])]
    headers = [row for row in headers if row in above]
    if may_have_header and above and not headers:
        shape.check_title(above[-1], rows[start])
    header = max(headers, key=lambda row: (not row.is_comment, row.number), default=None)
    return _assemble(rows[start:], shape, label, header)


def find_layout(text: Text, options: TableOptions) -> Layout:
    """The layout that the options state or, where they do not, that the first rows show."""
    if not options.header_row:
        return _detect(text, options.label_column, may_have_header=options.header_row is None)
    number = int(options.header_row)
    header = next(text.rows(after=number - 1))
    if header.number != number:
        raise InputError(f"header_row: row {number} is blank")
    body = [row for row in text.sample(after=number) if not row.is_comment]
    shape = Shape.of(body, text.delimiter)
    return _assemble(body, shape, _label_column(options.label_column, [header], shape), header)
