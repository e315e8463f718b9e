"""Which columns are features. A row index must not be: it often gives the label away."""

import re

from feyncalc_nn.data.readers.table.cells import is_number
from feyncalc_nn.data.readers.table.layout import Layout, find_column
from feyncalc_nn.data.readers.table.options import TableOptions
from feyncalc_nn.data.readers.table.shape import LABEL_NAMES, counts_rows, numbers_rows
from feyncalc_nn.errors import InputError

# pandas writes an index without a name, and calls it "Unnamed: 0" once it has read it back.
_UNNAMED = re.compile(r"(unnamed: ?[\d.]+)?", re.IGNORECASE)
_INDEX_NAMES = re.compile(r"index|idx|id|level_\d|row|row ?id|no\.?|nr\.?", re.IGNORECASE)

_TO_KEEP = "to keep it, give ignore_columns as an empty list (none on the command line)"


def _is_index(layout: Layout, column: int, doubts: list[str]) -> bool:
    cells = [row.cell(column) for row in layout.body if len(row.cells) > 1]
    measured = any(is_number(cell) and not cell.isdecimal() for cell in cells)
    distinct = len(set(cells)) == len(cells) and not measured
    title = layout.title(column)
    if layout.header is not None:
        name = layout.name(column)
        if _UNNAMED.fullmatch(name) and measured:
            doubts.append(f"{title} has no name, and is left out as an index; {_TO_KEEP}")
        if _UNNAMED.fullmatch(name) or (_INDEX_NAMES.fullmatch(name) and distinct):
            return True
    elif counts_rows(cells):
        doubts.append(f"{title} counts the rows, and is left out as an index; {_TO_KEEP}")
        return True
    if numbers_rows(cells):
        doubts.append(
            f"{title} looks like an index, but is used as a feature; "
            "to leave it out, list it in ignore_columns"
        )
    return False


def feature_columns(layout: Layout, options: TableOptions, doubts: list[str]) -> list[int]:
    """The columns that make up an input. Anything doubtful is added to ``doubts``."""
    width = layout.columns[-1] + 1
    listed = () if options.ignore_columns is None else options.ignore_columns
    ignored = {find_column("ignore_columns", wanted, layout.names, width) for wanted in listed}
    if layout.label in ignored:
        raise InputError(
            f"ignore_columns lists {layout.title(layout.label)}, which holds the labels; "
            "give another label_column"
        )
    columns = [column for column in layout.columns if column not in {layout.label, *ignored}]
    keep_all = options.ignore_columns is not None and not ignored
    while not keep_all and len(columns) > 1 and _is_index(layout, columns[0], doubts):
        del columns[0]
    if not columns:
        raise InputError("no column of features is left beside the labels")
    likely = [column for column, name in enumerate(layout.names) if name.lower() in LABEL_NAMES]
    if options.label_column is None and likely and layout.label not in likely:
        doubts.append(
            f"the labels are taken from the last column, not from {layout.title(likely[0])}; "
            "give label_column to choose"
        )
    return columns
