"""From a name or a path to a pool."""

import os
import warnings
from collections.abc import Sequence

from feyncalc_nn import _checks
from feyncalc_nn._files import PathLike
from feyncalc_nn.data.labels import Label, select_classes
from feyncalc_nn.data.pool import Pool, with_origin
from feyncalc_nn.data.preprocess import METHODS
from feyncalc_nn.data.readers.files import Samples, existing, read_bytes
from feyncalc_nn.data.readers.idx import looks_like_idx, read_idx_folder
from feyncalc_nn.data.readers.mnist import read_mnist
from feyncalc_nn.data.readers.npz import read_npz
from feyncalc_nn.data.readers.table.options import TableOptions
from feyncalc_nn.data.readers.table.reader import read_csv
from feyncalc_nn.errors import InputError, ReliabilityWarning


def load_data(
    source: PathLike,
    *,
    label_column: str | int | None = None,
    classes: Sequence[Label] | None = None,
    targets: Sequence[float] | None = None,
    fractions: Sequence[float] | None = None,
    test_class: Label | None = None,
    preprocess: str = "none",
    ignore_columns: Sequence[str | int] | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Pool:
    """Read labelled points from a file, as a pool from which training sets are drawn.

    ``label_column`` and the last four arguments are for a CSV file, whose layout is otherwise
    detected. A cell that cannot be read raises an ``InputError`` that names its row and column.

    Args:
        source: "mnist", a folder of IDX files (bytes are divided by 255), an .npz file with the
            arrays X and y, or a CSV file with one point in each row.
        label_column: The column of labels, by name or counted from 1; by default the last.
        classes: The labels to keep, in order; by default all, sorted.
        targets: The value to learn for each class; −1 and 1 by default, if there are two.
        fractions: Each class's share of a training set; by default equal.
        test_class: The class of the test point; by default the first.
        preprocess: "none", "centre", "standardise" or "sphere".
        ignore_columns: Columns that are not features. A leading index column is left out too,
            unless this is an empty list.
        header_row: The row of column names, counted from 1, or 0 for none.
        decimal: The decimal mark, "." or ",".
        encoding: The text encoding, such as "cp1251".

    Returns:
        A ``Pool``. Its ``settings()`` say how the file was read.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("trees.csv").write_text("height;girth;kind\\n21,5;1,8;oak\\n17;0,95;ash\\n")
        >>> pool = fc.load_data("trees.csv")
        >>> pool.classes, pool.inputs.tolist()
        (('ash', 'oak'), [[21.5, 1.8], [17.0, 0.95]])
    """
    if not isinstance(source, str | os.PathLike) or source == "":
        raise InputError(f"data must be 'mnist' or a path, not {source!r:.60}; arrays go to Pool")
    _checks.choice("preprocess", preprocess, METHODS)
    options = TableOptions(label_column, ignore_columns, header_row, decimal, encoding)
    samples = _read(source, options)
    # Before the pool is built, because a doubt often explains why building it fails.
    for doubt in samples.doubts:
        warnings.warn(doubt, ReliabilityWarning, stacklevel=2)
    inputs, labels = samples.inputs, samples.labels
    if divisor := samples.record.get("divided_by"):
        # Floats take eight times the memory of bytes, so the other classes are dropped first.
        _, rows, _ = select_classes(labels, len(inputs), classes)
        inputs, labels = inputs[rows] / divisor, labels[rows]
    pool = Pool(
        inputs,
        labels,
        classes=classes,
        targets=targets,
        fractions=fractions,
        test_class=test_class,
        preprocess=preprocess,
    )
    return with_origin(pool, {"data": os.fspath(source), **samples.record})


def _read(source: PathLike, options: TableOptions) -> Samples:
    if isinstance(source, str) and source.lower() == "mnist":
        options.refuse_for("MNIST")
        return read_mnist()
    path = existing(source)
    if path.is_dir():
        options.refuse_for("a folder of IDX files")
        return read_idx_folder(path)
    start = read_bytes(path, 4)
    if start in (b"PK\x03\x04", b"PK\x05\x06") or path.suffix.lower() == ".npz":
        samples = read_npz(path)
        options.refuse_for("an .npz file")
        return samples
    if looks_like_idx(start):
        raise InputError(f"{path} is one IDX file; give the folder that holds images and labels")
    return read_csv(path, options)
