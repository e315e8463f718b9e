"""Self-consistent learning curves, which hold where the series in the data variability fails.

The equations are a cavity approximation. They are checked against simulation, and not proved.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn import _checks
from feyncalc_nn._progress import progress
from feyncalc_nn.data.arrays import Floats
from feyncalc_nn.data.generative import GenerativeTask
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.synthetic import SyntheticTask
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError
from feyncalc_nn.networks.network import Network, check_network
from feyncalc_nn.theory import resummed_subsamples as sampling
from feyncalc_nn.theory.resummed_cavity import NoSolution
from feyncalc_nn.theory.resummed_medium import Medium
from feyncalc_nn.theory.resummed_pool import PoolMedium
from feyncalc_nn.theory.resummed_subsamples import DEFAULT_MEMORY, Plan
from feyncalc_nn.theory.resummed_synthetic import SyntheticMedium

OBSERVABLES = (
    "mean",
    "variance",
    "training-variance",
    "test-variance",
    "posterior-variance",
    "loss",
    "error",
)
LARGEST_SEARCH = 10**9
"""How far a search goes on the synthetic task, which has no largest size of its own."""
_CHEAP_STAGES = (150, 600)
AT_PEAK = 0.5
NEAR_PEAK = 10.5
"""Distances to the interpolation peak, in samples. At a distance n the variance is off by ~1/n."""


@dataclass(frozen=True, eq=False)
class Resummed:
    """A self-consistent curve.

    Attributes:
        sizes: The numbers of training points.
        value: The observable. It is NaN where there is no answer, and ``warnings`` says why.
        pool_error: The standard error due to drawing pools, or to using part of a pool.
        notes: What a reader must know before quoting the numbers, the warnings included.
        warnings: The notes that a caller should raise as a ``ReliabilityWarning``.
        settings: How the curve was computed, as JSON.
    """

    sizes: NDArray[np.int64]
    value: Floats
    pool_error: Floats
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def converged(self) -> NDArray[np.bool_]:
        """Where there is an answer."""
        return np.isfinite(self.value)


@dataclass
class _Point:
    """What the subsamples have given at one size."""

    counts: tuple[int, ...]
    values: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)
    refusal: str | None = None
    near_peak: bool = False
    ridgeless: bool = False

    def add(self, medium: Medium, observable: str) -> None:
        distance = medium.distance_to_peak(self.counts)
        if distance < AT_PEAK:
            raise NoSolution("that is the interpolation peak, where the variance diverges")
        cavity = medium.solve(self.counts)
        value = medium.observe(cavity, observable)
        if not np.isfinite(value):
            raise NoSolution("the value overflows; rescale the targets")
        self.values.append(value)
        self.means.append(medium.mean(cavity))
        self.near_peak |= distance < NEAR_PEAK
        self.ridgeless |= medium.is_ridgeless

    def value(self, observable: str) -> float:
        if self.refusal:
            return np.nan
        between = np.var(self.means) if observable in ("variance", "test-variance") else 0
        return float(np.mean(self.values) + between)


def supports(observable: str) -> bool:
    """Whether there is a self-consistent form of the observable."""
    return observable in OBSERVABLES


def check_task(task: Any) -> Pool | GenerativeTask:
    """The task, which must be one that the theory can sample."""
    if not isinstance(task, Pool | GenerativeTask):
        kind = type(task).__name__
        raise InputError(f"task must be a SyntheticTask, a GaussianMixture or a Pool, not a {kind}")
    return task


def check_memory(memory: Any) -> int:
    """The memory budget in bytes."""
    return _checks.integer("memory (in bytes)", memory, minimum=sampling.SMALLEST_MEMORY)


def size_ranges(task: Pool | GenerativeTask, memory: int) -> list[int]:
    """Stages for a search over sizes, from cheap to costly. The last ends at the largest size."""
    if isinstance(task, SyntheticTask):
        return [LARGEST_SEARCH]
    ends = sampling.largest_sizes(task, memory)
    return [size for size in _CHEAP_STAGES if ends and 2 * size < ends[0]] + ends


def resummed_curve(
    task: Task,
    network: Network,
    *,
    ridge: float,
    sizes: Iterable[int],
    observable: str = "mean",
    seed: int = 0,
    memory: int = DEFAULT_MEMORY,
) -> Resummed:
    """The self-consistent value of an observable at each training-set size.

    The synthetic task needs no pool. A mixture is solved on drawn pools, and a large pool on
    subsamples whose matrices fit in ``memory`` bytes; ``seed`` picks these. Nothing is raised as a
    warning here: that is left to the caller.
    """
    task, network = check_task(task), check_network(network)
    ridge = _checks.real("ridge", ridge, minimum=0)
    sizes = _checks.sizes(sizes)
    observable = _checks.choice("observable", observable, OBSERVABLES)
    seed, memory = _checks.integer("seed", seed), check_memory(memory)

    # In ascending order, each size starts from the solution of a close one.
    points = {size: _Point(task.counts(size)) for size in sorted(set(sizes))}
    groups = _group(task, points, memory)
    steps = sum(len(group) * (plan.repeats if plan else 1) for plan, group in groups.items())
    with progress("self-consistent theory", steps) as advance:
        for plan, group in groups.items():
            for build in _media(task, network, ridge, plan, seed):
                _solve(build, [points[size] for size in group], observable, advance)

    errors = dict.fromkeys(points, 0.0)
    notes, records = [], []
    for plan, group in groups.items():
        if plan and plan.repeats > 1:
            errors |= {size: _pool_error(task, plan, points[size]) for size in group}
            notes.append(_sampling_note(task, plan, group, max(errors[size] for size in group)))
            records.append(
                {"sizes": group, "per_class": list(plan.per_class), "count": plan.repeats}
            )
    warnings = _warnings(points)
    method = "pool-free" if isinstance(task, SyntheticTask) else "pool"
    return Resummed(
        sizes=np.array(sizes),
        value=np.array([points[size].value(observable) for size in sizes]),
        pool_error=np.array([errors[size] for size in sizes]),
        notes=(*notes, *_notes(points, ridge), *warnings),
        warnings=warnings,
        settings={"method": method, "subsamples": records, "seed": seed, "memory": memory},
    )


def _group(
    task: Pool | GenerativeTask, points: dict[int, _Point], memory: int
) -> dict[Plan | None, list[int]]:
    """The sizes that share their subsamples. Those that no subsample can hold are refused."""
    if isinstance(task, SyntheticTask):
        return {None: list(points)}
    groups: dict[Plan | None, list[int]] = {}
    for size, point in points.items():
        if plan := sampling.plan_for(task, point.counts, memory):
            groups.setdefault(plan, []).append(size)
        else:
            point.refusal = (
                f"the solver's pool would need more than {sampling.most_points(memory):,} points, "
                f"its limit with a memory of {memory / 2**20:,.0f} MiB"
            )
    return groups


def _media(
    task: Any, network: Network, ridge: float, plan: Plan | None, seed: int
) -> Iterator[Callable[[], Medium]]:
    """The media to average over. They are built on demand, so that only one is ever in memory."""
    if plan is None:
        yield partial(SyntheticMedium, task, network, ridge)
        return
    for sample in sampling.subsamples(task, plan, seed):
        yield partial(PoolMedium, sample, network, ridge, np.random.default_rng(seed))


def _solve(
    build: Callable[[], Medium], points: list[_Point], observable: str, advance: Callable[[], None]
) -> None:
    medium = None
    for point in points:
        if not point.refusal:
            try:
                medium = medium or build()
                point.add(medium, observable)
            except NoSolution as cause:
                point.refusal = str(cause)
        advance()


def _pool_error(task: Pool | GenerativeTask, plan: Plan, point: _Point) -> float:
    """The standard error of the average that is due to the points in no subsample."""
    used = np.min(plan.repeats * (np.array(plan.per_class) + 1) / sampling.population(task))
    if point.refusal or used >= 1:
        return 0.0
    return float(np.std(point.values, ddof=1) * np.sqrt((1 - used) / plan.repeats))


def _sampling_note(task: Task, plan: Plan, sizes: list[int], error: float) -> str:
    points = f"{sum(plan.per_class):,} points"
    if isinstance(task, Pool):
        source = f"{plan.repeats} subsamples of {points} from the pool of {len(task):,}"
    else:
        source = f"{plan.repeats} drawn pools of {points}, as this task has no pool-free form"
    spread = f"; its standard error from that is at most {error:.2g}" if error else ""
    return f"At D = {_listed(sizes)} the resummed value is the average over {source}{spread}."


def _notes(points: dict[int, _Point], ridge: float) -> Iterator[str]:
    if any(point.ridgeless for point in points.values()):
        cause = "" if ridge == 0 else f", as the ridge {ridge:g} is lost in the kernel's rounding"
        yield f"The resummed value is the limit ridge → 0 (least squares of least norm){cause}."
    if few := [size for size, point in points.items() if size <= 2 and not point.refusal]:
        yield (
            f"At D = {_listed(few)} the resummed theory is at its least accurate, "
            "and the first order of the series is usually closer."
        )


def _warnings(points: dict[int, _Point]) -> tuple[str, ...]:
    refused: dict[str, list[int]] = {}
    for size, point in points.items():
        if point.refusal:
            refused.setdefault(point.refusal, []).append(size)
    texts = [f"No resummed value at D = {_listed(at)}: {cause}." for cause, at in refused.items()]
    if near := [size for size, point in points.items() if point.near_peak and not point.refusal]:
        texts.append(
            f"D = {_listed(near)} is close to the interpolation peak, where the resummed variance, "
            "loss and error can be off by 10% or far more. Simulate, or raise the ridge."
        )
    return tuple(texts)


def _listed(sizes: list[int]) -> str:
    if len(sizes) > 4:
        return f"{sizes[0]}, {sizes[1]}, …, {sizes[-1]}"
    return ", ".join(map(str, sizes))
