"""M_abcd = E φ(h_a) φ(h_b) φ(h_c) φ(h_d), for a Gaussian h whose covariance has class blocks.

Write h_α = z_class + σ_class ξ_α. Given z the points are independent, so M = E_z Π m_k(z), where
m_k = E_ξ φ^k and k counts how often a point occurs. z has at most one dimension for each class.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from feyncalc_nn._arrays import Floats
from feyncalc_nn.kernels.activations.quadrature import Integrand, gaussian_rule

_REACH = 9.0
_BENDS = np.array([0.0, *(sign * 2.0**n for n in range(4) for sign in (-1, 1))])
_GRIDS = {1: (1201, _REACH), 2: (161, 8.0), 3: (35, 7.0), 4: (19, 6.3)}
"""By the dimension of z: the nodes along each axis, and how many deviations they reach."""
_RANK_TOLERANCE = 1e-12


class FourPoint:
    """``diagonal[c]`` is the variance in class c, and ``means[c, k]`` the covariance of two
    different points."""

    def __init__(self, phi: Integrand, diagonal: Floats, means: Floats) -> None:
        self.means = means
        shared = np.maximum(means.diagonal(), 0)
        own = np.maximum(diagonal - shared, 0)
        self.conditional = [_powers(phi, *pair) for pair in zip(shared, own, strict=True)]

    def on_classes(self, classes: Sequence[int]) -> dict[tuple[tuple[int, int], ...], float]:
        """Every moment that holds just these classes, by its points' sorted (class, k)."""
        values, vectors = np.linalg.eigh(self.means[np.ix_(classes, classes)])
        rank = max(1, int((values > _RANK_TOLERANCE * values[-1]).sum()))
        nodes, weights = _rule(rank)
        z = (vectors * np.sqrt(np.maximum(values, 0)))[:, -rank:] @ nodes
        powers = {c: self.conditional[c](row) for c, row in zip(classes, z, strict=True)}
        return {
            points: float(weights @ math.prod(powers[c][k - 1] for c, k in points))
            for points in _shapes(tuple(classes))
        }


def _shapes(classes: tuple[int, ...]) -> set[tuple[tuple[int, int], ...]]:
    fillings = itertools.combinations_with_replacement(itertools.product(classes, range(4)), 4)
    shapes = (shape_of(filling) for filling in fillings)
    return {shape for shape in shapes if len({c for c, _ in shape}) == len(classes)}


def shape_of(points: Sequence[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """All that a moment depends on, of four points that are given as (class, number)."""
    return tuple(sorted((c, count) for (c, _), count in Counter(points).items()))


def _powers(phi: Integrand, shared: float, own: float) -> CubicSpline:
    """m_1(z) to m_4(z), for z of the variance ``shared`` and σ² = ``own``."""
    # The nodes are closest where an activation bends, whatever the variance.
    reach = 2 * _REACH * math.sqrt(shared or own or 1)
    unit = min(reach / 18, 1.0)
    z = unit * np.sinh(np.linspace(-1, 1, 1201) * math.asinh(reach / unit))
    if own:
        even = np.tile(np.linspace(-_REACH, _REACH, 13), (len(z), 1))
        marks = (np.union1d(_BENDS, phi.kinks) - z[:, None]) / math.sqrt(own)
        xi, weights = gaussian_rule(np.sort(np.hstack([even, marks.clip(-_REACH, _REACH)])), 10)
    else:
        xi, weights = np.zeros((len(z), 1)), np.ones((len(z), 1))
    values = phi(z[:, None] + math.sqrt(own) * xi)
    powers = itertools.accumulate([values] * 4, np.multiply)
    return CubicSpline(z, [np.einsum("ij,ij->i", power, weights) for power in powers], axis=1)


@cache
def _rule(dimension: int) -> tuple[Floats, Floats]:
    """The trapezoid rule for a standard normal: it converges exponentially, as ξ smooths φ."""
    count, reach = _GRIDS[dimension]
    axis = np.linspace(-reach, reach, count)
    nodes = np.reshape(np.meshgrid(*[axis] * dimension, indexing="ij"), (dimension, -1))
    nodes = nodes[:, np.linalg.norm(nodes, axis=0) <= reach * (1 + 1e-9)]
    weights = np.exp(-(nodes**2).sum(axis=0) / 2)
    return nodes, weights / weights.sum()
