"""The best time to stop, between the times of a scan."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from feyncalc_nn._arrays import Floats

_NO_GAIN = 1e-4
"""A gain of less than this share over the last time is within the error of the contour rule."""
_OPEN_END = 100
"""How far from the nearest other time the search goes towards 0 or inf."""
_PER_DECADE, _INTERPOLATED = 8, 4001


def best_time(
    grid: Floats,
    values: Floats,
    evaluate: Callable[[list[float]], list[float]],
    cost: Callable[[Any], Any],
) -> tuple[float, float]:
    """The time of least cost around the best of an ascending grid, and the value there.

    Many times cost hardly more than one, so all are evaluated at once, and interpolated in log t.
    """
    costs = cost(values)
    best = int(np.argmin(costs))
    around = grid[max(best - 1, 0) : best + 2]
    found = [(grid[best], values[best])]
    if len(inner := around[(around > 0) & (around < np.inf)]):
        low = around[0] or inner[0] / _OPEN_END
        high = around[-1] if around[-1] < np.inf else inner[-1] * _OPEN_END
        times = np.geomspace(low, high, max(round(_PER_DECADE * np.log10(high / low)), 7))
        sampled = np.array(evaluate(times.tolist()))
        if (known := np.isfinite(sampled)).sum() > 1:
            times, sampled = times[known], sampled[known]
            fine = np.geomspace(times[0], times[-1], _INTERPOLATED)
            # Rounding must not take a loss or an error out of its range.
            smooth = CubicSpline(np.log(times), sampled)(np.log(fine))
            smooth = smooth.clip(0 if sampled.min() >= 0 else None, np.inf)
            if 0 < (least := int(np.argmin(cost(smooth)))) < len(fine) - 1:
                found.append((fine[least], smooth[least]))
    time, value = min(found, key=lambda pair: cost(pair[1]))
    if costs[-1] <= cost(value) + _NO_GAIN * abs(value):
        time, value = grid[-1], values[-1]
    return float(time), float(value)
