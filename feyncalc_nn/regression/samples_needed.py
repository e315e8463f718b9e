"""How many training points a given loss or classification error takes."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError, ReliabilityWarning
from feyncalc_nn.kernels.protocol import Kernel
from feyncalc_nn.regression.cavity.curve import cavity_curve, size_ranges
from feyncalc_nn.regression.cavity.limit import exact_limit
from feyncalc_nn.regression.cavity.report import CavityCurve
from feyncalc_nn.regression.cavity.subsamples import DEFAULT_MEMORY, check_memory
from feyncalc_nn.regression.definition import LINEAR_REGRESSION, Regression
from feyncalc_nn.regression.sample_size import SampleSize

_SCAN_RATIO = 1.5
_CONFIRMING_GROWTH = 2
"""The scan stops once the target has held while the size grew by this factor."""


def samples_needed(
    task: Task,
    network: Kernel = LINEAR_REGRESSION,
    *,
    ridge: float,
    target: float,
    observable: str = "loss",
    seed: int = 0,
    memory: int = DEFAULT_MEMORY,
) -> SampleSize:
    """The size from which the resummed loss or error stays at or below ``target``.

    Sizes are scanned upwards by factors of 1.5, and the last crossing is narrowed to one sample.
    The first crossing would mislead: one training point of the test class makes no errors. If the
    largest size that the task supports is not enough, the result holds the floor instead.

    Args:
        task: The data. The loss or error is that of its test class.
        network: Gives the kernel. By default linear regression.
        ridge: Added to the kernel's diagonal as it is. 0 means the least-squares limit.
        target: The loss or error to be reached.
        observable: "loss" or "error".
        seed: Picks the subsamples of a large pool, or the pools drawn from a mixture.
        memory: Bytes that the solver's matrices may take. It bounds the sizes on a pool.

    Returns:
        The size, or None if none is enough, with the loss or error there.

    >>> fc.samples_needed(fc.SyntheticTask(p=1), ridge=1, target=0.011).size  # 1/(D + 1)²
    9
    """
    regression = Regression(task, network, ridge)
    seed, memory = _checks.integer("seed", seed), check_memory(memory)
    observable = _checks.choice("observable for a target", observable, ("loss", "error"))
    highest = 1 if observable == "error" else math.inf
    target = _checks.real("target", target, positive=True, maximum=highest)
    stages = size_ranges(task, memory)
    if not stages:
        raise InputError("the pool is too small for a training point and a test point")
    curve = partial(cavity_curve, regression, observable, seed=seed, memory=memory)

    search = _Search(curve, target)
    search.scan(stages)
    search.narrow()
    size = search.crossing()
    reported = size or search.largest()
    # One more evaluation gives the notes that concern the answer, and no others.
    answer = curve(sizes=[reported])
    doubts = [*answer.warnings, *search.doubts()]
    for text in doubts:
        warnings.warn(text, ReliabilityWarning, stacklevel=2)
    return SampleSize(
        observable=observable,
        target=target,
        size=size,
        value=search.values[reported],
        largest=search.largest(),
        limit=exact_limit(regression, observable),
        notes=tuple(dict.fromkeys([*answer.notes, *doubts])),
        settings=regression.settings() | {"resummed": answer.settings},
    )


class _Search:
    """The values found so far. Sizes go in batches, because each batch builds the kernel anew."""

    def __init__(self, curve: Callable[..., CavityCurve], target: float) -> None:
        self.curve, self.target = curve, target
        self.values: dict[int, float] = {}
        self.causes: tuple[str, ...] = ()

    def evaluate(self, sizes: Iterable[int]) -> None:
        if new := sorted(set(sizes) - self.values.keys()):
            result = self.curve(sizes=new)
            self.values |= zip(new, result.value.tolist(), strict=True)
            self.causes += result.warnings

    def largest(self) -> int:
        """The largest size that has a value."""
        answered = [n for n, value in self.values.items() if not math.isnan(value)]
        if not answered:
            raise InputError(f"no size could be evaluated. {self.causes[0]}")
        return max(answered)

    def last_failure(self) -> int:
        """The largest size that misses the target; 0 if none does. A gap counts as a miss."""
        end = self.largest()
        met = {n: value <= self.target for n, value in self.values.items() if n <= end}
        return max((n for n in met if not met[n]), default=0)

    def crossing(self) -> int | None:
        """The size from which every value meets the target."""
        low, end = self.last_failure(), self.largest()
        return min((n for n in self.values if low < n <= end), default=None)

    def doubts(self) -> Iterator[str]:
        """Where a size without a value bears on the answer."""
        low = self.last_failure()
        if gaps := sorted(n for n, value in self.values.items() if n >= low and math.isnan(value)):
            yield f"The answer is uncertain: the theory has no value at D = {gaps[0]}."

    def scan(self, stages: list[int]) -> None:
        """Go up to the end of each stage in turn, until the target holds."""
        for start, end in pairwise([1, *stages]):
            steps = math.ceil(math.log(end / start, _SCAN_RATIO))
            self.evaluate([*(round(n) for n in np.geomspace(start, end, steps + 1)[:-1]), end])
            if (size := self.crossing()) and _CONFIRMING_GROWTH * size <= end:
                return

    def narrow(self) -> None:
        """Close in on the crossing, around its linear interpolation."""
        end = self.largest()
        while high := self.crossing():
            low = self.last_failure()
            # The class counts take turns to grow, so the next size may miss the target again.
            sizes = {min(high + 1, end)}
            if high - low > 1:
                share = (self.values[low] - self.target) / (self.values[low] - self.values[high])
                guess = low + math.ceil((0.5 if math.isnan(share) else share) * (high - low))
                margin = max((high - low) // 8, 2)
                # The midpoint halves the bracket however poor the guess is.
                tried = (guess - margin, guess - 1, guess, guess + 1, (low + high) // 2)
                sizes = {n for n in tried if low < n < high}
            if sizes <= self.values.keys():
                return
            self.evaluate(sizes)
