"""Checking the arrays that a kernel map is given, and walking over them in blocks."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from feyncalc_nn._arrays import real_array
from feyncalc_nn.errors import InputError


def finite_array(name: str, value: ArrayLike) -> np.ndarray:
    array = real_array(name, value).astype(float, copy=False)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but holds NaN or infinity")
    return array


def norm_array(name: str, value: ArrayLike) -> np.ndarray:
    array = finite_array(name, value)
    if np.any(array < 0):
        raise InputError(f"{name} is a squared length, so it cannot be {array.min():g}")
    return array


def input_matrix(name: str, value: ArrayLike) -> np.ndarray:
    array = finite_array(name, value)
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(f"{name} must have the shape (samples, features), not {array.shape}")
    return array


def row_blocks(size: int, full: np.ndarray, *others: np.ndarray) -> Iterator[list[np.ndarray]]:
    """Views of about ``size`` entries of ``full``, with the parts of ``others`` that meet them.

    The others broadcast against it and are not expanded, so work on a row or a column is shared.
    """
    height = max(size // math.prod(full.shape[1:]), 1)
    for top in range(0, len(full), height):
        yield [
            array if array.ndim < full.ndim or len(array) == 1 else array[top : top + height]
            for array in (full, *others)
        ]
