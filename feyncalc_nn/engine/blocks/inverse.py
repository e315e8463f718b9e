"""The inverse of a block-structured matrix, for any kind of coefficient.

A matrix with diagonal a_c and off-diagonal b_cc′ is gap_c δ + b, with gap_c = a_c − b_cc. By
Woodbury's identity its inverse is δ/gap_c + G, where G = −R b/gap and R = (gap + b·size)⁻¹ is a
class-by-class matrix. The matrix b itself is never inverted: it may well be singular.
"""

from collections.abc import Callable, Sequence
from typing import Any

Matrix = list[list[Any]]

Namer = Callable[[str, tuple[int, ...], Any], Any]
"""Given a stem, classes and a value: the value, or a symbol that abbreviates it."""


class BlockInverse:
    """``delta[c]`` δ + ``block[c][c′]`` is the inverse."""

    def __init__(self, diagonal: Sequence[Any], off: Matrix, sizes: Sequence[Any], name: Namer):
        classes = range(len(sizes))
        self.sizes = sizes
        gaps = [name("c", (c,), diagonal[c] - off[c][c]) for c in classes]
        reduced = [[off[c][k] * sizes[k] for k in classes] for c in classes]
        for c in classes:
            reduced[c][c] = name("lam", (c,), gaps[c] + reduced[c][c])
        self._adjugate, self._determinant = _invert(reduced, name)
        self.delta = [name("q", (c,), 1 / gap) for c, gap in enumerate(gaps)]
        self.block: Matrix = [[None] * len(sizes) for _ in classes]
        symmetric = all(off[c][k] is off[k][c] for c in classes for k in classes)
        for k in classes:
            column = self.solve([row[k] for row in off])
            for c in classes:
                if not symmetric:
                    self.block[c][k] = name("G", (c, k), -column[c] / gaps[k])
                elif c >= k:
                    self.block[c][k] = self.block[k][c] = name("G", (k, c), -column[c] / gaps[k])

    def solve(self, vector: Sequence[Any]) -> list[Any]:
        """The inverse times a vector that is constant within each class."""
        return [_dot(row, vector) / self._determinant for row in self._adjugate]

    def solve_transposed(self, vector: Sequence[Any]) -> list[Any]:
        """A vector that is constant within each class, times the inverse."""
        totals = [value * size for value, size in zip(vector, self.sizes, strict=True)]
        columns = zip(vector, self.delta, zip(*self.block, strict=True), strict=True)
        return [value * delta + _dot(totals, column) for value, delta, column in columns]


def _dot(left: Sequence[Any], right: Sequence[Any]) -> Any:
    return sum(one * other for one, other in zip(left, right, strict=True))


def _invert(matrix: Matrix, name: Namer) -> tuple[Matrix, Any]:
    """The inverse as a matrix and a common denominator."""
    classes = range(len(matrix))
    if len(matrix) > 3:
        return _eliminate(matrix, name), 1
    adjugate = [[_cofactor(matrix, k, c) for k in classes] for c in classes]
    determinant = _dot(matrix[0], [row[0] for row in adjugate])
    return adjugate, determinant if len(matrix) == 1 else name("Delta", (), determinant)


def _cofactor(matrix: Matrix, row: int, column: int) -> Any:
    minor = [line[:column] + line[column + 1 :] for n, line in enumerate(matrix) if n != row]
    value = sum(x * _cofactor(minor, 0, k) for k, x in enumerate(minor[0])) if minor else 1
    return -value if (row + column) % 2 else value


def _eliminate(matrix: Matrix, name: Namer) -> Matrix:
    """Gauss–Jordan elimination, whose length grows as the cube of the classes, not factorially.

    It needs no pivoting if the inverted matrix is positive definite.
    """
    classes = range(len(matrix))
    for p in classes:
        old, pivot = matrix, matrix[p][p]

        def swept(c: int, k: int, old: Matrix = old, p: int = p, pivot: Any = pivot) -> Any:
            if c == p:
                return (1 if k == p else old[p][k]) / pivot
            return -old[c][p] / pivot if k == p else old[c][k] - old[c][p] * old[p][k] / pivot

        matrix = [[name("R", (p, c, k), swept(c, k)) for k in classes] for c in classes]
    return matrix
