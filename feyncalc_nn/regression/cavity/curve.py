"""Self-consistent learning curves, which hold where the series in the data variability fails.

The equations are a cavity approximation. They are checked against simulation, and not proved.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn._progress import progress
from feyncalc_nn.data.generative import GenerativeTask
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.synthetic import SyntheticTask
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.network import Network, check_network
from feyncalc_nn.regression.cavity import subsamples as sampling
from feyncalc_nn.regression.cavity.medium import Medium
from feyncalc_nn.regression.cavity.observables import NoSolution
from feyncalc_nn.regression.cavity.pool import PoolMedium
from feyncalc_nn.regression.cavity.report import Point, Resummed, report
from feyncalc_nn.regression.cavity.subsamples import DEFAULT_MEMORY, Plan
from feyncalc_nn.regression.cavity.synthetic import SyntheticMedium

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
    observable = _checks.choice("observable", observable, OBSERVABLES)
    return resummed_curves(
        task, network, ridge=ridge, sizes=sizes, observables=[observable], seed=seed, memory=memory
    )[observable]


def resummed_curves(
    task: Task,
    network: Network,
    *,
    ridge: float,
    sizes: Iterable[int],
    observables: Sequence[str],
    seed: int = 0,
    memory: int = DEFAULT_MEMORY,
) -> dict[str, Resummed]:
    """As ``resummed_curve``, for several observables from one solution."""
    task, network = check_task(task), check_network(network)
    ridge, sizes = _checks.real("ridge", ridge, minimum=0), _checks.sizes(sizes)
    names = [_checks.choice("observable", name, OBSERVABLES) for name in observables]
    seed, memory = _checks.integer("seed", seed), check_memory(memory)

    # In ascending order, each size starts from the solution of a close one.
    points = {size: _point(task, size, memory) for size in sorted(set(sizes))}
    groups: dict[Plan | None, list[Point]] = {}
    for point in points.values():
        if not point.refusal:
            groups.setdefault(point.plan, []).append(point)
    steps = sum(len(group) * (plan.repeats if plan else 1) for plan, group in groups.items())
    with progress("Self-consistent theory", steps) as advance:
        for plan, group in groups.items():
            for build in _media(task, network, ridge, plan, seed):
                _solve(build, group, names, advance)

    method = "pool-free" if isinstance(task, SyntheticTask) else "pool"
    settings = {"method": method, "seed": seed, "memory": memory}
    return {name: report(task, points, sizes, name, settings) for name in names}


def _point(task: Pool | GenerativeTask, size: int, memory: int) -> Point:
    """A size with the subsamples that serve it, or refused if none can."""
    counts = task.counts(size)
    if isinstance(task, SyntheticTask):
        return Point(counts)
    if plan := sampling.plan_for(task, counts, memory):
        return Point(counts, plan)
    refusal = (
        f"the solver's pool would need more than {sampling.most_points(memory):,} points, "
        f"its limit with a memory of {memory / 2**20:,.0f} MiB"
    )
    return Point(counts, refusal=refusal)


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
    build: Callable[[], Medium], points: list[Point], names: list[str], advance: Callable[[], None]
) -> None:
    """Add one medium's values to each point, or its reason for having none."""
    medium = None
    for point in points:
        if not point.refusal:
            try:
                medium = medium or build()
                _add(medium, point, names)
            except NoSolution as cause:
                point.refusal = str(cause)
        advance()


def _add(medium: Medium, point: Point, names: list[str]) -> None:
    distance = medium.distance_to_peak(point.counts)
    if distance < AT_PEAK:
        raise NoSolution("that is the interpolation peak, where the variance diverges")
    cavity = medium.solve(point.counts)
    sample = medium.observe(cavity, {"mean", *names})
    if not np.isfinite(list(sample.values())).all():
        raise NoSolution("the value overflows")
    point.samples.append(sample)
    point.near_peak |= distance < NEAR_PEAK
    point.lumpy |= medium.is_lumpy(cavity)
    point.ridgeless |= medium.is_ridgeless
