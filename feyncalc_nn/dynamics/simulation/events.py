"""Jumps without a time step: Gillespie's method, with thinning where the fields flow in between.

Events are proposed at a rate that bounds the true one over the time ahead, and each is kept with
the ratio of the two. The flow is linear, so it is followed to rounding error.
"""

import numpy as np
import scipy.linalg

from feyncalc_nn.dynamics.simulation.system import RunawayError, System

MAX_EVENTS = 1e5
"""Jumps of one path within one relaxation time."""

_REACH = 0.25
_FLOW_TERMS = 12
"""Over a time _REACH/‖M‖, this many terms give exp(Mτ) to rounding error."""


class Events:
    """An ensemble of paths, as ``x[level, field, path]`` with one level."""

    def __init__(
        self, system: System, start: np.ndarray, relaxation: float, rng: np.random.Generator
    ) -> None:
        self.system, self.relaxation, self.rng = system, relaxation, rng
        self.x, self.time = start[None].copy(), 0.0
        size = len(start)
        self.flows = bool(system.drift.coefficients.any())
        self.matrix = system.drift(np.eye(size)) - system.drift(np.zeros((size, 1)))
        norm = abs(self.matrix).sum(axis=1).max()
        self.ahead = _REACH / max(norm, 1 / relaxation) if self.flows else np.inf
        self.spread = scipy.linalg.expm(abs(self.matrix) * min(self.ahead, relaxation))
        self.moves = np.column_stack([system.steps, np.zeros(size)])

    def advance(self, duration: float) -> None:
        system, rng, state = self.system, self.rng, self.x[0]
        active = np.arange(state.shape[1] if duration > 0 else 0)
        x, left = state[:, active], np.full(len(active), duration)
        while len(active):
            rates, ahead = system.checked_rates(x), np.minimum(left, self.ahead)
            bound = rates.sum(axis=0)
            if self.flows:
                slope = system.drift(x)
                bound += self._rise(x, self.spread @ abs(slope) * ahead)
            if not bound.max() * self.relaxation < MAX_EVENTS:
                raise RunawayError(
                    f"a path reached {system.where(x[:, bound.argmax()])}, where it jumps more "
                    f"than {MAX_EVENTS:,.0f} times in one relaxation time"
                )
            with np.errstate(divide="ignore"):
                wait = rng.standard_exponential(len(active)) / bound
            passed = np.minimum(wait, ahead)
            if self.flows:
                x = x + self._flow(slope, passed)
                rates = system.checked_rates(x)
            marks = np.where(wait < ahead, rng.random(len(active)) * bound, np.inf)
            x = x + self.moves[:, (marks >= rates.cumsum(axis=0)).sum(axis=0)]
            left = left - passed
            if not (going := left > 0).all():
                state[:, active[~going]] = x[:, ~going]
                active, x, left = active[going], x[:, going], left[going]

    def finish(self) -> None:
        """Nothing was approximated, so nothing is left to check."""

    def _rise(self, x: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """A bound on how much the total rate can rise while each field moves at most so far."""
        rates = self.system.rates
        change = rates.monomials(abs(x) + distance) - rates.monomials(abs(x))
        return abs(rates.coefficients).sum(axis=0) @ change

    def _flow(self, slope: np.ndarray, time: np.ndarray) -> np.ndarray:
        """(exp(Mτ) − 1)/M applied to the drift."""
        total = slope
        for n in range(_FLOW_TERMS, 1, -1):
            total = slope + self.matrix @ total * (time / n)
        return total * time
