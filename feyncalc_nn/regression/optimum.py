"""The best value of a scanned hyperparameter, and whether it can be trusted."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from feyncalc_nn._arrays import Floats
from feyncalc_nn.curves.comparison import Estimate
from feyncalc_nn.curves.scan import Optimum, beside
from feyncalc_nn.data.task import ONE_HOT, VALUES, Task, class_targets
from feyncalc_nn.regression.audit import needs_audit
from feyncalc_nn.regression.curve_theory import Theories, TheoryValues
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.regression.training_time.stopping import best_time
from feyncalc_nn.regression.trust import Verdict

OPTIMUM_RESOLUTION = 1e-3
"""How closely the optimum is located, as a share of the two steps of the grid around it. They are
measured on a logarithmic axis if they are positive."""
FLAT = 1e-10
"""Values whose relative spread is below this differ by rounding alone."""

Family = Callable[[Any], Regression]
"""From a value of the hyperparameter to its regression."""


def find_optimum(
    theories: Theories,
    task: Task,
    family: Family,
    grid: Floats,
    size: int,
    predicted: TheoryValues,
    in_time: bool,
) -> Optimum | None:
    """The best point of the grid, refined by Brent's method between its neighbours."""
    answered = [key for key, values in predicted.theory.items() if np.isfinite(values).any()]
    if not answered:
        return None
    key = answered[-1]
    grid, first = np.unique(grid, return_index=True)
    values = predicted.theory[key][first]
    if np.nanmax(values) - np.nanmin(values) <= FLAT * np.nanmax(np.abs(values)):
        theories.remarks.note("There is no optimum: the theory is the same at every value.")
        return None

    if not (cost := _cost(task, theories.observable)):
        theories.remarks.note("There is no optimum: this mean has no one target. Scan the loss.")
        return None
    best = int(np.argmin(cost(values)))
    seen = {grid[best].item(): float(values[best])}

    def objective(at: float) -> float:
        if key == "resummed":
            seen[at] = float(theories.cavity(family(at), [size]).value[0])
        else:
            seen[at] = float(theories.series(family(at), [size])[-1, 0])
        # A point with no answer counts as no better than the grid's worst.
        return float(cost(seen[at]) if np.isfinite(seen[at]) else worst)

    def at_times(times: list[float]) -> list[float]:
        if key == "resummed":
            return [found.value[0] for found in theories.cavities(family(0), [size], times)]
        return [theories.series(family(time), [size])[-1, 0] for time in times]

    if in_time:
        seen = dict([best_time(grid, values, at_times, cost)])
    elif grid.dtype.kind == "f":
        worst = cost(values[np.isfinite(values)]).max()
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        # On a grid of decades, a share of the linear span may exceed the optimum itself.
        to_axis, from_axis = (math.log, math.exp) if low > 0 else (float, float)
        bounds = to_axis(low), to_axis(high)
        options = {"xatol": OPTIMUM_RESOLUTION * (bounds[1] - bounds[0])}
        minimize_scalar(
            lambda x: objective(from_axis(x)), bounds=bounds, method="bounded", options=options
        )
    at = min(seen, key=lambda at: cost(seen[at]))
    interior = bool(grid[0] < at < grid[-1])
    if at == math.inf:
        theories.remarks.note("Stopping early does not help at any of these times.")
    elif not interior:
        theories.remarks.note(
            "The best value is at an end of the range; a wider one may do better."
        )
    return Optimum(float(at), seen[at], key, interior)


def _cost(task: Task, observable: str) -> Callable[[Any], Any] | None:
    """What the optimum makes smallest, as a function of the observable."""
    if observable != "mean":
        return lambda value: np.nan_to_num(value, nan=np.inf)
    if task.targets == VALUES or (task.test_index is None and task.targets != ONE_HOT):
        return None
    ideal = class_targets(task)[task.test_index or 0].max()
    return lambda value: np.nan_to_num(np.abs(value - ideal), nan=np.inf)


def doubt_near(optimum: Optimum, verdict: Verdict, grid: Floats, parameter: str) -> str | None:
    """The optimum is as good as the values on either side of it, and as any that beats them."""
    found, cost = verdict.evidence, _cost(verdict.standard.task, verdict.standard.observable)
    assert cost is not None
    near, best = beside(grid, optimum.at), np.argmin(cost(found.value))
    simulated = bool(np.isfinite(found.value[best]))
    if verdict.trusted[near].all() and (verdict.trusted[best] or not simulated):
        return None
    instead = (
        f" The best simulated value is {found.value[best]:.3g} ± {found.error[best]:.2g}, "
        f"at {parameter} = {grid[best]:g}."
    )
    return "The optimum is not trusted, as the theory is not trusted near it." + instead * simulated


def doubt_at(
    optimum: Optimum, theories: Theories, regression: Regression, size: int, trials: Estimate | None
) -> str | None:
    """A search is drawn to where the theory is too hopeful, and the grid may step over that."""
    if not needs_audit(regression):
        return None
    # Ctrl-C must not cost the trials that have been finished.
    with suppress(*[KeyboardInterrupt] if trials else []):
        if not (trials and trials.interrupted):
            alone = replace(theories, regressions=[regression])
            verdict = alone.verdict(alone.predict(regression, [size]), [size], None, str)
            assert verdict is not None
            if verdict.trusted[0]:
                return None
            if np.isfinite(value := verdict.evidence.value[0]):
                return (
                    f"The optimum is not trusted: the theory gives {optimum.value:.3g} there, and "
                    f"the audit {value:.3g} ± {verdict.evidence.error[0]:.2g}."
                )
    return (
        "The optimum is not trusted: nothing was simulated there. To check it, ask for trials at "
        f"the value {optimum.at:.4g}."
    )
