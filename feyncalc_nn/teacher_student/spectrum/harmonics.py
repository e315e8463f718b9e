"""Harmonics of the sphere and the hypercube, with quadratures for the overlap z = x·x′/d.

An inner-product kernel c(z) has one eigenvalue for each degree s, λ_s = E[c(z) P_s(z)], where P_s
is the Gegenbauer (sphere) or Krawtchouk (hypercube) polynomial with P_s(1) = 1. The terms of that
average exceed its value by a factor of about √n_s, so everything here is in mpmath.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import flint
import mpmath
import numpy as np

# Tails are cut at 10^(−_TAIL · digits), which is below the rounding of the smallest λ_s.
_TAIL = 1.5


@dataclass(frozen=True, eq=False)
class Quadrature:
    """λ_s = Σ_i projectors[s, i] · c(overlaps[i]). Both are arrays of mpmath numbers."""

    overlaps: np.ndarray
    projectors: np.ndarray


def degeneracy(cube: bool, dim: int, degree: int) -> int:
    """n_s, the number of independent harmonics of a degree."""
    if cube:
        return math.comb(dim, degree)
    lower = math.comb(dim + degree - 3, degree - 2) if degree > 1 else 0
    return math.comb(dim + degree - 1, degree) - lower


@lru_cache(maxsize=8)
def hypercube_rule(dim: int, max_degree: int, digits: int) -> Quadrature:
    """The binomial law of the number of unequal components, less its negligible tails."""
    reach = math.sqrt(dim * _TAIL * digits * math.log(10) / 2)  # Hoeffding's bound.
    flips = range(max(0, math.ceil(dim / 2 - reach)), min(dim, math.floor(dim / 2 + reach)) + 1)
    with mpmath.workdps(digits):
        overlaps = np.array([mpmath.mpf(dim - 2 * count) / dim for count in flips])
        weights = [mpmath.mpf(1)]
        for count in flips[:-1]:
            weights.append(weights[-1] * (dim - count) / (count + 1))
        steps = [(dim, dim - s) for s in range(1, max_degree)]
        return _rule(overlaps, np.array(weights), steps)


@lru_cache(maxsize=8)
def sphere_rule(dim: int, max_degree: int, digits: int, nodes: int) -> Quadrature:
    """Gauss–Legendre in the angle θ, whose density is sin^(d−2) θ.

    Kernels such as ReLU's have a branch point at z = ±1 but are smooth in θ, so this rule
    converges exponentially where Gauss–Jacobi in z would not.
    """
    reach = math.acos(10 ** (-_TAIL * digits / (dim - 2))) if dim > 2 else math.pi / 2
    with mpmath.workdps(digits):
        roots, weights = _legendre(nodes, digits)
        # The angle is measured from the equator, and cut where the density is negligible.
        angles = roots * (reach if reach < 1.4 else mpmath.pi / 2)
        overlaps = np.array([mpmath.sin(angle) for angle in angles])
        density = np.array([mpmath.cos(angle) ** (dim - 2) for angle in angles])
        steps = [(2 * s + dim - 2, s + dim - 2) for s in range(1, max_degree)]
        return _rule(overlaps, weights * density, steps)


def _rule(overlaps: np.ndarray, weights: np.ndarray, steps: list[tuple[int, int]]) -> Quadrature:
    """Both families obey b P_(s+1) = a z P_s − s P_(s−1), with (a, b) from ``steps``."""
    rows = [weights / mpmath.fsum(weights)]
    rows.append(rows[0] * overlaps)
    for s, (rise, scale) in enumerate(steps, start=1):
        rows.append((rows[s] * overlaps * rise - rows[s - 1] * s) / scale)
    return Quadrature(overlaps, np.array(rows))


def _legendre(nodes: int, digits: int) -> np.ndarray:
    """Roots and weights on [−1, 1], to any precision."""

    def convert(ball: Any) -> Any:
        return mpmath.mpf(tuple(map(int, ball.mid().man_exp())))

    with flint.ctx.workdps(digits + 5):
        pairs = [flint.arb.legendre_p_root(nodes, k, weight=True) for k in range(nodes)]
    return np.array([[convert(ball) for ball in pair] for pair in pairs]).T
