"""The chance that a Gaussian prediction names the wrong class."""

import numpy as np
from scipy.special import ndtr, ndtri

from feyncalc_nn._arrays import Floats

_SAMPLES = 64
"""Of a Latin hypercube. Each site shifts it differently, so errors average out over sites."""
_JITTER = 1e-9


def misclassified(
    mean: Floats, spread: Floats, targets: Floats, test: int, *, tie: float = 0.0
) -> Floats:
    """The chance that N(mean, spread²) is nearer to another target than to ``targets[test]``.

    A mean within ``tie`` of a boundary is on it, and falls to either side with the chance ½.
    """
    own = targets[test]
    chance = np.zeros(len(mean))
    for side in (-1, 1):
        beyond = side * (targets - own)
        if np.any(beyond > 0):
            neighbour = targets[np.argmin(np.where(beyond > 0, beyond, np.inf))]
            excess = side * (mean - (own + neighbour) / 2)
            # Without a spread the outcome is certain, except on the boundary itself.
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                chance += np.where(np.abs(excess) <= tie, 0.5, ndtr(excess / spread))
    return chance


def outvoted(mean: Floats, covariance: Floats, test: int, *, tie: float = 0.0) -> Floats:
    """The chance that the output ``test`` is not the largest, for each N(mean, covariance).

    The leads of that output over the others must all be positive. This orthant probability is
    integrated by the separation of variables of Genz (1992), which for two outputs is exact.
    """
    points, outputs = mean.shape
    contrast = np.delete(np.eye(outputs)[test] - np.eye(outputs), test, axis=0)
    leads, covariance = mean @ contrast.T, contrast @ covariance @ contrast.T
    spread = np.sqrt(np.maximum(np.einsum("pii->pi", covariance), 0))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        scores = np.where(np.abs(leads) <= tie, 0, leads / spread)
    # The closest rival goes first, which leaves little to the sampling.
    order, rows = np.argsort(scores, axis=1), np.arange(points)[:, None]
    units = np.where(spread > 0, spread, np.inf)
    correlation = covariance / units[:, :, None] / units[:, None, :]
    correlation = correlation[rows[..., None], order[:, :, None], order[:, None, :]]
    # Outputs that are tied and do not vary, as before any training, win equally often.
    correlation[~spread.any(axis=1)] = 0.5
    np.einsum("pii->pi", correlation)[...] = 1
    scores = scores[rows, order]
    factor = np.linalg.cholesky(_definite(correlation))

    rng = np.random.default_rng(0)
    steps = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    normals = np.zeros((points, outputs - 1, _SAMPLES))
    wrong = np.zeros((points, _SAMPLES))
    for k in range(outputs - 1):
        limit = scores[:, k, None] - (factor[:, None, k, :k] @ normals[:, :k])[:, 0]
        beaten = ndtr(-limit / factor[:, k, k, None])
        wrong += (1 - wrong) * beaten
        uniform = (rng.permutation(steps) + rng.random((points, 1))) % 1
        normals[:, k] = ndtri(np.maximum(uniform * (1 - beaten), np.finfo(float).tiny))
    return wrong.mean(axis=1)


def _definite(correlation: Floats) -> Floats:
    """Rounding may leave a singular matrix with an eigenvalue below 0."""
    lowest = np.linalg.eigvalsh(correlation)[:, :1, None]
    return correlation + np.maximum(_JITTER - lowest, 0) * np.eye(correlation.shape[1])
