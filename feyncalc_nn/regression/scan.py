"""An observable against one hyperparameter, and the best value of that hyperparameter."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from numbers import Integral
from typing import Any

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn._files import PathLike
from feyncalc_nn._progress import progress
from feyncalc_nn.curves.scan import Scan, beside
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.criticality import critical_gain
from feyncalc_nn.kernels.network import Network
from feyncalc_nn.kernels.pairwise import PairwiseKernel
from feyncalc_nn.kernels.protocol import Kernel
from feyncalc_nn.regression.cavity.subsamples import DEFAULT_MEMORY
from feyncalc_nn.regression.curve import MAX_CURVE_POINTS, optional_simulator, simulated
from feyncalc_nn.regression.curve_theory import Theories, TheoryValues
from feyncalc_nn.regression.definition import LINEAR_REGRESSION, Regression, at_most, check_time
from feyncalc_nn.regression.optimum import Family, doubt_at, doubt_near, find_optimum
from feyncalc_nn.regression.validity import at_sizes
from feyncalc_nn.regression.width.theories import theories_for
from feyncalc_nn.trials.schedule import Schedule

OF_REGRESSION = ("ridge", "label_noise", "time", "width")
OF_NETWORK = ("depth", "sigma_v2", "sigma_w2", "sigma_u2", "sigma_b2", "residual")
OF_PAIRWISE_KERNEL = ("gamma", "degree", "coef0")
PARAMETERS = OF_REGRESSION + OF_NETWORK + OF_PAIRWISE_KERNEL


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
    refined between the grid's points, where on a pool or a mixture it gets an audit of its own.
    All values are simulated on the same training sets.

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
    optimum = find_optimum(theories, task, family, np.array(grid), size, predicted, in_time)
    gain = _critical_gain(theories, network) if parameter == "sigma_w2" else None
    simulation = simulated(simulator, theories.remarks)
    where = partial(at_sizes, grid, name=parameter)
    verdict = theories.verdict(predicted, [size], simulation, where)
    valid = predicted.valid
    if optimum and verdict:
        doubt = doubt_near(optimum, verdict, np.array(grid), parameter)
        if not doubt and optimum.at not in grid:
            doubt = doubt_at(optimum, theories, family(optimum.at), size, simulation)
        theories.remarks.warn(*filter(None, [doubt]))
        optimum = replace(optimum, trusted=not doubt)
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


def _critical_gain(theories: Theories, network: Any) -> float | None:
    if callable(network):
        return None
    try:
        return float(critical_gain(network))
    except InputError as error:
        theories.remarks.note(f"There is no critical gain: {error}.")
        return None
