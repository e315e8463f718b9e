"""What the solvers for a pool and for the synthetic task share: units, starts and observables."""

from abc import ABC, abstractmethod

import numpy as np

from feyncalc_nn._arrays import Floats
from feyncalc_nn.regression.cavity.iteration import Modes
from feyncalc_nn.regression.cavity.observables import (
    Cavity,
    NoSolution,
    deviation,
    misclassified,
    per_site,
    training_variance,
)
from feyncalc_nn.regression.definition import VARIANCES, Regression

SMALLEST_KERNEL = 1e-280
"""The smallest mean diagonal of a kernel, both by itself and as a share of the ridge."""
_NO_VARIABILITY = 1e-12
_MAX_KAPPA_SPREAD = 1.5
"""The largest Var(1/κ)/⟨1/κ⟩² in a class. Past it, variances are often off by 20% or more."""
_FAINTEST_MODE = 1e-12
"""A mode with less of the kernel's diagonal than this may be dropped as rounding."""
_ROUNDING_VARIANCE = 1e-28
"""A feature that is fainter still varies by its own rounding alone."""
_MAX_ROUNDING_EFFECT = 0.01
_SMALLEST_CONTRAST = 1e-10
"""What the variances and the error need, since they are made of the kernel's variation alone."""
_LOST_IN_ROUNDING = (
    "part of the kernel's variation is lost in rounding; standardise the inputs, lower the bias or "
    "the depth, or raise the ridge"
)


class Solver(ABC):
    """The cavity equations of one regression, solved size after size.

    It works in units in which the kernel's mean diagonal and the largest target are 1.
    """

    SMALLEST_RIDGE: float
    """The ridge that stands for the limit s → 0, in those units."""

    classes: tuple[slice, ...]
    weights: Floats
    variability: Floats
    """h_i before any training: each site's squared distance from its class's mean feature."""
    contrast: float
    """The share of the kernel's diagonal that is not common to all pairs of inputs."""
    input_shares: Floats
    """Each varying input feature's share of the inputs' variance."""

    def __init__(self, regression: Regression, scale: float, population: Floats) -> None:
        task, ridge = regression.task, regression.ridge
        if scale < SMALLEST_KERNEL * max(ridge, 1):
            raise NoSolution("the kernel vanishes or underflows; raise the gains")
        self.task, self.scale, self.population = task, scale, population
        self.given_ridge = ridge
        self.ridge = max(ridge / scale, self.SMALLEST_RIDGE)
        self.target_scale = max(map(abs, task.targets)) or 1.0
        self.targets = np.array(task.targets) / self.target_scale
        self._previous: tuple[Floats, float] | None = None

    @property
    def is_ridgeless(self) -> bool:
        """Whether the limit s → 0 stands for the ridge that was asked for."""
        return self.ridge == self.SMALLEST_RIDGE

    @abstractmethod
    def modes(self, counts: tuple[int, ...]) -> Modes:
        """The spectrum, as far as it matters at these counts."""

    @abstractmethod
    def _solve(self, counts: tuple[int, ...], start: Floats, targets: Floats) -> Cavity:
        """The solution, searched for from κ = ``start``."""

    def _test_points(self, mean: Floats, spread: Floats) -> tuple[Floats, Floats, Floats]:
        """The weights, means and spreads over which the classification error is summed."""
        sites = self.classes[self.task.test_index]
        return self.weights[sites], mean[sites], spread[sites]

    def distance_to_peak(self, counts: tuple[int, ...]) -> float:
        """How many samples lie between these counts and the interpolation peak."""
        if self.variability.max() < _NO_VARIABILITY:
            return np.inf
        return self.modes(counts).distance_to_peak(sum(counts), self.ridge)

    def dominated_by_rare_inputs(self, cavity: Cavity) -> bool:
        """Whether rare inputs dominate the fit, so that no average κ can stand for them."""
        precision = cavity.kappa.min() / cavity.kappa
        return any(
            cavity.average(precision**2, c)
            > (1 + _MAX_KAPPA_SPREAD) * cavity.average(precision, c) ** 2
            for c, count in enumerate(cavity.counts)
            if count
        )

    def _check_resolved(self, size: int, modes: Modes) -> None:
        """Refuse where the smallest ridge, or a dropped mode, changes what is learnt.

        A mode of power λ is learnt to the share Dλ/(Dλ + κ). The faintest ones cannot be measured,
        so the contrast, divided among the features as their variance is, stands for them.
        """
        powers = max(self.contrast, np.finfo(float).eps) * self.input_shares
        signal, dropped = size * powers, powers < _FAINTEST_MODE
        ridge, unlearnt = self.given_ridge / self.scale, modes.unlearnt(size, self.ridge)
        missed = signal / (signal + ridge + unlearnt) - signal / (signal + self.ridge + unlearnt)
        if dropped.any():
            missed[dropped] = (
                signal / (signal + modes.kappa(size, max(ridge, _ROUNDING_VARIANCE)))
            )[dropped]
        if np.any(missed > _MAX_ROUNDING_EFFECT):
            raise NoSolution(_LOST_IN_ROUNDING)

    def solve(self, counts: tuple[int, ...]) -> Cavity:
        """The solution, started from the previous one and rescaled as the scalar theory says."""
        modes = self.modes(counts)
        unlearnt = modes.unlearnt(sum(counts), self.ridge)
        self._check_resolved(sum(counts), modes)
        profile, before = self._previous or (self.variability, modes.unlearnt(0, self.ridge))
        start = self.ridge + profile * (unlearnt / before if before else 1)
        cavity = self._solve(counts, start, per_site(self.targets, self.classes))
        self._previous = cavity.kappa - self.ridge, unlearnt
        return cavity

    def observe(self, cavity: Cavity, wanted: set[str]) -> dict[str, float]:
        """The wanted observables of the test class, in the user's units."""
        if self.contrast < _SMALLEST_CONTRAST and wanted & {*VARIANCES, "error"}:
            raise NoSolution(_LOST_IN_ROUNDING)
        test, squared = self.task.test_index, self.target_scale**2
        mean = cavity.average(cavity.mean, test)
        found = {
            "mean": self.target_scale * mean,
            "posterior-variance": (
                self.given_ridge + self.scale * cavity.average(cavity.posterior, test)
            ),
        }
        if wanted & {"variance", "test-variance", "loss", "error"}:
            spread = deviation(cavity)
            variance = cavity.average((cavity.mean - mean) ** 2 + spread**2, test)
            found["variance"] = squared * variance
            found["loss"] = squared * (variance + (mean - self.targets[test]) ** 2)
            weights, centres, spread = self._test_points(cavity.mean, spread)
            wrong = misclassified(centres, spread, self.targets, test)
            found["error"] = min(float(weights @ wrong), 1.0)
        if wanted & {"training-variance", "test-variance"}:
            found["training-variance"] = squared * training_variance(cavity, test, self.population)
        if "test-variance" in wanted:
            found["test-variance"] = max(found["variance"] - found["training-variance"], 0)
        return {name: float(found[name]) for name in wanted}
