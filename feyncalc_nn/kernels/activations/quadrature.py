"""Gaussian averages by Gauss–Legendre panels, which can follow kinks and steep parts.

Gauss–Hermite nodes can do neither: at a variance of 100, tanh turns over between two of them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from feyncalc_nn.errors import InputError

_legendre = cache(np.polynomial.legendre.leggauss)

_BENDS = np.array([0.0, *(sign * 2.0**n for n in range(5) for sign in (-1, 1))])
"""Panel edges for a function that bends on the scale of 1 about the origin, as activations do."""


@dataclass(frozen=True)
class Integrand:
    """A function that is smooth but for its ``kinks``."""

    name: str
    function: Callable[[np.ndarray], np.ndarray]
    kinks: tuple[float, ...] = ()

    def __call__(self, x: np.ndarray) -> np.ndarray:
        # A piecewise function is evaluated on all its branches, and those not taken may overflow.
        with np.errstate(all="ignore"):
            values = np.broadcast_to(self.function(x), x.shape)
        bad = ~np.isfinite(values) | (np.iscomplexobj(values) and values.imag != 0)
        if bad.any():
            where = x[bad][np.argmin(np.abs(x[bad]))]
            raise InputError(
                f"the activation {self.name}, or its slope, does not evaluate to a finite real "
                f"number at x = {where:.4g}"
            )
        return values.real.astype(float, copy=False)


def gaussian_rule(edges: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for a standard normal, on the panels between ``edges`` (the last axis)."""
    nodes, weights = _legendre(points)
    half = np.diff(edges)[..., None] / 2
    z = edges[..., :-1, None] + half * (1 + nodes)
    w = half * weights * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return z.reshape(*edges.shape[:-1], -1), w.reshape(*edges.shape[:-1], -1)


def pair_average(f: Integrand, rho: float, p: float, q: float, reach: float = 12.0) -> float:
    """E f(u) f(v), for the variances p, q > 0 and the correlation ρ, by nested quadrature.

    With independent standard normals z and w, u = √p z and v = √q (ρ z + √(1 − ρ²) w).
    """
    even = np.arange(-reach, reach + 1, 1.5)
    marks = np.union1d(_BENDS, f.kinks)
    slope, spread = math.sqrt(q) * rho, math.sqrt(q * (1 - rho) * (1 + rho))
    # Averaging over w rounds each kink off within a few ``spread`` of it.
    rounded = np.add.outer(np.union1d(0.0, f.kinks), spread * _BENDS).ravel()
    outer = np.concatenate([even, marks / math.sqrt(p), np.append(marks, rounded) / slope])
    z, weights = gaussian_rule(np.unique(np.clip(outer, -reach, reach)), 10)
    mean = slope * z[:, None]
    if spread == 0:
        given_z = f(mean[:, 0])
    else:
        inner = np.hstack([np.tile(even, (len(z), 1)), (marks - mean) / spread])
        w, inner_weights = gaussian_rule(np.sort(np.clip(inner, -reach, reach)), 10)
        given_z = np.einsum("ij,ij->i", f(mean + spread * w), inner_weights)
    return float(weights @ (f(math.sqrt(p) * z) * given_z))
