"""Hints that a pool's inputs want scaling. A kernel sees little but their largest parts."""

import numpy as np

from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.task import Task, data_settings

_UNEVEN_FEATURES, _UNEVEN_ROWS = 20, 10


def feature_hints(task: Task) -> list[str]:
    """A sentence if the features seem to be in different units, and otherwise none."""
    if not isinstance(task, Pool) or task.inputs is None or _method(task) == "standardise":
        return []
    # Ranges, not variances: a pixel that is rarely lit has the units of every other pixel.
    ranges = np.ptp(task.inputs, axis=0)
    if not ranges.any():
        return []
    narrow, wide = np.quantile(ranges[ranges > 0], [0.25, 1], method="lower")
    if wide <= _UNEVEN_FEATURES * narrow:
        return []
    return [
        f"The features differ in scale: the widest spans {wide:.3g}, and a quarter of them at most "
        f"{narrow:.3g}. The kernel hardly sees those; --preprocess standardise weighs all alike."
    ]


def row_hints(task: Task) -> list[str]:
    """A sentence if a few rows dwarf the others, and otherwise none."""
    if not isinstance(task, Pool) or task.inputs is None or _method(task) != "none":
        return []
    if task.norms.max() <= _UNEVEN_ROWS * np.median(task.norms):
        return []
    return [
        "A few rows are far larger than the rest: try --preprocess standardise, or take "
        "logarithms of features with heavy tails."
    ]


def _method(pool: Pool) -> str:
    return str(data_settings(pool)["preprocess"])
