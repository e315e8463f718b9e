"""Exact cumulants of the overlaps on the synthetic task: Eq. (15) of Lindner et al. (2023)."""

from collections import Counter
from functools import cache
from typing import Any

from flint import fmpz_poly

from feyncalc_nn.regression.moments.multigraphs import Graph, Point, graph, splits


def overlap_cumulant(edges: Graph, *, u: Any, dim: Any) -> Any:
    """The joint cumulant of k overlaps, for u = (2p − 1)². Both may be rational or symbolic.

    An overlap is the mean of ``dim`` independent pixel products, so this is dim^(1−k) times the
    cumulant of one pixel. Class 1 is the negative of class 0, which only changes the sign.
    """
    sign = (-1) ** sum(a.class_index != b.class_index for a, b in edges)
    unlabelled = graph((Point(a.number, 0), Point(b.number, 0)) for a, b in edges)
    coefficients = _pixel_cumulant(unlabelled).coeffs()
    pixel = sum((int(c) * u**power for power, c in enumerate(coefficients)), 0 * u)
    return sign * pixel / dim ** (len(edges) - 1)


@cache
def _pixel_cumulant(edges: Graph) -> fmpz_poly:
    """A polynomial in u, from the moments."""
    cumulant = _pixel_moment(edges)
    for number, block, rest in splits(edges):
        if rest:
            cumulant -= number * _pixel_cumulant(graph(block)) * _pixel_moment(rest)
    return cumulant


def _pixel_moment(edges: Graph) -> fmpz_poly:
    """A pixel's even powers are 1, and its odd powers have the mean ±√u."""
    degrees = Counter(point for edge in edges for point in edge)
    odd = sum(degree % 2 for degree in degrees.values())
    return fmpz_poly([0] * (odd // 2) + [1])
