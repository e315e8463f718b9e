"""Gram matrices of any kernel, mapped piece by piece so that the scratch arrays stay small."""

from typing import Protocol

import numpy as np

from feyncalc_nn._arrays import Floats, Indices
from feyncalc_nn.kernels.protocol import Kernel

STRIP_ENTRIES = (2**15, 2**22)
"""The fewest entries that are worth a call of the kernel map, and the most that it is given."""
STRIPS = 16
"""A symmetric matrix in this many strips takes 53% of the work of the whole."""
COLUMNS_AT_ONCE = 1024
"""The points of a pool whose inputs are gathered together."""


class Points(Protocol):
    """Inputs that are known by their overlaps, as a ``Pool``'s are."""

    norms: Floats

    def overlaps(self, rows: Indices, columns: Indices) -> Floats: ...


def map_overlaps(
    kernel: Kernel, matrix: Floats, row_norms: Floats, column_norms: Floats | None = None
) -> Floats:
    """Turn overlaps into the kernel, in place. Without ``column_norms`` they are symmetric."""
    symmetric, norms = column_norms is None, row_norms if column_norms is None else column_norms
    fewest, most = (max(entries // max(len(norms), 1), 1) for entries in STRIP_ENTRIES)
    height = min(max(len(matrix) // STRIPS, fewest), most) if symmetric else most
    if symmetric:
        np.fill_diagonal(matrix, norms)  # The product rounds differently.
    for top in range(0, len(matrix), height):
        rows, columns = slice(top, top + height), slice(top if symmetric else 0, None)
        strip = kernel.kernel_map(matrix[rows, columns], row_norms[rows, None], norms[columns])
        matrix[rows, columns] = strip
        if symmetric:
            matrix[rows.stop :, rows] = strip[:, height:].T
    return matrix


def pool_gram(
    kernel: Kernel, pool: Points, rows: Indices, columns: Indices | None = None
) -> Floats:
    """The kernel between the points at ``rows`` and at ``columns``, which default to the rows."""
    if columns is None:
        return map_overlaps(kernel, pool.overlaps(rows, rows), pool.norms[rows])
    matrix = np.empty((len(rows), len(columns)))
    for start in range(0, len(columns), COLUMNS_AT_ONCE):
        part = slice(start, start + COLUMNS_AT_ONCE)
        overlaps = pool.overlaps(rows, columns[part])
        matrix[:, part] = kernel.kernel_map(
            overlaps, pool.norms[rows, None], pool.norms[columns[part]]
        )
    return matrix
