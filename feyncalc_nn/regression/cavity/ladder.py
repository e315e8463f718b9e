"""The solution of the cavity equations, and the variances that follow from it.

A *site* is a row of a pool with its copies, or a shell of equivalent inputs. A training point at j
moves the prediction at site i by g_ij e_j/κ_j. Here g is the posterior covariance without either
point, e_j = y_j − f_j is the residual, and κ_j = s + h_j is the ridge plus the cavity variance.
Summing the squares of these moves over the ladder diagrams gives every variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from feyncalc_nn._arrays import Floats, Indices

_LADDER_TOLERANCE = 1e-8
_ENTRIES_AT_ONCE = 2**16
_ITERATED_COLUMNS = 4
"""For more right-hand sides, a factorisation is faster."""


class NoSolution(ArithmeticError):
    """The equations give no answer. The message says why, as a clause."""


@dataclass(frozen=True)
class Encounters:
    """The ways in which a point meets the training set, which may hold copies of it.

    Attributes:
        site: The point's site.
        weight: The chance of the site within its class, times that of the copies.
        copies: n, the copies in the training set.
        kept: k, the share of the site's residual that they leave: s/(s + n h).
        learnt: 1 − k.
    """

    site: Indices
    weight: Floats
    copies: Floats
    kept: Floats
    learnt: Floats


@dataclass(frozen=True)
class Cavity:
    """The self-consistent solution at one size, for a kernel whose diagonal is of order 1.

    At a complex ridge, whatever depends on the ridge is complex.

    Attributes:
        classes: The sites of each class.
        counts: The training points n_c of each class.
        weights: The chance π_i of site i within its class.
        scatter: The variance of the number of training points at site i, if it were independent.
        exposure: The mean number of them, or what stands for it in passing on label noise.
        saturation: ``scatter`` over what it would be if each copy acted by itself.
        points: The points of each class; infinite for shells.
        effective_ridge: s + h_i, the fixed point.
        kappa: κ_i, which on a pool also accounts for the site's own share of the medium.
        targets: y_i, as (sites, outputs).
        mean: f_i, the mean over training sets of the prediction at a site with no training point.
        posterior: The mean posterior variance there, without the ridge.
        tested, trained: The encounters of a test point and of a training point.
        features: Rows whose products are g_ij.
        amplitudes: Sites, and roots of their ``scatter`` and ``exposure`` that are analytic in the
            ridge. A site with copies has several, whose squares are to be added.
        levels: g_ij for the directions inside shells, level by level, times the root of their
            number. None if the sites are points.
    """

    classes: tuple[slice, ...]
    counts: tuple[int, ...]
    weights: Floats
    scatter: Floats
    exposure: Floats
    saturation: Floats
    points: Floats
    effective_ridge: Floats
    kappa: Floats
    targets: Floats
    mean: Floats
    posterior: Floats
    tested: Encounters
    trained: Encounters
    features: Floats
    amplitudes: tuple[Indices, Floats, Floats]
    levels: Floats | None = None

    @property
    def directions(self) -> Floats | None:
        """Σ g_ij² over the directions inside shells."""
        return None if self.levels is None else (self.levels**2).sum(axis=0)

    @property
    def unit(self) -> float:
        """Predictions fall as 1/κ. Times this unit, their squares do not underflow."""
        return max(1.0, float(abs(self.kappa).min()))

    def average(self, values: Floats, class_index: int) -> float:
        """⟨values⟩ over one class."""
        sites = self.classes[class_index]
        return float(self.weights[sites] @ values[sites])

    def centre(self, values: Floats) -> Floats:
        """Subtract each class's average along the last axis, in place.

        The class counts are fixed, so what all sites of a class share does not fluctuate.
        """
        for sites in self.classes:
            values[..., sites] -= (values[..., sites] @ self.weights[sites])[..., None]
        return values

    def covariance(self) -> Floats:
        """A new matrix of g_ij.

        A point cannot be its own training point. In place of g_ii stands the average over the rest
        of its class, which leaves that average as it should be.
        """
        matrix = self.features @ self.features.T
        if self.levels is None:
            np.fill_diagonal(matrix, 0)
            for sites in self.classes:
                block, weights = matrix[sites, sites], self.weights[sites]
                np.fill_diagonal(block, block @ weights / (1 - weights * (len(block) > 1)))
        return matrix

    def square(self, matrix: Floats) -> Floats:
        """Square the entries in place, leaving out the pairs of a point with itself."""
        if self.levels is None:
            np.fill_diagonal(matrix, 0)
        return np.square(matrix, out=matrix)


def per_site(values: np.ndarray, classes: tuple[slice, ...]) -> np.ndarray:
    """Repeat one value per class for each of its sites."""
    return np.repeat(values, [sites.stop - sites.start for sites in classes])


def variances(cavity: Cavity, label_noise: float, *, full: bool) -> Floats:
    """V_i, the covariance over training sets of the outputs at site i, times ``cavity.unit``².

    V_i = Σ_j scatter_j [(W_ij e_j − ⟨We⟩)² + (W_ij − ⟨W⟩)² V_j] + σ² Σ_j exposure_j W_ij², with
    W_ij = g_ij/κ_j. It is (sites, outputs, outputs) if ``full``, and else the trace, (sites, 1, 1).
    """
    scatter, residual = cavity.scatter, cavity.targets - cavity.mean
    (sites, outputs), gain = residual.shape, cavity.unit / cavity.kappa
    response = cavity.covariance()
    response *= gain
    width = outputs if full else 1
    noise = label_noise * outputs / width * np.eye(width).ravel()

    def products(left: Floats, right: Floats) -> Floats:
        """Σ_j of the outer products, or of their traces, from (rows, outputs, j) twice."""
        left, right = (side.reshape(len(side), width, -1) for side in (left, right))
        return (left @ right.swapaxes(1, 2)).reshape(len(left), -1)

    source = np.empty((sites, width**2), dtype=response.dtype)
    step, columns = max(_ENTRIES_AT_ONCE // residual.size, 1), np.ascontiguousarray(residual.T)
    for top in range(0, sites, step):
        moves = cavity.centre(response[top : top + step, None] * columns)
        if cavity.levels is None:
            moves[np.arange(len(moves)), :, top + np.arange(len(moves))] = 0
        source[top : top + step] = products(moves * scatter, moves)
    if label_noise:
        source += np.outer(cavity.square(response.copy()) @ cavity.exposure, noise)
    rung = cavity.square(cavity.centre(response))
    if cavity.directions is not None:
        inside = cavity.directions * gain**2
        own = products(residual[..., None], residual[..., None])
        source += inside @ (scatter[:, None] * own + np.outer(cavity.exposure, noise))
        rung += inside
    variance = _sum_ladder(rung, scatter / cavity.unit / cavity.unit, source)
    variance = variance.reshape(sites, width, width)
    diagonal = np.einsum("sii->si", variance)
    if diagonal.min() < -1e-6 * source.max():
        raise NoSolution("the equation for the variance has no positive solution")
    np.maximum(diagonal, 0, out=diagonal)
    return variance


def influences(
    cavity: Cavity, covariance: Floats, tested: Sequence[int], population: Floats
) -> tuple[Floats, Floats]:
    """u_j/κ_j for each tested class; and with the effect that a training point is no test point."""
    kappa, met = cavity.kappa, cavity.tested
    kept = np.zeros_like(kappa)
    np.add.at(kept, met.site, met.weight * met.kept)
    direct, leaving = (
        np.empty((len(tested), len(kappa)), kappa.dtype),
        np.zeros((len(tested), len(kappa))),
    )
    for row, c in enumerate(tested):
        sites = cavity.classes[c]
        direct[row] = kept[sites] @ covariance[sites] / kappa
        copies = cavity.weights[sites] - 1 / cavity.points[c] if cavity.levels is None else 0
        direct[row, sites] += copies * (cavity.posterior / kappa)[sites]
        leaving[row, sites] = 1 / (population[c] - cavity.counts[c])
    return direct, direct + leaving


def training_variance(
    cavity: Cavity, tested: dict[int, float], population: Floats, label_noise: float
) -> float:
    """The variance over training sets of the prediction averaged over a test class.

    With u_j = ⟨g_ij⟩ over the test points i, one training point moves the average by u_j e_j/κ_j.
    A pair moves it by u_j g_jk e_k/(κ_j κ_k), which pairs up with itself in two ways, so that a
    crossed ladder joins the direct one. ``population`` holds the class sizes of the whole pool,
    of which the sites may be a subsample. The result is summed over the outputs, and over the
    ``tested`` classes with their weights.
    """
    counts, inner, kappa = np.array(cavity.counts, dtype=float), cavity.scatter, cavity.kappa
    outer = cavity.weights * per_site(counts * (1 - counts / population), cavity.classes)
    outer = outer * cavity.saturation
    residual = cavity.targets - cavity.mean
    squared = (residual**2).sum(axis=1)
    noise = label_noise * residual.shape[1] * cavity.exposure
    covariance = cavity.covariance()
    direct, influence = influences(cavity, covariance, list(tested), population)
    single = direct**2 @ noise
    single += (cavity.centre(influence[:, None] * residual.T) ** 2).sum(axis=1) @ outer

    rung = cavity.square(cavity.centre(cavity.centre(covariance).T))
    if cavity.directions is not None:
        rung += cavity.directions
    # A subsample has fewer test points than the pool, which makes their average noisier.
    scattered = rung @ ((outer * squared + noise) / kappa / kappa)
    surplus = [
        cavity.average(scattered, c) * (1 / cavity.points - 1 / population)[c] for c in tested
    ]

    # A class of n points holds n(n − 1) pairs, not n².
    for sites, count in zip(cavity.classes, cavity.counts, strict=True):
        rung[sites, sites] *= 1 - 1 / max(count, 1)
    moves = (influence.T / kappa[:, None])[..., None] * residual[:, None]
    sources = [
        (inner * squared + noise) / kappa / kappa,
        inner[:, None] * moves.reshape(len(kappa), -1),
    ]
    ladders = _sum_ladder(rung, inner / kappa / kappa, rung @ np.column_stack(sources))
    direct, crossed = ladders[:, 0], ladders[:, 1:].reshape(moves.shape)
    pairs = influence**2 @ (outer * direct) + outer @ (moves * crossed).sum(axis=2)
    return float(np.maximum(single + pairs - surplus, 0) @ list(tested.values()))


def _sum_ladder(rung: Floats, step: Floats, sources: Floats) -> Floats:
    """The solution x of x = source + rung·(step x), for each column of ``sources``."""
    if sources.shape[1] > _ITERATED_COLUMNS:
        matrix = rung * -step
        matrix[np.diag_indices_from(matrix)] += 1
        return np.asarray(np.linalg.solve(matrix, sources), dtype=sources.dtype)
    operator = LinearOperator(rung.shape, lambda x: x - rung @ (step * x), dtype=rung.dtype)
    solutions = np.zeros_like(sources)
    for solution, source in zip(solutions.T, sources.T, strict=True):
        if largest := np.abs(source).max():
            scaled, failed = gmres(
                operator, source / largest, rtol=_LADDER_TOLERANCE, restart=100, maxiter=3
            )
            if failed:
                raise NoSolution("the equation for the variance did not converge")
            solution[:] = scaled * largest
    return solutions
