"""What a finite width adds to a learning curve, and by how much its first order may be off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn._arrays import Floats
from feyncalc_nn.data.mixture import GaussianMixture
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.task import Task
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.regression.width.first_order import width_coefficients
from feyncalc_nn.regression.width.renormalised import ScaleTable
from feyncalc_nn.regression.width.vertex import (
    WidthMoments,
    rescaling_like,
    rounding_of,
    width_moments,
)

CURVE_POINTS, CHECK_POINTS = 1200, 300
"""The least points on which the cavity theory finds a shift, to report it or to check another."""


@dataclass
class Shifts:
    """For regressions on one task. What a scan of the width can reuse is kept."""

    observable: str
    seed: int

    def __post_init__(self) -> None:
        self._last_table: tuple[object, ScaleTable] | None = None
        self._terms: dict[object, Floats] = {}
        self._moments: Callable[..., WidthMoments] = lru_cache(maxsize=2)(width_moments)

    def term(self, regression: Regression, sizes: Sequence[int]) -> Floats:
        """The term of order 1/n, on the mean blocks."""
        if (key := (regression, *sizes)) not in self._terms:
            moments = self._moments(regression.task, regression.kernel)
            self._terms[key] = self._first_order(regression, moments, sizes)
        return self._terms[key]

    def rounding(self, regression: Regression, sizes: Sequence[int]) -> Floats:
        """By about how much the last digits of V move the term. A tiny ridge magnifies them."""
        moments = self._moments(regression.task, regression.kernel)
        return abs(self._first_order(regression, rounding_of(moments), sizes))

    def renormalised(
        self, regression: Regression, sizes: Sequence[int]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The shift of a linear network at any width, and where it is in doubt."""
        network = regression.perceptron
        table = self._table(regression, sizes, CURVE_POINTS)
        found = [table.shift(self.observable, size, network.width, network.depth) for size in sizes]
        shifts, doubted = map(np.array, zip(*found, strict=True))
        return shifts, doubted

    def error(self, regression: Regression, sizes: Sequence[int]) -> Floats:
        """An estimate of the terms in 1/n² and 1/(n N_dim), which the first order lacks.

        They are known for a kernel that only changes its scale. So this is the error of the first
        order for such a kernel, with the same mean, and at least the same relative scatter.
        """
        network = regression.perceptron
        table = self._table(regression, sizes, CHECK_POINTS)
        moments = self._moments(table.regression.task, regression.kernel)
        stand_in, excess = rescaling_like(moments, network.depth)
        width = max(1, int(network.width / max(excess, 1)))
        first = self._first_order(replace(regression, width=width), stand_in, sizes)
        exact = [table.shift(self.observable, size, width, network.depth) for size in sizes]
        return abs(np.array([shift for shift, _ in exact]) - first)

    def _first_order(
        self, regression: Regression, moments: WidthMoments, sizes: Sequence[int]
    ) -> Floats:
        assert regression.width
        return width_coefficients(regression, moments, self.observable, sizes) / regression.width

    def _table(self, regression: Regression, sizes: Sequence[int], points: int) -> ScaleTable:
        key = regression.kernel, regression.ridge, max(sizes), points
        if self._last_table is None or self._last_table[0] != key:
            task = _smaller(regression.task, max(sizes), points, self.seed)
            infinite = replace(regression, task=task, width=None)
            self._last_table = key, ScaleTable(infinite, self.seed)
        return self._last_table[1]


def _smaller(task: Task, size: int, points: int, seed: int) -> Task:
    """A table takes dozens of solutions, so it is made on one pool of moderate size."""
    wanted = [max(points // len(task.classes), 2 * count) for count in task.counts(size)]
    if isinstance(task, Pool):
        return task.subsample(list(map(min, wanted, map(len, task.members))), seed)
    return task.draw_pool(wanted, seed) if isinstance(task, GaussianMixture) else task
