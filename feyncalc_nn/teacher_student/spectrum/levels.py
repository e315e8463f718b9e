"""The eigenvalues of a kernel on the sphere, on the hypercube, for Gaussian inputs, and at large d.

Every quadrature is done twice, with different nodes. An eigenvalue on which the two disagree is
left out, and counts towards the missing trace.
"""

import math
from dataclasses import dataclass

import mpmath
import numpy as np
from scipy.special import roots_legendre
from scipy.stats import chi

from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.network import Network
from feyncalc_nn.teacher_student.spectrum.harmonics import (
    Quadrature,
    degeneracy,
    hypercube_rule,
    sphere_rule,
)
from feyncalc_nn.teacher_student.spectrum.kernels import InnerProductKernel

DEFAULT_DEGREE = 64
NEVER_LEARNT = 10**24
"""A degree with more modes than this acts as noise, to nine digits, at any permitted size."""
MAX_DEGENERACY = 10**200
AGREEMENT = 1e-3
"""The relative difference between two quadratures up to which an eigenvalue is kept."""

_SPARE_DIGITS = 26
_FLOAT_ROUNDING = 1e-15
_RADIAL_NODES = (56, 72)


@dataclass(frozen=True, eq=False)
class Levels:
    """Distinct eigenvalues, the trace that they leave out, and bounds on what they leave out."""

    eigenvalues: np.ndarray
    degeneracies: np.ndarray
    degrees: np.ndarray
    missing_trace: float
    largest_missing: float
    omitted: np.ndarray
    """For each degree that was computed, from 0 on, the most of the missing trace that it holds."""


def on_sphere_or_cube(
    kernel: InnerProductKernel, dim: int, cube: bool, max_degree: int | None
) -> Levels:
    """λ_s = E[c(z) P_s(z)]."""
    counts, beyond = _degeneracies(cube, dim, max_degree)
    digits = _digits(counts)
    with mpmath.workdps(digits):
        (trace,) = kernel.values([mpmath.mpf(1)])
        estimates = []
        for rule in _rules(cube, dim, len(counts) - 1, digits):
            values = kernel.values(rule.overlaps)
            estimates.append(np.array([[mpmath.fdot(row, values)] for row in rule.projectors]))
        rounding = 10.0 ** (6 - digits) if kernel.closed else _FLOAT_ROUNDING
        return _resolved(estimates[0], estimates[-1], counts, beyond, trace, rounding)


def for_gaussian_inputs(network: Network, dim: int, max_degree: int | None) -> Levels:
    """A mode is a spherical harmonic times a function of the radius r.

    For each degree the radial functions solve the eigenproblem of E_z[K(r, r′, z) P_s(z)] under
    the χ law of r, which a quadrature turns into that of a small symmetric matrix.
    """
    counts, beyond = _degeneracies(dim == 1, dim, max_degree)
    rules = _rules(dim == 1, dim, len(counts) - 1, _digits(counts))
    estimates = []
    for rule, nodes in zip((rules[0], rules[-1]), _RADIAL_NODES, strict=True):
        norms, weights = _radial_rule(dim, nodes)
        trace = float(weights @ network.diagonal(norms))
        left, right = np.tril_indices(nodes)
        a, b = norms[left, None], norms[right, None]
        values = network.kernel_map(np.sqrt(a * b) * rule.overlaps.astype(float), a, b)
        matrices = np.zeros((len(counts), nodes, nodes))
        matrices[:, left, right] = rule.projectors.astype(float) @ values.T
        matrices *= np.sqrt(np.outer(weights, weights))
        estimates.append(np.linalg.eigvalsh(matrices)[:, ::-1][:, : min(_RADIAL_NODES)])
    return _resolved(estimates[0], estimates[1], counts, beyond, trace, _FLOAT_ROUNDING)


