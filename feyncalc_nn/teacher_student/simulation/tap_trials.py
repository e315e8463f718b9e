"""Trials in which TAP learns a teacher drawn from its own prior."""

import copy
import math
from collections.abc import Sequence
from itertools import compress
from typing import Any, Self

import numpy as np

from feyncalc_nn.teacher_student.simulation import tap, teacher
from feyncalc_nn.teacher_student.simulation.tap_iteration import TapOptions
from feyncalc_nn.trials.experiment import Experiment

ERROR, CONVERGED, SPECIALISED = range(3)
"""The lines of a trial's row; each has one entry per size."""

SPECIALISED_ABOVE = 0.5


class TapTrials(Experiment):
    """One teacher and one stream of Gaussian examples a trial, with a fresh fit at each size."""

    def __init__(self, options: TapOptions, dim: int, sizes: Sequence[int]) -> None:
        tap.check_entries(max(sizes), dim, options.units)
        self.options, self.dim, self.sizes = options, dim, tuple(sizes)
        self.wanted = np.ones(len(sizes), dtype=bool)

    def settings(self) -> dict[str, Any]:
        sample = {"experiment": "committee", "dim": self.dim, "sizes": list(self.sizes)}
        return sample | vars(self.options)

    def run(self, rngs: Sequence[np.random.Generator]) -> np.ndarray:
        return np.array([self._trial(rng) for rng in rngs])

    def watched(self, error: np.ndarray) -> np.ndarray:
        return error[ERROR]

    def needed(self, unfinished: np.ndarray) -> np.ndarray:
        return np.tile(unfinished, (3, 1))

    def only(self, entries: np.ndarray) -> Self:
        narrowed = copy.copy(self)
        narrowed.wanted = entries[ERROR]
        return narrowed

    def _trial(self, rng: np.random.Generator) -> np.ndarray:
        options, largest = self.options, max(self.sizes)
        weights = teacher.draw_weights(rng, options.units, self.dim, options.gain)
        inputs = teacher.draw_inputs(rng, "gaussian", largest, self.dim)
        labels = teacher.output(weights, inputs) + rng.normal(0, math.sqrt(options.noise), largest)
        row = np.zeros((3, len(self.sizes)))
        for column, size in compress(enumerate(self.sizes), self.wanted):
            fit = tap.posterior(inputs[:size], labels[:size], options, rng)
            overlap = tap.specialisation(fit.weights, weights, options.gain)
            row[ERROR, column] = options.noise + tap.excess_error(fit, weights)
            row[CONVERGED, column] = fit.residual < options.tolerance
            row[SPECIALISED, column] = overlap > SPECIALISED_ABOVE
        return row
