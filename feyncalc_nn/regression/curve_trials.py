"""The simulation that goes beside a curve or a scan: checked before the theory, run after it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn.curves.curve import Estimate
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.network import Network
from feyncalc_nn.regression.curve_theory import Theories
from feyncalc_nn.regression.simulation.problem import Problem
from feyncalc_nn.regression.simulation.simulate import check_simulation, simulate_many

_NEED_TRIALS = ("tolerance", "scheduler", "checkpoint", "resume")


class Trials:
    """A simulation of each network with its ridge, at every size. ``trials=0`` skips it.

    Whatever the simulation would refuse is refused on construction, so that nobody waits for a
    theory only to be told of a mistyped path. That ends the whole call: a curve that was to be
    checked is never returned without its check.
    """

    def __init__(
        self,
        theories: Theories,
        networks: Sequence[Network],
        ridges: Sequence[float],
        sizes: Sequence[int],
        *,
        trials: int,
        **schedule: Any,
    ) -> None:
        self.theories, self.networks = theories, networks
        self.count = _checks.integer("trials", trials)
        self.options = {
            "ridges": ridges,
            "sizes": sizes,
            "observable": theories.observable,
            "seed": theories.seed,
            "memory": theories.memory,
            "trials": self.count,
            **schedule,
        }
        if self.count:
            try:
                Problem.checked(theories.task, networks, ridges, sizes, theories.observable)
            except InputError as error:
                raise InputError(
                    f"{error}. This concerns the simulation; trials = 0 asks the theory alone"
                ) from None
            check_simulation(theories.task, networks, **self.options)
            return
        _checks.integer("jobs", schedule["jobs"], minimum=-1)
        for name in _NEED_TRIALS:
            if schedule[name] is not None:
                raise InputError(f"{name} belongs to the simulation, which trials = 0 skips")

    def settings(self) -> dict[str, Any]:
        """The options that the numbers depend on. The workers are not among them."""
        tolerance = self.options["tolerance"]
        return {"trials": self.count, "tolerance": None if tolerance is None else float(tolerance)}

    def run(self) -> Estimate | None:
        """The values of the first network at each size, then those of the next, and so on."""
        if not self.count:
            return None
        runs = simulate_many(self.theories.task, self.networks, **self.options)
        # The simulation has raised its own warnings.
        self.theories.remarks.note(*(note for run in runs for note in run.notes))
        return Estimate(
            np.concatenate([run.value for run in runs]),
            np.concatenate([run.error for run in runs]),
            runs[0].trials,
            runs[0].interrupted,
        )
