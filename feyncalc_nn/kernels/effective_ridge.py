"""The effective ridge of kernel regression: the ridge plus the modes not yet learnt."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

_SMALLEST = float(np.finfo(float).tiny)


def effective_ridge(
    eigenvalues: ArrayLike, degeneracies: ArrayLike, *, size: float, ridge: float
) -> float:
    """The root κ of κ = σ² + Σ n κλ/(κ + Nλ), which is N/v in (10) of Winther (2000).

    λ ≥ 0 are the eigenvalues, n ≥ 0 their degeneracies (broadcast against λ), N ≥ 0 is the size
    and σ² ≥ 0 the ridge. The root is unique in [σ², σ² + Σ nλ]. Without a ridge it is 0 as soon
    as N reaches the number of modes.
    """
    values, counts = np.broadcast_arrays(
        np.asarray(eigenvalues, dtype=float), np.asarray(degeneracies, dtype=float)
    )
    present = (values > 0) & (counts > 0)
    values, counts = values[present], counts[present]
    largest = ridge + float(counts @ values)
    if size == 0 or values.size == 0:
        return largest

    # Measuring κ in units of its upper bound makes the search blind to the kernel's scale.
    signal, floor = size * (values / largest), ridge / largest

    def excess(log_kappa: float) -> float:
        """Nσ²/κ + Σ nL − N with L = Nλ/(κ + Nλ); it falls with κ."""
        kappa = math.exp(log_kappa)
        learnt = signal > kappa
        # A learnt mode counts as 1 − (1 − L). The whole numbers then cancel against N exactly,
        # which keeps every digit where N is close to the number of modes.
        parts = np.where(learnt, -kappa, signal) / (kappa + signal)
        return size * (floor / kappa) + (counts[learnt].sum() - size) + float(counts @ parts)

    lowest = math.log(max(floor, _SMALLEST))
    if excess(lowest) <= 0:
        return ridge
    if excess(0.0) >= 0:
        return largest
    return largest * math.exp(brentq(excess, lowest, 0.0, xtol=1e-15, maxiter=500))
