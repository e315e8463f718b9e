"""What the spectral and the committee curves share: their settings, and notes that warn."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from feyncalc_nn.errors import ReliabilityWarning
from feyncalc_nn.trials.schedule import Schedule

OBSERVABLE = "generalisation-error"


def schedule_settings(schedule: Schedule) -> dict[str, Any]:
    """The part of a schedule that the numbers depend on."""
    if not schedule.trials:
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
