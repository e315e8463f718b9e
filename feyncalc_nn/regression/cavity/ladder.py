"""From the solved cavity equations to the observables.

A *site* is a point of a pool, or a shell of equivalent inputs. Adding a training point at site j
moves the prediction at site i by g_ij e_j/κ_j. Here g is the posterior covariance without either
point, e_j = y_j − f_j is the residual, and κ_j = s + h_j is the ridge plus the cavity variance.
Summing the squares of these moves over the ladder diagrams gives every variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres
from scipy.special import ndtr

from feyncalc_nn._arrays import Floats

_LADDER_TOLERANCE = 1e-8


class NoSolution(ArithmeticError):
    """The equations give no answer. The message says why, as a clause."""


@dataclass(frozen=True)
class Cavity:
    """The self-consistent solution at one size, for a kernel whose diagonal is of order 1.

    Attributes:
        classes: The sites of each class.
        counts: The training points n_c of each class.
        weights: The chance π_i of site i within its class.
        scatter: The variance of the number of training points at site i, if it were independent.
        kappa: κ_i.
        targets: y_i.
        mean: f_i, the mean over training sets of the prediction at an unseen point of site i.
        posterior: The mean posterior variance there, without the ridge.
        features: Rows whose products are g_ij.
        directions: Σ g_ij² over the directions inside shells; None if the sites are points.
    """

    classes: tuple[slice, ...]
    counts: tuple[int, ...]
    weights: Floats
    scatter: Floats
    kappa: Floats
    targets: Floats
    mean: Floats
    posterior: Floats
    features: Floats
    directions: Floats | None = None

    @property
    def unit(self) -> float:
        """Predictions fall as 1/κ. Times this unit, their squares do not underflow."""
        return max(1.0, float(self.kappa.min()))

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
        if self.directions is None:
            np.fill_diagonal(matrix, 0)
            for sites in self.classes:
                block = matrix[sites, sites]
                np.fill_diagonal(block, block.sum(axis=1) / max(len(block) - 1, 1))
        return matrix

    def square(self, matrix: Floats) -> Floats:
        """Square the entries in place, leaving out the pairs of a point with itself."""
        if self.directions is None:
            np.fill_diagonal(matrix, 0)
        return np.square(matrix, out=matrix)


def per_site(values: Floats, classes: tuple[slice, ...]) -> Floats:
    """Repeat one value per class for each of its sites."""
    return np.repeat(values, [sites.stop - sites.start for sites in classes])


def deviation(cavity: Cavity) -> Floats:
    """√V_i, the standard deviation over training sets of the prediction at site i.

    V_i = Σ_j scatter_j [(W_ij e_j − ⟨We⟩)² + (W_ij − ⟨W⟩)² V_j], with W_ij = g_ij/κ_j.
    """
    scatter, residual = cavity.scatter, cavity.targets - cavity.mean
    gain = cavity.unit / cavity.kappa
    response = cavity.covariance()
    response *= gain
    source = cavity.square(cavity.centre(response * residual)) @ scatter
    rung = cavity.square(cavity.centre(response))
    if cavity.directions is not None:
        inside = cavity.directions * gain**2
        source += inside @ (scatter * residual**2)
        rung += inside
    variance = _sum_ladder(rung, scatter / cavity.unit / cavity.unit, source)
    if variance.min() < -1e-6 * source.max():
        raise NoSolution("the equation for the variance has no positive solution")
    return np.sqrt(np.maximum(variance, 0)) / cavity.unit


def training_variance(cavity: Cavity, test: int, population: Floats) -> float:
    """The variance over training sets of the prediction averaged over the test class.

    With u_j = ⟨g_ij⟩ over the test points i, one training point moves the average by u_j e_j/κ_j.
    A pair moves it by u_j g_jk e_k/(κ_j κ_k), which pairs up with itself in two ways, so that a
    crossed ladder joins the direct one. ``population`` holds the class sizes of the whole pool,
    of which the sites may be a subsample.
    """
    counts = np.array(cavity.counts, dtype=float)
    inner = cavity.scatter
    outer = cavity.weights * per_site(counts * (1 - counts / population), cavity.classes)
    tested = cavity.classes[test]
    residual = cavity.targets - cavity.mean
    covariance = cavity.covariance()
    influence = cavity.weights[tested] @ covariance[tested] / cavity.kappa
    # A point that enters the training set also leaves the test set.
    influence[tested] += 1 / (population[test] - cavity.counts[test])
    single = outer @ cavity.centre(influence * residual) ** 2

    rung = cavity.square(cavity.centre(cavity.centre(covariance).T))
    if cavity.directions is not None:
        rung += cavity.directions
    # A subsample has fewer test points than the pool, which makes their average noisier.
    noise = cavity.average(rung @ (outer * (residual / cavity.kappa) ** 2), test)
    points = tested.stop - tested.start if cavity.directions is None else np.inf
    surplus = noise * (1 / points - 1 / population[test])

    # A class of n points holds n(n − 1) pairs, not n².
    for sites, count in zip(cavity.classes, cavity.counts, strict=True):
        rung[sites, sites] *= 1 - 1 / max(count, 1)
    step = inner / cavity.kappa / cavity.kappa
    direct = _sum_ladder(rung, step, rung @ (step * residual**2))
    crossed = _sum_ladder(rung, step, rung @ (inner / cavity.kappa * influence * residual))
    pairs = outer @ (influence**2 * direct + influence * residual / cavity.kappa * crossed)
    return max(float(single + pairs - surplus), 0.0)


def _sum_ladder(rung: Floats, step: Floats, source: Floats) -> Floats:
    """The solution x of x = source + rung·(step x)."""
    largest = np.abs(source).max()
    if largest == 0:
        return source
    operator = LinearOperator(rung.shape, lambda x: x - rung @ (step * x), dtype=float)
    solution, failed = gmres(
        operator, source / largest, rtol=_LADDER_TOLERANCE, restart=100, maxiter=3
    )
    if failed:
        raise NoSolution("the equation for the variance did not converge")
    return solution * largest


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
