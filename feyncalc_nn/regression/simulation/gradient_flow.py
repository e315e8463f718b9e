"""Gradient flow on a chain of training sets: every time and ridge from one eigendecomposition.

∂_t Q = −(K + ridge) Q + y from Q = 0, Eq. (28) of Lindner et al. (2023), moves each eigenvector of
K by itself. At the rate x = λ + ridge, its share of y has been multiplied by (1 − exp(−xt))/x.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from feyncalc_nn.errors import InputError
from feyncalc_nn.regression.simulation.solver import MAX_CONDITION

_MAX_GROWTH = 0.01
"""By how much a mode may grow whose eigenvalue is negative, as rounding can leave it."""


@dataclass(frozen=True)
class FlowFit:
    """Predicts ``probes @ weights``, as the fits at the end of training do."""

    weights: np.ndarray
    used_limit: bool = False

    def term_sizes(self, probes: np.ndarray) -> np.ndarray:
        """The sum of the magnitudes of each prediction's terms."""
        return abs(probes) @ abs(self.weights)


class GradientFlow:
    """The flow on each leading block of ``data``, for a batch of trials.

    Args:
        data: The upper triangles of K, as (trials, D, D). If ``primal``, the features Φ with
            K = ΦΦᵀ, whose weights follow the same flow with ΦᵀΦ for K and Φᵀy for y.
    """

    def __init__(self, data: np.ndarray, sizes: np.ndarray, *, primal: bool) -> None:
        self.data, self.sizes, self.primal = data, sizes, primal
        # A scan has one size and a curve one time, so only the last spectrum is met again.
        self._last: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def _spectrum(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        if size not in self._last:
            self._last.clear()
            rows = self.data[:, :size]
            matrices = rows.swapaxes(1, 2) @ rows if self.primal else rows[:, :, :size]
            if not np.isfinite(np.einsum("bii->b", matrices)).all():
                raise InputError("the kernel overflows: lower the gains or the inputs")
            self._last[size] = np.linalg.eigh(matrices, UPLO="U")
        return self._last[size]

    def fit(self, targets: np.ndarray, ridge: float, time: float) -> FlowFit:
        """The weights at this time, for ``targets`` of the shape (trials, D, outputs)."""
        trials, _, width = self.data.shape
        weights = np.zeros((trials, width, len(self.sizes), targets.shape[2]))
        for column, size in enumerate(self.sizes):
            values, vectors = self._spectrum(size)
            exponents = (values + ridge) * time
            _check(exponents, time)
            drive = targets[:, :size]
            if self.primal:
                drive = self.data[:, :size].swapaxes(1, 2) @ drive
            learnt = time * exprel(-exponents)[..., None] * (vectors.swapaxes(1, 2) @ drive)
            weights[:, : values.shape[1], column] = vectors @ learnt
        return FlowFit(weights.reshape(trials, width, -1))


def _check(exponents: np.ndarray, time: float) -> None:
    slowest, fastest = exponents[:, 0], exponents[:, -1]
    if not (fastest < MAX_CONDITION * (1 + np.maximum(slowest, 0))).all():
        raise InputError(
            f"time {time:g} is too long: the slowest modes of the kernel cannot be told from "
            "rounding by then. Use the time inf, a shorter one, or a larger ridge"
        )
    if slowest.min() < -_MAX_GROWTH:
        raise InputError(
            f"the kernel has a negative eigenvalue, whose mode grows by the time {time:g}: raise "
            "the ridge, or give a Gram matrix in double precision"
        )
