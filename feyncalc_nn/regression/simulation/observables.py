"""Turns the predictions of one trial into an unbiased sample of each observable.

Given a training set, let m and w be the mean and the variance of the prediction over all its test
points. A trial reports a pair (a, b) such that the observable is E[a] + Var[b] over trials.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from feyncalc_nn.regression.simulation.draws import HeldOut

DEGREE = {
    "mean": 1,
    "variance": 2,
    "training-variance": 1,
    "test-variance": 2,
    "posterior-variance": 2,
    "loss": 2,
    "error": 3,
}
"""Each observable's degree in the kernel of one test point; 3 stands for no polynomial at all."""

TIE = 1e-10
"""A prediction this close to a boundary, relative to its scale, is on it but for rounding."""


@dataclass(frozen=True, eq=False)
class Average:
    """Unbiased estimates of m, of w, and of the variance that sampling adds to the first."""

    mean: np.ndarray
    spread: np.ndarray | float = 0.0
    noise: np.ndarray | float = 0.0

    @classmethod
    def of(cls, values: np.ndarray, held_out: HeldOut) -> Self:
        """From (trials, test points, sizes) values at M points, drawn from H without replacement.

        With s² the sample variance, w = s²(1 − 1/H) and the noise is s²(1/M − 1/H).
        """
        count = held_out.counted.sum(axis=0)
        mean = np.einsum("bms,ms->bs", values, held_out.counted) / count
        deviations = (values - mean[:, None]) * held_out.counted
        variance = np.einsum("bms,bms->bs", deviations, deviations) / np.maximum(count - 1, 1)
        inverse = 1 / held_out.population
        return cls(mean, variance * (1 - inverse), variance * (1 / count - inverse))


def pairs(observable: str, average: Average, target: float) -> np.ndarray:
    """(a, b) along a new last axis. For the error and the posterior variance, ``average`` is of
    that quantity itself, and for the others it is of the prediction."""
    mean, spread, noise = np.broadcast_arrays(average.mean, average.spread, average.noise)
    nothing = np.zeros_like(mean)
    match observable:
        case "variance":
            pair = spread - noise, mean
        case "training-variance":
            pair = -noise, mean
        case "test-variance":
            pair = spread, nothing
        case "loss":
            pair = (mean - target) ** 2 + spread - noise, nothing
        case _:
            pair = mean, nothing
    return np.stack(pair, axis=-1)


def mistakes(
    predictions: np.ndarray, scale: np.ndarray, targets: tuple[float, ...], target: float
) -> np.ndarray:
    """1 where the nearest target is not ``target``, 0 where it is, and ½ for a tie.

    Predictions are compared with the midpoints between targets. Distances to the targets would
    all round to the same number when the predictions are tiny, as in a deep ordered network.
    ``scale`` is the size of the terms that were summed, by which a tie is told from rounding.
    """
    # A nearly singular kernel has huge terms that cancel, and they must not make everything a tie.
    margin = TIE * np.minimum(scale, 1e3 * max(map(abs, targets)))
    wrong = np.zeros(predictions.shape)
    below = [other for other in targets if other < target]
    above = [other for other in targets if other > target]
    for side, neighbours in ((-1, below), (1, above)):
        if neighbours:
            boundary = (target + (min if side > 0 else max)(neighbours)) / 2
            beyond = side * (predictions - boundary)
            wrong += np.where(abs(beyond) <= margin, 0.5, beyond > 0)
    return np.minimum(wrong, 1)
