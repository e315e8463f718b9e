"""An observable against one hyperparameter, and the best value of that hyperparameter."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import zip_longest
from numbers import Integral
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from feyncalc_nn import _checks
from feyncalc_nn._arrays import Floats
from feyncalc_nn._files import PathLike
from feyncalc_nn._progress import progress
from feyncalc_nn.curves.scan import Optimum, Scan, beside
from feyncalc_nn.data.task import ONE_HOT, VALUES, Task, class_targets
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.criticality import critical_gain
from feyncalc_nn.kernels.network import Network
from feyncalc_nn.kernels.pairwise import PairwiseKernel
from feyncalc_nn.kernels.protocol import Kernel
from feyncalc_nn.regression.cavity.subsamples import DEFAULT_MEMORY
from feyncalc_nn.regression.curve import MAX_CURVE_POINTS, optional_simulator, simulated
from feyncalc_nn.regression.curve_theory import Theories, TheoryValues
from feyncalc_nn.regression.definition import LINEAR_REGRESSION, Regression, at_most, check_time
from feyncalc_nn.regression.training_time.stopping import best_time
from feyncalc_nn.regression.trust import Verdict
from feyncalc_nn.regression.validity import at_sizes
from feyncalc_nn.regression.width.theories import theories_for
from feyncalc_nn.trials.schedule import Schedule

OF_REGRESSION = ("ridge", "label_noise", "time", "width")
OF_NETWORK = ("depth", "sigma_v2", "sigma_w2", "sigma_u2", "sigma_b2", "residual")
OF_PAIRWISE_KERNEL = ("gamma", "degree", "coef0")
PARAMETERS = OF_REGRESSION + OF_NETWORK + OF_PAIRWISE_KERNEL
OPTIMUM_RESOLUTION = 1e-3
"""How closely the optimum is located, as a share of the two steps of the grid around it."""
FLAT = 1e-10
"""Values whose relative spread is below this differ by rounding alone."""

Family = Callable[[Any], Regression]
"""From a value of the hyperparameter to its regression."""


def scan(
    task: Task,
    network: Kernel | Callable[[float], Kernel] = LINEAR_REGRESSION,
    *,
    parameter: str,
    values: Iterable[float],
    size: int,
    ridge: float = 0.8,
    observable: str = "mean",
    order: int = 1,
    trials: int = 0,
    seed: int = 0,
    jobs: int = 1,
    resummed: bool = True,
    mean_shift: bool = True,
    disorder: str = "all",
    memory: int = DEFAULT_MEMORY,
    tolerance: float | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    resume: PathLike | None = None,
    label_noise: float = 0.0,
    audit: bool = True,
    time: float = math.inf,
    width: int | None = None,
) -> Scan:
    """An observable against one hyperparameter, with the optimum from theory alone.

    The optimum brings the mean nearest to the test class's target, and makes any other observable
    smallest. It is that of the resummed theory or, without it, of the highest order, and it is
    refined between the grid's points. All values are simulated on the same training sets.

    Args:
        task: The data.
        network: A network, or a function that builds one from a value. With a function,
            ``parameter`` is only a name, so anything can be scanned, and a grid of integers is
            passed as integers and not refined.
        parameter: "ridge", "label_noise", "time" or "width"; a network's "depth", "sigma_v2",
            "sigma_w2", "sigma_u2", "sigma_b2" or "residual"; a pairwise kernel's "gamma", "degree"
            or "coef0".
        values: The grid. A time may be 0 or inf.
        size: The number of training points.
        trials: Simulated training sets; by default none.
        ridge, observable, order, resummed, mean_shift, disorder, memory: As in ``learning_curve``.
        seed, jobs, tolerance, scheduler, checkpoint, resume: As in ``learning_curve``.
        label_noise, audit, time, width: As in ``learning_curve``.

    Returns:
        Each theory at each value, the ``optimum``, and any simulation.

    >>> task, grid = fc.SyntheticTask(), [0.1, 1, 10]
    >>> fc.scan(task, parameter="ridge", values=grid, size=40, observable="loss").optimum.interior
    True
    """
    schedule = Schedule(trials, seed, jobs, tolerance, scheduler, checkpoint, resume)
    fixed = {"ridge": ridge, "label_noise": label_noise, "time": time, "width": width}
    family = _family(task, network, fixed, parameter)
    in_time = parameter == "time" and not callable(network)
    size = _checks.integer("size", size, minimum=1)
    whole = parameter in ("depth", "degree") or (parameter == "width" and not callable(network))
    grid = _grid(values, whole=whole, as_given=callable(network), times=in_time)
    regressions = list(map(family, grid))
    theories = theories_for(
        regressions, observable, order, disorder, mean_shift, resummed, schedule.seed, memory, audit
    )
    counts = task.counts(size)
    simulator = optional_simulator(regressions, [size], observable, schedule, memory)

    predicted = _predict(theories, regressions, size, in_time)
    if not simulator:
        theories.require_some_result(predicted.theory)
    optimum = _optimum(theories, task, family, np.array(grid), size, predicted, in_time)
    gain = _critical_gain(theories, network) if parameter == "sigma_w2" else None
    simulation = simulated(simulator, theories.remarks)
    where = partial(at_sizes, grid, name=parameter)
    verdict = theories.verdict(predicted, [size], simulation, where)
    valid = predicted.valid
    if optimum and verdict:
        theories.remarks.warn(*_doubt_optimum(optimum, verdict, np.array(grid), parameter))
    elif optimum and valid is not None and not valid[beside(np.array(grid), optimum.at)].all():
        theories.remarks.warn("The optimum is not trusted, as the series is not valid near it.")
    return Scan(
        settings={
            **_fixed(regressions, None if callable(network) else parameter),
            "size": size,
            "counts": counts,
            **theories.settings(),
            "trials": int(trials),
            "tolerance": schedule.tolerance,
            **predicted.settings,
        },
        parameter=parameter,
        values=np.array(grid),
        theory=predicted.theory,
        valid=predicted.valid,
        optimum=optimum,
        critical_gain=gain,
        simulation=simulation,
        trusted=verdict.trusted if verdict else None,
        audit=verdict.audit if verdict else None,
        notes=theories.remarks.publish(),
    )


def _family(task: Task, network: Any, fixed: dict[str, Any], parameter: str) -> Family:
    if callable(network):
        if not isinstance(parameter, str):
            raise InputError(f"parameter must be a name, not {parameter!r}")
        return lambda value: Regression(task, network(value), **fixed)
    if _checks.choice("parameter", parameter, PARAMETERS) in OF_REGRESSION:
        return lambda value: Regression(task, network, **fixed | {parameter: value})
    if not isinstance(network, Network | PairwiseKernel):
        raise InputError(f"network must be a Network to scan its {parameter}, not {network!r}")
    return lambda value: Regression(task, network.replace(**{parameter: value}), **fixed)


def _grid(values: Any, *, whole: bool, as_given: bool, times: bool) -> list[Any]:
    """Floats, or integers if they must be ``whole``, or if all are integers ``as_given``."""
    if isinstance(values, str) or not np.iterable(values):
        raise InputError(f"values must be a list of numbers, not {values!r}")
    values = at_most(MAX_CURVE_POINTS, "values", values)
    grid = [check_time(x) if times else _checks.real("each of values", x) for x in values]
    if whole or (as_given and all(isinstance(value, Integral) for value in values)):
        bounds = {"minimum": -_checks.MAX_SIZE, "maximum": _checks.MAX_SIZE}
        grid = [_checks.integer("each of values", value, **bounds) for value in values]
    if not grid:
        raise InputError("values must hold at least one number")
    return grid


def _fixed(regressions: list[Regression], parameter: str | None) -> dict[str, Any]:
    """The settings that the scan does not vary. Without a ``parameter``, each kernel is listed."""
    settings = regressions[0].settings()
    if parameter is None:
        settings["networks"] = [regression.kernel.settings() for regression in regressions]
    else:
        settings["network"] = {k: v for k, v in settings["network"].items() if k != parameter}
    return {key: value for key, value in settings.items() if key != (parameter or "network")}


def _predict(
    theories: Theories, regressions: list[Regression], size: int, in_time: bool
) -> TheoryValues:
    points, cavities = [], []
    if in_time and theories.resummed:
        cavities = theories.cavities(regressions[0], [size], [r.time for r in regressions])
    with progress("Scanning", len(regressions)) as advance:
        for regression, cavity in zip_longest(regressions, cavities):
            points.append(theories.predict(regression, [size], cavity))
            advance()
    flags = [point.valid for point in points if point.valid is not None]
    return TheoryValues(
        {key: np.concatenate([point.theory[key] for point in points]) for key in points[0].theory},
        np.concatenate(flags) if flags else None,
        points[0].settings,
        cavities=[cavity for point in points for cavity in point.cavities],
    )


def _optimum(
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
        options = {"xatol": OPTIMUM_RESOLUTION * (high - low)}
        minimize_scalar(objective, bounds=(low, high), method="bounded", options=options)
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


def _doubt_optimum(
    optimum: Optimum, verdict: Verdict, grid: Floats, parameter: str
) -> Iterator[str]:
    """The optimum is as good as the values on either side of it, and as any that beats them."""
    found, cost = verdict.evidence, _cost(verdict.standard.task, verdict.standard.observable)
    assert cost is not None
    near, best = beside(grid, optimum.at), np.argmin(cost(found.value))
    simulated = bool(np.isfinite(found.value[best]))
    if not verdict.trusted[near].all() or (simulated and not verdict.trusted[best]):
        instead = (
            f" The best simulated value is {found.value[best]:.3g} ± {found.error[best]:.2g}, "
            f"at {parameter} = {grid[best]:g}."
        )
        yield (
            "The optimum is not trusted, as the theory is not trusted near it."
            + instead * simulated
        )


def _critical_gain(theories: Theories, network: Any) -> float | None:
    if callable(network):
        return None
    try:
        return float(critical_gain(network))
    except InputError as error:
        theories.remarks.note(f"There is no critical gain: {error}.")
        return None
