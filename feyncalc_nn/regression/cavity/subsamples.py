"""Splitting a large pool, or drawing small ones, within a memory budget.

A training set drawn from a random subsample is a fair draw from the whole pool, so the average
over subsamples has no bias. Where disjoint subsamples cover the pool, their sampling errors also
cancel to first order, and the cost grows only linearly with the pool.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from feyncalc_nn._arrays import Floats, Indices
from feyncalc_nn.data.generative import GenerativeTask
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.task import Task

DEFAULT_MEMORY = 2 * 2**30
SMALLEST_MEMORY = 2**20
BYTES_PER_ENTRY = 8 * 8
"""The solver holds up to eight float matrices of the size of the Gram matrix."""
USUAL_POINTS = 2500
"""The size of a subsample, unless the training set needs a larger one or memory a smaller one."""
TOTAL_POINTS = 20_000
"""Subsamples are added until they hold about this many points, or the whole pool."""
MAX_SUBSAMPLES = 32
MAX_POINTS = 30_000
"""The largest subsample, whatever the memory: 54 GiB, and hours of work."""
_USUAL_OCCUPANCY = 0.8


@dataclass(frozen=True)
class Subsample:
    """The points ``members`` of each class, which stand for classes of ``population`` points."""

    pool: Pool
    members: tuple[Indices, ...]
    population: Floats


@dataclass(frozen=True)
class Plan:
    """``repeats`` subsamples, each with ``per_class`` points of the classes."""

    per_class: tuple[int, ...]
    repeats: int

    def holds(self, counts: tuple[int, ...], test: int) -> bool:
        """Whether a subsample can supply the training set and a test point."""
        pairs = zip(counts, self.per_class, strict=True)
        return all(n <= points for n, points in pairs) and counts[test] < self.per_class[test]

    def has_room(self, counts: tuple[int, ...]) -> bool:
        """Whether the training set also leaves a fair share of each class over."""
        pairs = zip(counts, self.per_class, strict=True)
        return all(n <= _USUAL_OCCUPANCY * points for n, points in pairs)


def population(task: Pool | GenerativeTask) -> Floats:
    """The points of each class; a task that can be sampled has infinitely many."""
    if isinstance(task, Pool):
        return np.array([len(members) for members in task.members], dtype=float)
    return np.full(len(task.classes), np.inf)


def most_points(memory: int) -> int:
    """The largest subsample whose matrices fit in ``memory`` bytes."""
    return min(math.isqrt(memory // BYTES_PER_ENTRY), MAX_POINTS)


def plans(task: Pool | GenerativeTask, memory: int) -> Iterator[Plan]:
    """Ever larger subsamples, up to the whole pool or the largest that fit in ``memory``."""
    available, most = population(task), most_points(memory)
    # A class with few training points, or none, still has to supply test points and averages.
    shares = (3 * np.array(task.fractions) + 1 / len(available)) / 4
    points = min(USUAL_POINTS, most)
    while points < available.sum():
        per_class = np.minimum(np.maximum(np.floor(points * shares), 2), available)
        parts = np.ceil(available / per_class)
        repeats = int(min(parts.max(), max(TOTAL_POINTS // points, 2), MAX_SUBSAMPLES))
        if isinstance(task, Pool) and points < most:
            # Equal parts leave no points over.
            per_class = available // parts
        yield Plan(tuple(int(n) for n in per_class), repeats)
        if points == most:
            return
        points = min(math.ceil(1.5 * points), most)
    yield Plan(tuple(int(n) for n in available), 1)


def plan_for(task: Pool | GenerativeTask, counts: tuple[int, ...], memory: int) -> Plan | None:
    """The smallest subsamples with room to spare for ``counts``, or else the largest, if any do."""
    for plan in plans(task, memory):
        if plan.has_room(counts):
            break
    return plan if plan.holds(counts, task.test_index) else None


def largest_sizes(task: Pool | GenerativeTask, memory: int) -> list[int]:
    """The largest size that each plan serves, in ascending order."""
    *smaller, last = plans(task, memory)
    tests = [plan.has_room for plan in smaller] + [partial(last.holds, test=task.test_index)]
    ends = []
    size = 0
    for serves in tests:
        # Counts need not grow with the size, so a bisection could step over a size that fails.
        # Those of the base class do not refuse what a pool cannot supply.
        while serves(Task.counts(task, size + 1)):
            size += 1
        ends.append(size)
    return sorted(set(ends) - {0})


def subsamples(task: Pool | GenerativeTask, plan: Plan, seed: int) -> Iterator[Subsample]:
    """The plan's subsamples. They overlap only once a class has been used up."""
    rng, whole = np.random.default_rng(seed), population(task)
    if isinstance(task, Pool):
        shuffled = [rng.permutation(members) for members in task.members]
        for k in range(plan.repeats):
            members = tuple(
                np.sort(points.take(np.arange(k * n, (k + 1) * n), mode="wrap"))
                for points, n in zip(shuffled, plan.per_class, strict=True)
            )
            yield Subsample(task, members, whole)
    else:
        for pool_seed in rng.integers(2**32, size=plan.repeats):
            pool = task.draw_pool(plan.per_class, int(pool_seed))
            yield Subsample(pool, pool.members, whole)