def at_large_dim(kernel: InnerProductKernel, dim: int, binomial: bool, max_degree: int) -> Levels:
    """λ_s = s! c_s/d^s, with the degeneracy binom(d, s) or its asymptote d^s/s!.

    The series is only asymptotic: λ_s grows again from s ≈ d on. It is ended at the first degree
    that has less than one mode, and the rest of the trace acts as noise.
    """

    def asymptote(degree: int) -> float:
        return dim**degree / math.factorial(degree)

    last = min(max_degree, dim) if binomial else max_degree
    last = next((s for s in range(last) if not 1 <= asymptote(s) < MAX_DEGENERACY), last)
    coefficients = np.array(kernel.taylor(last))
    with mpmath.workdps(30):
        trace = _as_float(kernel.values([mpmath.mpf(1)])[0])
    if not np.isfinite(coefficients).all():
        raise InputError("the kernel's Taylor coefficients overflow: lower the gains or the depth")
    if coefficients.min() < -1e-9 * abs(trace):
        raise InputError(
            "kernel is not positive definite at large dim: its Taylor coefficient of degree "
            f"{coefficients.argmin()} is negative"
        )
    degrees = np.flatnonzero(coefficients > 1e-16 * trace)
    powers, counts = coefficients[degrees], np.array([asymptote(s) for s in degrees.tolist()])
    omitted = np.zeros(last + 1)
    if binomial:
        # These modes do not add up to c(1), and the paper adds nothing to make them.
        exact = np.array([float(math.comb(dim, s)) for s in degrees.tolist()])
        return Levels(powers / counts, exact, degrees, 0.0, 0.0, omitted)
    missing = trace - math.fsum(powers)
    missing = missing if missing > 1e-14 * trace else 0.0
    return Levels(powers / counts, counts, degrees, missing, 0.0, omitted)


def _degeneracies(cube: bool, dim: int, max_degree: int | None) -> tuple[list[int], int]:
    """n_s for the degrees to compute, and for the next one."""
    last = DEFAULT_DEGREE if max_degree is None else max_degree
    counts = [degeneracy(cube, dim, s) for s in range((min(last, dim) if cube else last) + 2)]
    if max_degree is None:
        stop = next((s for s, count in enumerate(counts) if count > NEVER_LEARNT), len(counts))
        counts = counts[: stop + 1]
    if max(counts) > MAX_DEGENERACY:
        raise InputError(f"max_degree {max_degree} has more than 1e200 modes at dim {dim:,}")
    return counts[:-1], counts[-1]


def _digits(counts: list[int]) -> int:
    # An eigenvalue is at most trace/n_s, and must be told from 0 among terms of order trace.
    return _SPARE_DIGITS + len(str(max(counts)))


def _rules(cube: bool, dim: int, max_degree: int, digits: int) -> list[Quadrature]:
    if cube:
        return [hypercube_rule(dim, max_degree, digits)]
    nodes = 3 * digits + 2 * max_degree
    return [sphere_rule(dim, max_degree, digits, count) for count in (nodes, nodes * 5 // 4)]


def _radial_rule(dim: int, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes |x|²/d and weights. Kernels are smoother in r than in r², hence no Gauss–Laguerre."""
    low, high = chi.ppf(1e-19, dim), chi.isf(1e-19, dim)
    roots, weights = roots_legendre(nodes)
    norms = ((high + low) / 2 + (high - low) / 2 * roots) ** 2 / dim
    weights = weights * np.exp((dim - 1) / 2 * np.log(norms) - dim / 2 * (norms - 1))
    return norms, weights / weights.sum()


def _resolved(
    coarse: np.ndarray,
    fine: np.ndarray,
    counts: list[int],
    beyond: int,
    trace: float,
    rounding: float,
) -> Levels:
    """Keep what both estimates agree on. They have one row per degree, of floats or of mpmath's."""
    _as_float(trace)
    sizes = np.array(counts, dtype=object if fine.dtype == object else float)[:, None]
    floor = rounding * abs(trace) / np.sqrt(sizes.astype(float))
    error = np.abs(fine - coarse) + floor
    if np.any(fine < -100 * error - 1e-9 * abs(trace) / sizes):
        degree = np.argmin((fine * sizes).min(axis=1))
        raise InputError(f"kernel is not positive definite: degree {degree} has λ < 0")
    kept = (fine > 0) & (error < AGREEMENT * fine)
    missing = float(trace - (fine * sizes)[kept].sum())
    missing = missing if missing > 100 * rounding * trace else 0.0
    unresolved = np.where(kept, 0, np.minimum(np.abs(fine) + error, missing / sizes)).astype(float)
    degrees = np.nonzero(kept)[0]
    return Levels(
        fine[kept].astype(float),
        sizes[degrees, 0].astype(float),
        degrees,
        missing,
        max(unresolved.max(), missing / beyond if beyond else 0),
        (unresolved * sizes.astype(float)).sum(axis=1),
    )


def _as_float(trace: float) -> float:
    if trace != 0 and not 1e-100 < abs(trace) < 1e100:
        raise InputError(
            f"the kernel's diagonal is {mpmath.nstr(mpmath.mpf(trace), 3)}, outside 1e-100 to "
            "1e100: change the gains or the depth"
        )
    return float(trace)
