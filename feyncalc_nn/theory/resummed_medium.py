"""What the solvers for a pool and for the synthetic task share: units, starts and observables."""

from abc import ABC, abstractmethod

import numpy as np

from feyncalc_nn.data.arrays import Floats
from feyncalc_nn.data.task import Task
from feyncalc_nn.theory.resummed_cavity import (
    Cavity,
    NoSolution,
    deviation,
    misclassified,
    per_site,
    training_variance,
)
from feyncalc_nn.theory.resummed_iteration import Modes

SMALLEST_KERNEL = 1e-280
"""The smallest mean diagonal of a kernel, both by itself and as a share of the ridge."""
_NO_VARIABILITY = 1e-12


class Medium(ABC):
    """The effective medium that stands for a random training set.

    It works in units in which the kernel's mean diagonal and the largest target are 1.
    """

    SMALLEST_RIDGE: float
    """The ridge that stands for the limit s → 0, in those units."""

    classes: tuple[slice, ...]
    weights: Floats
    variability: Floats
    """h_i before any training: each site's squared distance from its class's mean feature."""

    def __init__(self, task: Task, ridge: float, scale: float, population: Floats) -> None:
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

    def solve(self, counts: tuple[int, ...]) -> Cavity:
        """The solution, started from the previous one and rescaled as the scalar theory says."""
        modes = self.modes(counts)
        unlearnt = modes.unlearnt(sum(counts), self.ridge)
        profile, before = self._previous or (self.variability, modes.unlearnt(0, self.ridge))
        start = self.ridge + profile * (unlearnt / before if before else 1)
        cavity = self._solve(counts, start, per_site(self.targets, self.classes))
        self._previous = cavity.kappa - self.ridge, unlearnt
        return cavity

    def mean(self, cavity: Cavity) -> float:
        """The mean prediction for the test class."""
        return self.target_scale * cavity.average(cavity.mean, self.task.test_index)

    def observe(self, cavity: Cavity, observable: str) -> float:
        """An observable of the test class, in the user's units."""
        test = self.task.test_index
        if observable == "mean":
            return self.mean(cavity)
        if observable == "posterior-variance":
            return self.given_ridge + self.scale * cavity.average(cavity.posterior, test)
        if observable == "training-variance":
            return self.target_scale**2 * training_variance(cavity, test, self.population)
        spread = deviation(cavity)
        if observable == "error":
            weights, mean, spread = self._test_points(cavity.mean, spread)
            return min(float(weights @ misclassified(mean, spread, self.targets, test)), 1.0)
        centre = self.targets[test] if observable == "loss" else cavity.average(cavity.mean, test)
        value = cavity.average((cavity.mean - centre) ** 2 + spread**2, test)
        if observable == "test-variance":
            value = max(value - training_variance(cavity, test, self.population), 0.0)
        return self.target_scale**2 * value
