"""The perturbation series as numbers: the same diagrams and reducer, on a kernel's moments.

No closed form is expanded, so many classes stay cheap. The coefficients are balls, whose precision
is raised until every digit of a float is right; sizes of 10¹² and tiny ridges lose nothing.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray

from feyncalc_nn import _checks
from feyncalc_nn.engine.blocks.expansion import DeltaExpansion
from feyncalc_nn.engine.blocks.patterns import Pattern, classed_partitions, symmetry_of
from feyncalc_nn.engine.blocks.series import Series
from feyncalc_nn.engine.fields.tensors import Cumulant, Index, Tensor
from feyncalc_nn.engine.formulas.balls import ball, refine
from feyncalc_nn.engine.series.diagram_sum import DISORDERS, DiagramSum
from feyncalc_nn.engine.series.routes import prepared
from feyncalc_nn.errors import InputError
from feyncalc_nn.regression.moments.base import KernelMoments
from feyncalc_nn.regression.series.derive import model_of
from feyncalc_nn.regression.series.kernel_blocks import is_connected, pairs_of
from feyncalc_nn.regression.series.msrdj import KERNEL, OBSERVABLES, TARGETS

Floats = NDArray[np.float64]

MAX_NUMERIC_ORDER = 6

_ROUNDING = 1e-13
"""An eigenvalue below this share of the largest may be a zero that was rounded."""


def series_terms(
    moments: KernelMoments,
    *,
    targets: Sequence[float],
    test_index: int,
    counts: Sequence[Sequence[float]],
    ridge: float,
    observable: str = "mean",
    order: int = 1,
    disorder: str = "all",
) -> Floats:
    """Row n is the term of order n, at each set of class counts.

    Moments that are themselves series in 1/N_dim are expanded along with the diagrams.
    """
    _checks.choice("observable", observable, OBSERVABLES)
    order = _checks.integer("order", order, maximum=min(moments.order, MAX_NUMERIC_ORDER))
    _checks.choice("disorder", disorder, DISORDERS)
    sizes = [list(column) for column in zip(*counts, strict=True)]
    classes = list(range(moments.n_classes))
    if order > 1 and _mirrored(moments, targets, order):
        sizes, classes = [[sum(row) for row in counts]], [test_index]
    series = _series(observable, order, disorder)

    def compute() -> list[Any]:
        # One size is held without an array, which would triple the time of each operation.
        balls = [np.array([ball(count) for count in column], dtype=object) for column in sizes]
        balls = [column[0] for column in balls] if len(counts) == 1 else balls
        numbers = _Numbers(balls, moments, classes, targets, test_index, ridge, order)
        advice = "Ask for a lower order or fewer classes."
        sums = prepared(series, numbers, symbolic=False, advice=advice)
        totals = np.full((order + 1, len(counts)), ball(0), dtype=object)
        for n, value in enumerate(sums.evaluate(lambda value: value)):
            parts = value.terms[: order + 1 - n] if isinstance(value, Series) else [value]
            for k, part in enumerate(parts):
                totals[n + k] += part
        return list(totals.ravel())

    values = refine(compute, 53)
    terms = np.array([math.nan if value is None else float(value) for value in values])
    if not np.isfinite(terms).all():
        raise InputError(
            "the mean kernel is singular, so the series does not exist; use a positive ridge"
        )
    return terms.reshape(order + 1, len(counts))


def series_limits(
    moments: KernelMoments,
    *,
    targets: Sequence[float],
    test_index: int,
    fractions: Sequence[float],
    ridge: float,
    observable: str = "mean",
    order: int = 1,
    disorder: str = "all",
) -> Floats:
    """Each term at D → ∞: ±inf where it diverges, and NaN where the moments cannot tell.

    The moments are rounded, and a class-by-class matrix of means that should be singular would
    have another limit once it is not. So the limit is extrapolated from sizes that are huge, but
    short of those at which rounding would show.
    """
    every = range(moments.n_classes)
    means = np.array(
        [[float(moments.cumulant(((0, 1),), (c, k))[0]) for k in every] for c in every]
    )
    roots = np.sqrt(np.array(fractions, dtype=float))
    weighted = (roots[:, None] * means * roots)[np.ix_(roots > 0, roots > 0)]
    strengths = abs(np.linalg.eigvalsh(weighted))
    # The weakest direction is the last to be learnt. Beside a rounded zero, it cannot be awaited.
    resolved = strengths.min() > _ROUNDING * strengths.max()
    signal = float(strengths.min() if resolved else strengths.max())
    spread = ridge + max(moments.cumulant(((0, 0),), (c,))[0] for c in every)
    if signal == 0 or spread / signal > 1e290:
        raise InputError("the mean overlap b vanishes, and the limit of the series divides by it")
    scale = float(spread / signal)
    counts = [[share * scale * 10.0**power for share in fractions] for power in (7, 8, 9)]
    near, middle, far = series_terms(
        moments,
        targets=targets,
        test_index=test_index,
        counts=counts,
        ridge=ridge,
        observable=observable,
        order=order,
        disorder=disorder,
    ).T
    first, second = abs(middle - near), abs(far - middle)
    settles = (second <= 1e-9 * abs(far)) | (8 * second <= first)
    # What is left falls as 1/D, so by a further ninth of the last step.
    limits = np.where(settles, far + (far - middle) / 9, np.nan)
    limits[abs(limits) < second] = 0.0
    return np.where(~settles & (second > 8 * first), np.copysign(np.inf, far - middle), limits)


@cache
def _series(observable: str, order: int, disorder: str) -> DiagramSum:
    return DiagramSum(model_of(observable), observable, order, disorder)


class _Numbers(DeltaExpansion):
    """Entries as balls, or as series of them through ``order`` where the moments are series.

    The reducer's class c is class ``classes[c]`` of the task.
    """

    def __init__(
        self,
        sizes: Sequence[Any],
        moments: KernelMoments,
        classes: Sequence[int],
        targets: Sequence[float],
        test_index: int,
        ridge: float,
        order: int,
    ) -> None:
        super().__init__(sizes)
        self.moments, self.classes, self.targets = moments, classes, targets
        self.expanded = moments.settings()["method"] == "expanded"
        self.test_index, self.ridge, self.order = test_index, ridge, order

    def entry(self, tensor: Tensor, pattern: Pattern) -> Any:
        classes = tuple(self.classes[c] for c in pattern.classes)
        if tensor == TARGETS:
            return ball(self.targets[classes[0]])
        if not is_connected(pattern):
            return None
        pairs = pairs_of(pattern)
        # A diagram's order already counts k − 1 for a k-th cumulant.
        parts = self.moments.cumulant(pairs, classes)[len(pairs) - 1 : self.order + 1]
        if len(pairs) > 1 and not any(parts):
            return None
        balls = [ball(part) for part in parts]
        value = Series(balls, len(pairs) - 1) if self.expanded else balls[0]
        return value + ball(self.ridge) if pattern.points == (0, 0) else value

    def independent(self, cumulant: Cumulant) -> bool:
        return True

    def fluctuates(self, cumulant: Cumulant, pattern: Pattern) -> bool:
        """A diagonal entry without a variance or covariances is a constant."""
        if len(pattern.classes) > 1:
            return True
        (own,) = pattern.classes
        shared = [Pattern((0, 0, 0, 1), (own, c)) for c in range(len(self.classes))]
        tests = [Pattern((0, 0, 0, 0), (own,)), *shared]
        return any(self.entry(KERNEL.cumulant(2), test) is not None for test in tests)

    def number(self, value: sympy.Expr) -> Any:
        return ball(value.p) / value.q

    def class_of(self, index: Index) -> int:
        return self.classes.index(self.test_index)


def _mirrored(moments: KernelMoments, targets: Sequence[float], order: int) -> bool:
    """Whether two classes differ only by a sign for each index, so that one can stand for both."""
    if moments.n_classes != 2 or targets[0] != -targets[1]:
        return False
    # Beyond the fifth cumulant no series is within the limits, and even listing them is slow.
    for k in range(1, min(order, 4) + 2):
        symmetry = symmetry_of(KERNEL.cumulant(k).symmetries)
        for shape in filter(
            is_connected, set(map(symmetry.canonical, classed_partitions(2 * k, 1)))
        ):
            plain = moments.cumulant(pairs_of(shape), shape.classes)
            for classes in np.ndindex((2,) * len(shape.classes)):
                sign = (-1) ** sum(classes[point] for point in shape.points)
                parts = zip(plain, moments.cumulant(pairs_of(shape), classes), strict=True)
                if not all(math.isclose(sign * x, y, rel_tol=1e-12) for x, y in parts):
                    return False
    return True
