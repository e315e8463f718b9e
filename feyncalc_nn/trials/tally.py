"""Running moments of the trials: all that an estimate and its standard error need."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Tally:
    """Estimates E[a] + Var[b] from pairs (a, b), one pair a trial for each entry of an array.

    A plain mean has b = 0. The tally keeps the mean and the centred products of

        (a / unit², d, d²),   d = (b − origin) / unit,

    and merges batches by the pairwise update of Chan, Golub and LeVeque. The origin is the first
    b, which keeps a small variance from cancelling against a large mean. The unit follows the
    data, so that the squares of a prediction of 1e-200 do not underflow.

    A tally is never changed in place: an interruption cannot leave half a batch in it.
    """

    count: np.ndarray
    origin: np.ndarray
    unit: np.ndarray
    mean: np.ndarray  # (..., 3)
    products: np.ndarray  # (..., 3, 3)
    lowest: np.ndarray  # (..., 3)
    highest: np.ndarray  # (..., 3)

    @classmethod
    def of(cls, pairs: np.ndarray) -> Self:
        """The tally of a first batch, of shape (trials, ..., 2)."""
        origin = pairs[0, ..., 1]
        zeros = np.zeros((*origin.shape, 3))
        unit = np.full(origin.shape, 2.0**-500)
        products = np.zeros((*origin.shape, 3, 3))
        count = np.zeros(origin.shape)
        return cls(count, origin, unit, zeros, products, zeros + np.inf, zeros - np.inf).add(pairs)

    def add(self, pairs: np.ndarray, entries: np.ndarray | None = None) -> Self:
        """The tally with one more batch, in the marked entries or else in all."""
        merged = self._merged(pairs)
        if entries is not None:
            for name, old in vars(self).items():
                getattr(merged, name)[~entries] = old[~entries]
        return merged

    def _merged(self, pairs: np.ndarray) -> Self:
        a, d = pairs[..., 0], pairs[..., 1] - self.origin
        needed = np.maximum(np.sqrt(abs(a)), abs(d)).max(axis=0)
        # A power of two rescales without rounding.
        unit = np.where(needed > self.unit, np.ldexp(1.0, np.frexp(needed)[1]), self.unit)
        shrink = np.maximum((self.unit / unit)[..., None] ** np.array([2, 1, 2]), 2.0**-1074)
        features = np.stack([a / unit / unit, d / unit, (d / unit) ** 2], axis=-1)

        added, count = len(pairs), self.count + len(pairs)
        # Averaging the offsets from one trial leaves a constant exactly as it is.
        batch_mean = features[0] + (features - features[0]).mean(axis=0)
        centred = np.moveaxis(features - batch_mean, 0, -1)
        step = batch_mean - self.mean * shrink
        products = (
            self.products * _outer(shrink)
            + centred @ centred.swapaxes(-1, -2)
            + _outer(step) * (self.count * added / count)[..., None, None]
        )
        return type(self)(
            count,
            self.origin,
            unit,
            self.mean * shrink + step * (added / count)[..., None],
            products,
            np.minimum(self.lowest * shrink, features.min(axis=0)),
            np.maximum(self.highest * shrink, features.max(axis=0)),
        )

    @property
    def value(self) -> np.ndarray:
        """The mean of a plus the unbiased sample variance of b."""
        return (self.mean[..., 0] + self._variance) * self.unit * self.unit

    @property
    def error(self) -> np.ndarray:
        """The standard error of ``value``.

        Trial i moves the estimate by (a_i + (b_i − E b)²)/n. The second term below completes the
        exact variance of a sample variance, (μ₄ − σ⁴)/n + 2σ⁴/(n(n − 1)).
        """
        squared = (self._scatter + 2 * self._variance**2) / (self.count * (self.count - 1))
        return np.sqrt(squared) * self.unit * self.unit

    @property
    def largest_share(self) -> np.ndarray:
        """About how much of the squared error is due to one trial. Near 1, tails are heavy."""
        reach = np.maximum(self.highest - self.mean, self.mean - self.lowest)
        largest = np.maximum(reach[..., 0], reach[..., 1] ** 2 - self._variance) ** 2
        # What is constant but for rounding has no tails to speak of.
        varies = self._scatter > 1e-20 * self.count
        return np.divide(largest, self._scatter, out=np.zeros_like(largest), where=varies)

    @property
    def _variance(self) -> np.ndarray:
        return self.products[..., 1, 1] / (self.count - 1)

    @property
    def _scatter(self) -> np.ndarray:
        """The sum of squared deviations of a + (b − E b)²."""
        gradient = np.ones_like(self.mean)
        gradient[..., 1] = -2 * self.mean[..., 1]
        return np.maximum((self.products * _outer(gradient)).sum(axis=(-1, -2)), 0)


def _outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., :, None] * vectors[..., None, :]
