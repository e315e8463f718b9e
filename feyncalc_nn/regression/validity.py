"""Where a truncated series can be trusted: where it agrees with the self-consistent theory.

The size of the last correction is no guide, because a series can fail while its terms are small.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feyncalc_nn import _checks
from feyncalc_nn._arrays import Floats
from feyncalc_nn.data.synthetic import SyntheticTask
from feyncalc_nn.data.task import Task
from feyncalc_nn.regression.cavity.curve import OBSERVABLES, Resummed

GAP = 0.007
"""The gap allowed in the mean, in units of the targets' scale. It is meant to catch every error
above 0.01, and so leaves 0.003 for the error of the self-consistent theory."""
RELATIVE_GAP = 0.1
"""The gap allowed in a variance or a loss, as a share of its value."""
SMALL_SIZE_GAP = 0.02
"""The gap allowed on the synthetic task at D ≤ 2, where the self-consistent mean is itself off by
up to 0.013 and the series is the better of the two."""
_ROUNDING = 1e-12


def target_scale(task: Task) -> float:
    """Half the range of the targets, which is 1 for ±1; their size if they are all equal."""
    return (max(task.targets) - min(task.targets)) / 2 or abs(task.targets[0])


def allowed_gap(resummed: Resummed, *, observable: str, task: Task) -> Floats:
    """By how much a trusted series may differ from the self-consistent value, at each size."""
    _checks.choice("observable", observable, OBSERVABLES)
    scale, value = target_scale(task), resummed.value
    if observable == "mean":
        few = (resummed.sizes <= 2) & isinstance(task, SyntheticTask)
        return np.where(few, SMALL_SIZE_GAP, GAP) * scale
    if observable == "error":
        return np.full(len(value), GAP)
    if observable == "posterior-variance":  # It does not depend on the targets.
        return GAP * value
    relative = RELATIVE_GAP * value + _ROUNDING * scale**2
    # At a residual of one unit, a gap in the mean shows twice in the loss.
    return np.minimum(relative, 2 * GAP * scale**2) if observable == "loss" else relative


def trusted(
    series: ArrayLike, resummed: Resummed, *, observable: str, task: Task
) -> NDArray[np.bool_]:
    """Whether the series, summed through any order, can be trusted at each size.

    It cannot where either theory has no value.
    """
    gap = np.abs(np.asarray(series, dtype=float) - resummed.value)
    return gap <= allowed_gap(resummed, observable=observable, task=task)


def validity_warning(sizes: Sequence[int], valid: ArrayLike, order: int) -> str | None:
    """One sentence on where the series fails and what to use instead; None if it never does."""
    flags = dict(zip(map(int, sizes), np.asarray(valid, dtype=bool), strict=True))
    ascending = sorted(flags)
    failing = [size for size in ascending if not flags[size]]
    if not failing:
        return None
    if len(failing) > 1 and failing == ascending[-len(failing) :]:
        where = f"from D = {failing[0]} on"
    else:
        where = "at D = " + ", ".join(map(str, failing))
    return (
        f"The series through order {order} is not reliable {where}: the self-consistent theory "
        "does not confirm it. Use the resummed curve or the simulation there."
    )
