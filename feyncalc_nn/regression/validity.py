"""Where a truncated series can be trusted: where it agrees with the cavity theory.

The size of the last correction is no guide, because a series can fail while its terms are small.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feyncalc_nn._arrays import Floats
from feyncalc_nn.data.pool import target_scale
from feyncalc_nn.data.task import Task
from feyncalc_nn.regression.cavity.report import CavityCurve

GAP = 0.007
"""The gap allowed in the mean, in units of the targets' scale. It is meant to catch every error
above 0.01, and so leaves 0.003 for the error of the cavity theory."""
RELATIVE_GAP = 0.1
"""The gap allowed in a variance or a loss, as a share of its value."""
SMALL_SIZE_GAP = 0.02
"""The gap allowed on the synthetic task at D ≤ 2, where the cavity mean is itself off by
up to 0.013 and the series is the better of the two."""
_ROUNDING = 1e-12


def allowed_gap(cavity: CavityCurve, *, observable: str, task: Task) -> Floats:
    """By how much a trusted series may differ from the cavity value, at each size."""
    scale, value = target_scale(task), cavity.value
    if observable == "mean":
        few = (cavity.sizes <= 2) & (cavity.settings["method"] == "pool-free")
        return np.where(few, SMALL_SIZE_GAP, GAP) * scale
    if observable == "posterior-variance":  # It does not depend on the targets.
        return GAP * value
    relative = RELATIVE_GAP * value + _ROUNDING * scale**2
    # At a residual of one unit, a gap in the mean shows twice in the loss.
    return np.minimum(relative, 2 * GAP * scale**2) if observable == "loss" else relative


def is_valid(
    series: ArrayLike, cavity: CavityCurve, *, observable: str, task: Task
) -> NDArray[np.bool_]:
    """Whether the series, through any order, holds at each size. Both theories need a value."""
    gap = np.abs(np.asarray(series, dtype=float) - cavity.value)
    return gap <= allowed_gap(cavity, observable=observable, task=task)


def validity_warnings(
    order: int, invalid: NDArray[np.bool_], trusted: NDArray[np.bool_], where: Callable[..., str]
) -> Iterator[str]:
    """Where the series fails, and what to use instead. ``where`` names some of the points."""
    start = f"The series through order {order} is not reliable"
    if (refuted := invalid & trusted).any():
        yield (
            f"{start} {where(refuted)}: the self-consistent theory does not confirm it. "
            "Use the resummed curve or the simulation there."
        )
    if (unconfirmed := invalid & ~trusted).any():
        yield f"{start} {where(unconfirmed)}: no trusted theory confirms it. Simulate there."


def at_sizes(sizes: Sequence[float], chosen: NDArray[np.bool_], name: str = "D") -> str:
    """Where on a curve the ``chosen`` points are, or on a scan over the parameter ``name``."""
    ascending, picked = sorted(set(sizes)), sorted(set(np.array(sizes)[chosen].tolist()))
    texts = [f"{x:g}" if isinstance(x, float) else str(x) for x in picked]
    if len(picked) > 1 and picked == ascending[-len(picked) :]:
        return f"from {name} = {texts[0]} on"
    return f"at {name} = " + ", ".join(texts)
