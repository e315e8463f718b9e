"""One trial: an ensemble of paths, and its estimate of the quantity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from feyncalc_nn.dynamics.simulation import estimators
from feyncalc_nn.dynamics.simulation.events import Events
from feyncalc_nn.dynamics.simulation.stepping import Stepper
from feyncalc_nn.dynamics.simulation.system import Polynomials, System
from feyncalc_nn.errors import InputError
from feyncalc_nn.trials.experiment import Experiment

MAX_STEPS = 200_000
"""In one path, at the coarsest step."""

_MOST_PATHS, _FEWEST_PATHS = 1024, 16
_MOST_SAMPLES = 300_000
"""Of one field in one trial, which holds them all in memory."""

_PULSE = 1e-4
"""The pulse of a response, relative to the size of its field."""


class Ensemble:
    """Paths that are run on in time, exactly if that can be done."""

    def __init__(self, trial: "Trial", paths: int, rng: np.random.Generator) -> None:
        start = np.repeat(trial.start[:, None], paths, axis=1)
        self.paths: Events | Stepper
        if trial.system.is_exact:
            self.paths = Events(trial.system, start, trial.relaxation, rng)
        else:
            self.paths = Stepper(trial.system, start, trial.step, rng)
        self.time, self.step = 0.0, trial.step

    def sample(self, times: np.ndarray, fields: Sequence[int] | None = None) -> np.ndarray:
        """``x[time, level, field, path]``. The times may come in any order."""
        refuse_many_steps(times.max() / self.step)
        chosen, samples = slice(None) if fields is None else list(fields), {}
        for n in np.argsort(times):
            self.paths.advance(times[n] - self.time)
            self.time, samples[n] = times[n], self.paths.x[:, chosen].copy()
        self.paths.finish()
        return np.stack([samples[n] for n in range(len(times))])

    def split(self, field: int) -> np.ndarray:
        """Make two copies of each path, one pushed up and one down. Returns by how much."""
        x = self.paths.x
        push = np.zeros((x.shape[1], 1))
        push[field] = _PULSE * (abs(x[:, field]).mean() or 1)
        self.paths.x = np.concatenate([x + push, x - push], axis=-1)
        return push[field]


def refuse_many_steps(count: float) -> None:
    if count > MAX_STEPS:
        raise InputError(
            f"each simulated path would take {count:,.0f} steps, and the limit is {MAX_STEPS:,}: "
            "the fastest and slowest times of the model, or those asked for, are too far apart"
        )


@dataclass(frozen=True, eq=False)
class Trial(Experiment):
    """A row holds the estimate, its step bias, and the largest share of one path in its scatter.

    Trials are independent, so their scatter allows for all correlation in time within a path.
    """

    system: System
    kind: str
    polynomial: Polynomials
    fields: tuple[int, ...]
    argument: str | None
    points: np.ndarray
    start: np.ndarray
    step: float
    relaxation: float

    def settings(self) -> dict[str, Any]:
        asked = [self.kind, self.polynomial.settings(), list(self.fields), self.argument]
        return self.system.settings() | {
            "experiment": "dynamics",
            "quantity": asked,
            "at": self.points.tolist(),
            "start": self.start.tolist(),
            "step": self.step,
            "relaxation": self.relaxation,
        }

    def run(self, rngs: Sequence[np.random.Generator]) -> np.ndarray:
        rows = []
        for rng in rngs:
            value, bias = self.by_path(rng)
            squares = (value - value.mean(axis=-1, keepdims=True)) ** 2
            scatter = squares.sum(axis=-1)
            varies = scatter > 1e-20 * (value**2).sum(axis=-1)
            share = np.divide(squares.max(axis=-1), scatter, out=0 * scatter, where=varies)
            rows.append([value.mean(axis=-1), bias.mean(axis=-1), share])
        return np.array(rows)

    def watched(self, error: np.ndarray) -> np.ndarray:
        return error[0]

    @property
    def spacing(self) -> float:
        """Of the samples of a Fourier transform. Simpson's rule is then good to 1e-4."""
        return min(self.step, 0.25 / max(abs(self.points).max(), 1 / self.relaxation))

    @property
    def paths(self) -> int:
        samples = len(self.points)
        if self.argument == "omega":
            samples = int(estimators.WINDOW * self.relaxation / self.spacing)
            refuse_many_steps(samples)
        elif self.kind == "correlation":
            samples *= estimators.WINDOW
        return int(np.clip(_MOST_SAMPLES // samples, _FEWEST_PATHS, _MOST_PATHS)) // 2 * 2

    def by_path(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The estimate and its step bias, each as [real or imaginary part, point, path]."""
        with np.errstate(over="ignore", invalid="ignore"):
            estimates = self._estimates(Ensemble(self, self.paths, rng))
        levels = np.moveaxis(np.stack([estimates.real, estimates.imag]), 2, 0)
        if len(levels) == 1:
            return levels[0], np.zeros_like(levels[0])
        # Extrapolation leaves a bias in the square of the step: four times as much in ``rough``.
        rough, fine = 2 * levels[1:] - levels[:-1]
        return fine, (rough - fine) / 3

    def _estimates(self, ensemble: Ensemble) -> np.ndarray:
        arguments = ensemble, self.fields, self.points, self.relaxation
        if self.argument == "omega":
            transform = (
                estimators.spectrum if self.kind == "spectrum" else estimators.susceptibility
            )
            return transform(*arguments, self.spacing)
        if self.kind == "correlation":
            return estimators.correlation(*arguments)
        if self.kind == "response":
            return estimators.response(*arguments)
        stationary = self.argument is None
        x = ensemble.sample(
            estimators.stationary_times(self.relaxation) if stationary else self.points
        )
        if self.kind == "moment":
            return estimators.moment(x, self.polynomial, stationary=stationary)
        return estimators.cumulant(x, self.fields, stationary=stationary)
