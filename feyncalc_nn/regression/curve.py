"""A learning curve: the theories beside a direct simulation."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn._files import PathLike
from feyncalc_nn.curves.curve import Curve
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.network import Network, check_network
from feyncalc_nn.regression.cavity.subsamples import DEFAULT_MEMORY
from feyncalc_nn.regression.curve_theory import Theories, check_switch
from feyncalc_nn.regression.curve_trials import Trials
from feyncalc_nn.regression.validity import validity_warning

LINEAR_REGRESSION: Network = Network()
MAX_POINTS = 10_000
"""The most sizes of a curve, or values of a scan."""


def learning_curve(
    task: Task,
    network: Network = LINEAR_REGRESSION,
    *,
    ridge: float = 0.8,
    sizes: int | Iterable[int],
    observable: str = "mean",
    order: int = 1,
    trials: int = 200,
    seed: int = 0,
    jobs: int = 1,
    resummed: bool = True,
    pool_error: bool = True,
    mean_shift: bool = True,
    disorder: str = "all",
    memory: int = DEFAULT_MEMORY,
    tolerance: float | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
    resume: PathLike | None = None,
) -> Curve:
    """An observable of the prediction y* = K_*α (K⁻¹)_αβ y_β against the number of training points.

    The average runs over training sets with fixed class counts, and over test points of the task's
    test class. The series is that of Lindner et al. (arXiv:2307.16695), section III, at any order.

    Args:
        task: The data, with targets, class fractions and the test class.
        network: Gives the kernel K; by default, that of linear regression.
        ridge: σ²_reg, added to the diagonal of K as it is.
        sizes: The numbers of training points, of all classes together.
        observable: "mean", "variance", "training-variance", "test-variance",
            "posterior-variance", "loss", or "error", which has no series.
        order: The highest order of the series in the variability of the data.
        trials: Simulated training sets; 0 skips the simulation.
        seed: Fixes the trials, and any pool that the resummation draws.
        jobs: Worker processes for the trials; -1 is every core.
        resummed: Whether to add the self-consistent theory. ``valid`` needs it.
        pool_error: Whether to find, on a pool, how much its finite size leaves open. That
            evaluates the series once more for each group of a jackknife.
        mean_shift: False takes the mean of a non-linear kernel to be the kernel of the mean
            overlap, as the paper's (55) does.
        disorder: "gaussian" keeps only the kernel's second cumulant, as the paper's (35) does.
        memory: The budget in bytes for the matrices of the resummation and of the simulation.
        tolerance: Go on past ``trials`` until every standard error is at most this.
        scheduler: The address of a Dask cluster for the trials.
        checkpoint: A file that keeps the finished trials.
        resume: Such a file, to continue from.

    Warns:
        ReliabilityWarning: Where the series cannot be trusted, or a theory has no answer.
    """
    theories = Theories(
        task,
        observable=observable,
        order=order,
        disorder=disorder,
        mean_shift=mean_shift,
        resummed=resummed,
        seed=seed,
        memory=memory,
    )
    check_network(network)
    check_switch("pool_error", pool_error)
    ridge = _checks.real("ridge", ridge, minimum=0)
    points = _checks.sizes(at_most_max_points("sizes", sizes))
    counts = [task.counts(size) for size in points]
    simulation = Trials(
        theories,
        [network],
        [ridge],
        points,
        trials=trials,
        jobs=jobs,
        tolerance=tolerance,
        scheduler=scheduler,
        checkpoint=checkpoint,
        resume=resume,
    )

    prediction = theories.predict(network, ridge, points)
    if not simulation.count:
        theories.refuse_if_silent(prediction.theory)
    doubted = theories.doubted(prediction, points)
    if doubt := validity_warning(points, [size not in doubted for size in points], theories.order):
        theories.remarks.warn(doubt)
    errors = theories.pool_error(network, ridge, points) if pool_error else {}
    return Curve(
        settings={
            "task": task.settings(),
            "network": network.settings(),
            "ridge": ridge,
            **theories.settings(),
            **simulation.settings(),
            **prediction.settings,
        },
        sizes=np.array(points),
        theory=prediction.theory,
        valid=prediction.valid,
        limits=theories.limits(network, ridge, prediction),
        extras={"counts": counts},
        pool_error=errors | prediction.pool_error,
        # Last of the work, so that Ctrl-C in the trials returns at once.
        simulation=simulation.run(),
        notes=theories.remarks.publish(),
    )


def at_most_max_points(name: str, values: Any) -> Any:
    """The items of an iterable, read no further than the limit. Anything else passes as it is."""
    if isinstance(values, str) or not np.iterable(values):
        return values
    listed = list(islice(values, MAX_POINTS + 1))
    if len(listed) > MAX_POINTS:
        raise InputError(f"{name} must hold at most {MAX_POINTS:,} numbers")
    return listed
