"""Whether trials confirm the series at a finite width, to the accuracy that `valid` promises.

Agreeing with the cavity theory is not enough: that may itself be off by more, even where it is
trusted. A chain costs too much for an audit, so the audit is of the infinite network, and checks
the series less its term in 1/n.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from feyncalc_nn._arrays import Floats
from feyncalc_nn.curves.comparison import Estimate
from feyncalc_nn.data.pool import target_scale
from feyncalc_nn.data.task import Task
from feyncalc_nn.regression.audit import FEWEST_TRIALS, SECONDS, Audit, needs_audit
from feyncalc_nn.regression.curve_theory import Theories
from feyncalc_nn.regression.trust import Flags, Standard, audited_values

ACCURACY, GAP = 0.005, 0.004
"""What `valid` promises, and how much of that an estimate of the error may use up, in units of
`unit`. benchmarks/finite_width_accuracy.py measures what they let through."""


def unit(values: Floats, observable: str, task: Task) -> Any:
    """The targets' scale for a mean, and a posterior variance's own value."""
    return target_scale(task) if observable == "mean" else abs(values)


class _SeriesStandard(Standard):
    @property
    def tolerance(self) -> Floats:
        return np.full(self.theory.shape, GAP * unit(self.theory, self.observable, self.task))


def confirmed(
    theories: Theories,
    sizes: Sequence[int],
    series: Floats,
    terms: Floats,
    simulation: Estimate | None,
) -> Flags:
    """``series`` holds the ``terms`` in 1/n, and is NaN at the points that need no verdict."""
    first = theories.regressions[0]
    standard = _SeriesStandard(series, theories.observable, first.task)
    passed = np.isfinite(series) & (not needs_audit(first))
    if simulation and (simulation.trials or 0) >= FEWEST_TRIALS:
        allowed = standard.tolerance * ACCURACY / GAP + 2 * simulation.error
        series = np.where(abs(series - simulation.value) > allowed, np.nan, series)
        passed = np.isfinite(series) & (passed | standard.confirmed(simulation))
    wanted = np.array(sizes)[np.isfinite(series).reshape(-1, len(sizes)).any(axis=0)].tolist()
    if theories.audit and wanted and not (simulation and simulation.interrupted):
        # Ctrl-C must not cost the trials that have been finished.
        with suppress(*[KeyboardInterrupt] if simulation else []):
            infinite = [replace(each, width=None) for each in theories.regressions]
            options = {"seed": theories.seed, "memory": theories.memory}
            audit = Audit(infinite, wanted, theories.observable, seconds=SECONDS, **options)
            standard = replace(standard, theory=series - terms)
            value, error, trials = audited_values(audit, standard, sizes)
            passed = np.where(trials > 0, standard.confirmed(Estimate(value, error)), passed)
    return passed
