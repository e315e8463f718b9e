"""Exact cumulants of the overlaps on the synthetic task: Eq. (15) of Lindner et al. (2023)."""

from functools import cache
from typing import Any

from flint import fmpz_poly

from feyncalc_nn.regression.moments.multigraphs import Graph


def overlap_cumulant(edges: Graph, *, u: Any, dim: Any) -> Any:
    """The joint cumulant of k overlaps, for u = (2p − 1)². Both may be rational or symbolic.

    An overlap is the mean of ``dim`` independent pixel products, so this is dim^(1−k) times the
    cumulant of one pixel. Class 1 is the negative of class 0, which only changes the sign.
    """
    sign = (-1) ** sum(a.class_index != b.class_index for a, b in edges)
    masks = tuple(sorted((1 << a.number) ^ (1 << b.number) for a, b in edges))
    coefficients = _pixel_cumulant(masks).coeffs()
    pixel = sum((int(c) * u**power for power, c in enumerate(coefficients)), 0 * u)
    return sign * pixel / dim ** (len(edges) - 1)


@cache
def _pixel_cumulant(products: tuple[int, ...]) -> fmpz_poly:
    """A polynomial in u, from the moments. A product has a bit for each pixel of odd power.

    A pixel's even powers are 1, and its odd powers have the mean ±√u.
    """
    first, *others = products
    # Each block that holds the first product, with the product of the rest.
    splits: list[tuple[tuple[int, ...], int]] = [((first,), 0)]
    for mask in others:
        splits = [((*b, mask), rest) for b, rest in splits] + [(b, r ^ mask) for b, r in splits]
    cumulant = fmpz_poly([1]).left_shift((first ^ splits[-1][1]).bit_count() // 2)
    for block, rest in splits[1:]:
        cumulant -= _pixel_cumulant(block).left_shift(rest.bit_count() // 2)
    return cumulant
