"""Cholesky's factorisation, also for the complex symmetric matrices of a complex ridge."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

_UNBLOCKED = 24


def symmetric_root(matrix: np.ndarray) -> np.ndarray:
    """The lower triangle L with L Lᵀ = matrix, with nothing conjugated. It overwrites the matrix.

    LAPACK has only a pivoted form for complex matrices, which gives no single root. None is needed
    for 1 + ΦᵀTΦ if the phases of T span less than 180°, since a multiple of it is then definite.
    """
    if not np.iscomplexobj(matrix):
        return cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
    if len(matrix) <= _UNBLOCKED:
        for n in range(len(matrix)):
            column = matrix[n:, n] - matrix[n:, :n] @ matrix[n, :n]
            matrix[n:, n], matrix[:n, n] = column / np.sqrt(column[0]), 0
        return matrix
    top, bottom = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    corner = symmetric_root(matrix[top, top])
    below = solve_triangular(corner, matrix[top, bottom], lower=True, check_finite=False).T
    matrix[bottom, top], matrix[top, bottom] = below, 0
    matrix[bottom, bottom] -= below @ below.T
    symmetric_root(matrix[bottom, bottom])
    return matrix
