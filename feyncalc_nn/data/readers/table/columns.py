"""Which columns are features. An id must not be: it often gives the label away."""

import re
from collections.abc import Iterator

import numpy as np

from feyncalc_nn._arrays import Floats
from feyncalc_nn.data.readers.table.cells import is_number
from feyncalc_nn.data.readers.table.layout import Layout, find_column
from feyncalc_nn.data.readers.table.options import TableOptions
from feyncalc_nn.data.readers.table.shape import LABEL_NAMES, LEAST_DISTINCT, counts_rows
from feyncalc_nn.errors import InputError

# pandas writes an index without a name, and calls it "Unnamed: 0" once it has read it back.
_UNNAMED = re.compile(r"(unnamed: ?[\d.]+)?", re.IGNORECASE)
_INDEX_NAMES = re.compile(r"index|idx|id|level_\d|row|row ?id|no\.?|nr\.?", re.IGNORECASE)

# The word id in sample_id, "ID number", PatientID or userId, but not in acid or LIPID.
_ID_WORD = re.compile(
    r"(?<![^\W\d_])(?i:id|uu?id|guid|identifier|(?:sample|patient|subject|user|record)id)"
    r"(?![^\W\d_])|(?<=[a-z])I[Dd](?![a-z])|^__index_level_\d+__$"
)
_SAMPLE = 400
_WHOLE = re.compile(r"\d+([.,]0+)?")

_TO_KEEP = "to keep it, give ignore_columns as an empty list (none on the command line)"


def _is_named_id(name: str) -> bool:
    return bool(_INDEX_NAMES.fullmatch(name) or _ID_WORD.search(name))


def _is_index(layout: Layout, column: int, doubts: list[str], *, leading: bool) -> bool:
    """Whether to leave a column out. Only an ordinary index in front goes without a word."""
    name, title = layout.name(column), layout.title(column)
    unnamed = _UNNAMED.fullmatch(name)
    if not (unnamed or _is_named_id(name)):
        return False
    cells = [row.cell(column) for row in layout.body if len(row.cells) > 1]
    if layout.header is None or (not name and not leading):
        counts = (leading or len(cells) >= LEAST_DISTINCT) and counts_rows(cells)
        if counts:
            doubts.append(f"{title} counts the rows, and is left out as an index; {_TO_KEEP}")
        return counts
    measured = any(is_number(cell) and not _WHOLE.fullmatch(cell) for cell in cells)
    if unnamed and leading:
        if measured:
            doubts.append(f"{title} has no name, and is left out as an index; {_TO_KEEP}")
        return True
    distinct = len(set(cells))
    if measured:
        return False
    if leading and distinct == len(cells) and _INDEX_NAMES.fullmatch(name):
        # NO is a gas as well.
        if counts_rows(cells) or not name.lower().startswith("no"):
            return True
    # With few values, as in region_id, it may be a category that is meant as a feature.
    elif 2 * distinct < len(cells) and name.lower() != "id" and any(map(is_number, cells)):
        return False
    doubts.append(f"{title} is left out as an id; {_TO_KEEP}")
    return True


def _numbers_points(values: Floats, classes: np.ndarray) -> bool:
    """Whether whole numbers run on with the rows, number them, or were given class by class."""
    known = ~np.isnan(values)
    values, classes = values[known], classes[known]
    if (values != np.round(values)).any():
        return False
    distinct, steps = len(np.unique(values)), np.diff(values)
    if distinct < LEAST_DISTINCT:
        in_order = (steps >= 0).all() and len(values) >= LEAST_DISTINCT
        counting = distinct >= 4 and np.mean(steps == 1) > 0.8
        return bool(counting or (in_order and 2 * distinct >= LEAST_DISTINCT))
    if max(np.mean(steps >= 0), np.mean(steps <= 0)) == 1 or np.mean(np.abs(steps) == 1) > 0.8:
        return True
    if distinct >= 0.95 * len(values) and np.ptp(values) < 2 * len(values):
        return True
    runs = 1 + np.count_nonzero(np.diff(classes[np.argsort(values, kind="stable")]))
    return bool(1 < runs <= 2 * (classes.max() + 1) <= distinct / 5)


def suspected_ids(
    layout: Layout, columns: list[int], inputs: Floats, labels: list[str]
) -> Iterator[str]:
    """A doubt for each feature that may be an id. Values cannot prove it, so it is kept."""
    if len(columns) == 1 and len(inputs) < LEAST_DISTINCT:
        return
    classes = np.unique(labels, return_inverse=True)[1]
    for column, values in zip(columns, inputs.T, strict=True):
        first = values[:_SAMPLE]
        # Whole numbers that all differ are suspect in front, where an index usually stands.
        in_front = column == columns[0] and len(set(first)) == len(first) >= LEAST_DISTINCT
        if (
            _ID_WORD.search(layout.name(column))
            or (in_front and (first == np.abs(np.round(first))).all())
            or _numbers_points(values, classes)
        ):
            yield (
                f"{layout.title(column)} looks like an index, but is used as a feature; "
                "to leave it out, list it in ignore_columns"
            )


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
    for column in [] if keep_all else list(columns):
        if len(columns) > 1 and _is_index(layout, column, doubts, leading=column == columns[0]):
            columns.remove(column)
    if not columns:
        raise InputError("no column of features is left beside the labels")
    likely = [column for column, name in enumerate(layout.names) if name.lower() in LABEL_NAMES]
    varied = 2 * len({row.cell(layout.label) for row in layout.body}) > len(layout.body)
    if options.label_column is None and likely and layout.label not in likely:
        doubts.append(
            f"the labels are taken from the last column, not from {layout.title(likely[0])}; "
            "give label_column to choose"
        )
    elif options.label_column is None and _is_named_id(layout.name(layout.label)) and varied:
        doubts.append(
            f"the labels are taken from {layout.title(layout.label)}, which looks like an id; "
            "give label_column to choose"
        )
    return columns
