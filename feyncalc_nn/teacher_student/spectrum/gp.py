"""The error of GP regression from a spectrum: Eqs. (9), (10) of Winther (2000)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from feyncalc_nn.kernels.effective_ridge import effective_ridge
from feyncalc_nn.teacher_student.spectrum.gp_derivation import mode_terms


@dataclass(frozen=True)
class Solution:
    """The error ε, noise included, and the effective ridge κ = N/v."""

    error: float
    kappa: float


def solve(
    eigenvalues: np.ndarray,
    degeneracies: np.ndarray,
    teacher: np.ndarray,
    *,
    size: float,
    noise: float,
    teacher_noise: float,
) -> Solution:
    """Solve (10) for κ and evaluate (9). ``teacher`` is Σ λa² within each level.

    Without noise and with at least as many examples as modes, κ is 0 and the result is the limit
    σ² → 0. That is infinite where N equals the number of modes and there is noise to be fitted.
    """
    kappa = effective_ridge(eigenvalues, degeneracies, size=size, ridge=noise)
    if kappa == 0:
        learnt = eigenvalues > 0
        unexplained = teacher_noise + float(teacher[~learnt].sum())
        # As κ → 0, (10) gives σ²/κ → 1 − modes/N, and the rest of the denominator vanishes.
        denominator = 1 - float(degeneracies[learnt].sum()) / size
        if denominator > 0:
            return Solution(unexplained / denominator, 0.0)
        return Solution(math.inf if unexplained else 0.0, 0.0)

    # Both shares are homogeneous in (λ, κ), so units of κ serve, and squares cannot underflow.
    # The cap keeps squares from overflowing; a mode that large is learnt to every digit.
    with np.errstate(over="ignore"):
        relative = np.minimum(eigenvalues / kappa, 1e120)
    above, below = mode_terms()(relative, 1.0, float(size))
    error = (teacher_noise + teacher @ above) / (noise / kappa + degeneracies @ below)
    return Solution(float(error), kappa)


def solve_held_out(
    eigenvalues: np.ndarray, teacher: np.ndarray, *, size: int, noise: float, teacher_noise: float
) -> Solution:
    """The error on the other P − N points, for a spectrum measured on P points.

    (9) would draw with replacement and test on the training points too, which makes it too low by
    up to about 2N/P. Here the training set is a random projection of rank N, taken as free of the
    Gram matrix. With L = Nλ/(κ + Nλ) and h = 1 − ΣL/P, κ solves (10) at the ridge hσ², and
    generalised cross-validation gives ε = (∂κ/∂σ²) Σ (1 − L)² λa²/h². As P → ∞ this is (9).
    """
    points, ones = len(eigenvalues), np.ones(len(eigenvalues))

    def learnt(share: float) -> np.ndarray:
        kappa = effective_ridge(eigenvalues, ones, size=size, ridge=share * noise)
        return size * eigenvalues / np.where(eigenvalues > 0, kappa + size * eigenvalues, 1)

    # ΣL ≤ N < P brackets h.
    share = brentq(lambda h: h - 1 + learnt(h).sum() / points, 0.5 / points, 1, xtol=1e-15)
    # On a finite set the noise is one more part of the labels, spread evenly over the modes.
    labels = teacher + teacher_noise / points
    plain = solve(eigenvalues, ones, labels, size=size, noise=share * noise, teacher_noise=0)
    feedback = 0.0
    if noise > 0:
        # The part of ∂κ/∂σ² that comes from h rising with κ.
        partial = float(learnt(share) @ (1 - learnt(share)))
        feedback = partial / points / (share + plain.kappa / noise * partial / size)
    return Solution(plain.error / (share * (1 - feedback)), plain.kappa)
