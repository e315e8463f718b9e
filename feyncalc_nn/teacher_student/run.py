"""What the spectral and the committee curves share: optional trials, and notes that warn."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from feyncalc_nn import _checks
from feyncalc_nn.errors import InputError, ReliabilityWarning
from feyncalc_nn.trials.runner import Schedule

OBSERVABLE = "generalisation-error"
_NEED_TRIALS = ("tolerance", "scheduler", "checkpoint", "resume")


def optional_schedule(trials: int, seed: int, jobs: int, *more: Any) -> Schedule | None:
    """The checked schedule, or None for ``trials=0``, which skips the simulation.

    The arguments are those of ``Schedule``, in its order.
    """
    if _checks.integer("trials", trials):
        return Schedule(trials, seed, jobs, *more)
    Schedule(seed=seed, jobs=jobs)
    if given := [name for name, value in zip(_NEED_TRIALS, more, strict=True) if value is not None]:
        raise InputError(f"{given[0]} needs a simulation, but trials is 0")
    return None


def schedule_settings(schedule: Schedule | None) -> dict[str, Any]:
    """The part of a schedule that the numbers depend on."""
    if schedule is None:
        return {"trials": 0}
    return {"trials": schedule.trials, "seed": schedule.seed, "tolerance": schedule.tolerance}


@contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Keep the block's reliability warnings as notes, so that a saved curve still shows them."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ReliabilityWarning)
        yield
    for text, category in {str(found.message): found.category for found in caught}.items():
        if category is ReliabilityWarning:
            notes.append(text)
        warnings.warn(text, category, stacklevel=4)
