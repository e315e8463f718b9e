"""Leaving out the rows in which a value is missing."""

import numpy as np

from feyncalc_nn._arrays import Indices
from feyncalc_nn.data.labels import Label, find_label, listed, plain_label
from feyncalc_nn.data.readers.files import TO_DROP, Samples
from feyncalc_nn.errors import InputError


def _has_gap(array: np.ndarray) -> np.ndarray:
    gaps = array != array
    if array.dtype == object:
        gaps |= np.equal(array, np.array(None))
    return np.asarray(gaps.any(axis=tuple(range(1, gaps.ndim))))


def complete_rows(samples: Samples, *, drop: bool) -> Indices | None:
    """The rows that lack nothing, or None if that is all of them."""
    inputs, labels = samples.inputs, samples.labels
    if inputs.ndim < 2 or inputs.shape[:1] != labels.shape[:1]:
        return None  # Pool explains these shapes.
    gaps = _has_gap(labels) | (inputs.dtype.kind == "f" and _has_gap(inputs))
    if not gaps.any():
        return None
    if not drop:
        name, array = ("y", labels) if _has_gap(labels).any() else ("X", inputs)
        place = ", ".join(map(str, np.argwhere(array != array)[0]))
        raise InputError(f"{name}[{place}] must be finite, not nan; {TO_DROP}")
    if gaps.all():
        raise InputError(
            "missing: every row lacks a value, so dropping leaves none; "
            "list the columns with most gaps in ignore_columns"
        )
    return np.flatnonzero(~gaps)


def check_no_class_is_lost(labels: np.ndarray, kept: Indices, classes: object) -> None:
    """A class that vanished would turn the task into another one."""

    def present(array: np.ndarray) -> list[Label]:
        known = array[~_has_gap(array)].ravel().tolist()
        return [plain_label("y", label) for label in dict.fromkeys(known)]

    wanted, left = present(labels), set(present(labels[kept]))
    if classes is not None:
        wanted = [wanted[find_label("classes", c, wanted)] for c in listed("classes", classes)]
    for label in wanted:
        if label not in left:
            raise InputError(
                f"missing: every row of class {label!r} lacks a value, so dropping leaves the "
                "class empty; list the column in ignore_columns, or pick the other classes"
            )
