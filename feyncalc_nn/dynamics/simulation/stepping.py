"""Integration in steps, at three step sizes that share their noise, so that the bias is measured.

The drift takes Heun's step, and noise and jumps take Itô's. The weak error is of first order in the
step at worst, and the extrapolation of Talay and Tubaro (1990) removes that order.
"""

import math

import numpy as np

from feyncalc_nn.dynamics.simulation.system import RunawayError, System
from feyncalc_nn.errors import InputError

SUBSTEPS = (4, 2, 1)
"""The step of each level, in units of the finest."""

_LARGEST = 1e30
_MOST_JUMPS = 1e12
_MOST_CLIPPED = 0.01
"""The share of steps at which a variance or rate may be negative. A step can overshoot a boundary
that the true path never crosses, as x = 0 is for √x noise, but only rarely."""


class Stepper:
    """An ensemble of paths, as ``x[level, field, path]``."""

    def __init__(
        self, system: System, start: np.ndarray, step: float, rng: np.random.Generator
    ) -> None:
        self.system, self.step, self.rng = system, step, rng
        self.x = np.stack([start] * len(SUBSTEPS))
        self.paths, self.time = start.shape[1], 0.0
        self.visits = 0
        self.clipped = {"the noise matrix is not positive": 0, "the rate of a jump is negative": 0}
        constant = system.noise.degree == 0
        self.root = self._root(np.zeros((len(start), 1)))[0][..., 0] if constant else None

    def advance(self, duration: float) -> None:
        count = math.ceil(duration / self.step - 1e-9)
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            for _ in range(count):
                self._cycle(duration / count / SUBSTEPS[0])
                self.time += duration / count
                if not abs(self.x).max() < _LARGEST:
                    raise RunawayError(f"a path left every bound at t = {self.time:.3g}")

    def finish(self) -> None:
        for fault, count in self.clipped.items():
            if count > _MOST_CLIPPED * self.visits:
                raise InputError(
                    f"{fault} at {count / self.visits:.0%} of the simulated states, so the "
                    "equations describe no process there"
                )

    def _cycle(self, fine: float) -> None:
        """One step of the coarsest level."""
        system, levels = self.system, len(SUBSTEPS)
        fields, copies = self.x.shape[1], self.x.shape[2] // self.paths
        wiener = np.zeros((SUBSTEPS[0], fields, 1))
        if system.has_noise:
            wiener = math.sqrt(fine) * self.rng.standard_normal((SUBSTEPS[0], fields, self.paths))
            wiener = np.tile(wiener, copies) if copies > 1 else wiener
        jumped = np.zeros_like(self.x) if system.has_jumps else np.zeros((levels, 1, 1))
        for done in range(1, SUBSTEPS[0] + 1):
            if system.has_jumps:
                jumped += self._jumps(fine)
            self.visits += self.x.shape[2]
            for level, length in enumerate(SUBSTEPS):
                if done % length == 0:
                    x, h = self.x[level], length * fine
                    kick = self._noise(level, wiener[done - length : done].sum(axis=0))
                    slope = system.drift(x)
                    moved = x + kick + jumped[level]
                    x[:] = moved + h / 2 * (slope + system.drift(moved + h * slope))
                    jumped[level] = 0

    def _noise(self, level: int, wiener: np.ndarray) -> np.ndarray:
        if self.root is not None:
            return self.root @ wiener
        root, clipped = self._root(self.x[level])
        if SUBSTEPS[level] == 1:
            self.clipped["the noise matrix is not positive"] += clipped
        return (root * wiener).sum(axis=1)

    def _root(self, x: np.ndarray) -> tuple[np.ndarray, int]:
        """Cholesky's factor of each path's covariance, which may be singular, and how many fail."""
        size = len(x)
        rest = self.system.noise(x).reshape(size, size, -1)
        rounding = 1e-12 * abs(rest[range(size), range(size)])
        root, failed = np.zeros_like(rest), np.zeros(x.shape[1], dtype=bool)
        for n in range(size):
            pivot = rest[n, n]
            failed |= pivot < -rounding[n]
            root[n:, n] = rest[n:, n] / np.sqrt(np.where(pivot > rounding[n], pivot, np.inf))
            rest[n + 1 :, n + 1 :] -= root[n + 1 :, None, n] * root[None, n + 1 :, n]
        return root, int(failed.sum())

    def _jumps(self, fine: float) -> np.ndarray:
        """Each level's jumps in one fine step. Levels share all that their rates have in common."""
        rates = np.stack([self.system.rates(x) for x in self.x])
        self.clipped["the rate of a jump is negative"] += int((rates[-1] < 0).any(axis=0).sum())
        means = fine * np.maximum(rates, 0)
        if not means.max() < _MOST_JUMPS:
            raise RunawayError(f"the rate of a jump left every bound at t = {self.time:.3g}")
        rising = means.argsort(axis=0)
        shared = np.diff(np.take_along_axis(means, rising, axis=0), axis=0, prepend=0)
        counts = np.empty_like(means)
        np.put_along_axis(counts, rising, self.rng.poisson(shared).cumsum(axis=0), axis=0)
        return self.system.steps @ counts
