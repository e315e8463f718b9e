"""From a name or a path to a pool."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from feyncalc_nn._files import PathLike
from feyncalc_nn.data.idx import read_idx_folder
from feyncalc_nn.data.labels import Label, select_classes
from feyncalc_nn.data.mnist import mnist_folder
from feyncalc_nn.data.pool import Pool, with_origin


def load_data(
    source: PathLike,
    *,
    label_column: str | int | None = None,
    classes: Sequence[Label] | None = None,
    targets: Sequence[float] | None = None,
    fractions: Sequence[float] | None = None,
    test_class: Label | None = None,
    preprocess: str = "none",
) -> Pool:
    """Read a pool from "mnist" or a folder of IDX files."""
    samples = read_idx_folder(mnist_folder() if source == "mnist" else Path(source))
    chosen, rows, _ = select_classes(samples.labels, len(samples.inputs), classes)
    inputs = samples.inputs[rows]
    pool = Pool(
        inputs / 255 if inputs.dtype == np.uint8 else inputs,
        samples.labels[rows],
        classes=chosen,
        targets=targets,
        fractions=fractions,
        test_class=test_class,
        preprocess=preprocess,
    )
    return with_origin(pool, {"data": str(source), **samples.record})
