"""A Gram matrix as a few strong modes plus a diagonal, with only as many modes as a size needs."""

import numpy as np
from scipy.linalg import eigh, qr

from feyncalc_nn._arrays import Floats, Indices
from feyncalc_nn.regression.cavity.iteration import Modes

TRUNCATION = 0.01
"""The share of the squared response Σ L² that the dropped modes may hold."""
_STRONGEST_DROPPED = 0.25
"""The largest Dλ/κ of a dropped mode, which bounds the error of one step of refinement."""
_FEWEST_MODES = 64
"""Fewer would save no time."""
_FIRST_SKETCH = 160
_OVERSAMPLING = 1.25
_ROUNDING = 1e-13


class LowRank:
    """The leading eigenvectors of a positive semi-definite matrix, found as they are needed.

    Each row stands for so many ``copies``, and the spectrum is that of the matrix with all of them.
    """

    def __init__(self, gram: Floats, copies: Indices, rng: np.random.Generator) -> None:
        self.gram, self.rng = gram, rng
        self.roots, self.points = np.sqrt(copies)[:, None], int(copies.sum())
        self.trace = float(copies @ gram.diagonal())
        self._decompose(_FIRST_SKETCH)

    def _decompose(self, width: int) -> None:
        """Randomised subspace iteration, or all modes where that costs about as much."""
        points, roots = len(self.gram), self.roots
        if 3 * width > points:
            weighted = (roots * self.gram * roots.T).T  # In LAPACK's layout, to be overwritten.
            values, vectors = eigh(weighted, driver="evd", overwrite_a=True, check_finite=False)
        else:
            basis = self.rng.standard_normal((points, width))
            for _ in range(2):
                basis = qr(
                    roots * (self.gram @ (roots * basis)), mode="economic", check_finite=False
                )[0]
            scaled = roots * basis
            values, rotation = eigh(scaled.T @ (self.gram @ scaled), check_finite=False)
            vectors = basis @ rotation
        found = int(np.sum(values > _ROUNDING * values[-1]))
        self.complete = found < len(values) or len(values) == points
        usable = found if self.complete else int(width / _OVERSAMPLING)
        self.width = width
        vectors /= roots
        self.values, self.vectors = values[::-1][:usable], vectors[:, ::-1][:, :usable]

    def _tails(self) -> Floats:
        """For each rank m from 0 on, the trace that the first m modes leave."""
        beyond = 0.0 if self.complete else max(self.trace - float(self.values.sum()), 0.0)
        return beyond + np.append(np.cumsum(self.values[::-1])[::-1], 0)

    def modes(self) -> Modes:
        """The spectrum found so far, under the uniform distribution on the points."""
        points = self.points
        return Modes(self.values / points, np.ones(len(self.values)), self._tails()[-1] / points)

    def rank(self, size: float, occupancy: float, ridge: float, classes: int) -> int:
        """The fewest modes that serve ``size`` points, drawn with a chance of up to ``occupancy``.

        Mode k responds with L = tλ/(1 + tλ), where t = ρ/κ. The variance is proportional to Σ L²,
        without the class means, and the dropped modes add at most t² λ_{m+1} Σ_{k>m} λ_k to it.
        """
        while True:
            precision = occupancy / self.modes().kappa(size, ridge)
            damped = self.values / (1 + precision * self.values)
            dropped = self.values * self._tails()[:-1]
            enough = (dropped <= TRUNCATION * np.sum(damped[classes:] ** 2)) & (
                precision * self.values <= _STRONGEST_DROPPED
            )
            if enough.any():
                return max(int(np.argmax(enough)), min(_FEWEST_MODES, len(self.values)))
            if self.complete:
                return len(self.values)
            self._decompose(4 * self.width)

    def split(self, rank: int) -> tuple[Floats, Floats]:
        """Φ with ``rank`` columns, and the d for which ΦΦᵀ + diag d has the true diagonal.

        The diagonal adds the mean of the dropped eigenvalues to every mode, so the kept ones are
        lowered by as much, as in probabilistic PCA.
        """
        tail = self._tails()[rank]
        mean_dropped = tail / max(len(self.gram) - rank, 1)
        features = self.vectors[:, :rank] * np.sqrt(
            np.maximum(self.values[:rank] - mean_dropped, 0)
        )
        if tail == 0:
            return features, np.zeros(len(features))
        kept = np.einsum("ij,ij->i", features, features)
        return features, np.maximum(self.gram.diagonal() - kept, 0)
