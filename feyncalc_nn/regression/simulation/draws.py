"""Draws the training and test points of a trial, from a distribution or from a pool.

A point is a vector of inputs for a distribution, and a position for a pool. Arrays of points
have the trials on their first axis. Each class gets as many points as the largest row of
``counts`` needs, and they are the same whichever observable and kernel are asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from feyncalc_nn.data.generative import GenerativeTask
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.synthetic import SyntheticTask


@dataclass(frozen=True, eq=False)
class Draw:
    """Training points, class by class, and test points."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For each size: which test points count, and how many points they stand for."""

    counted: np.ndarray  # (test points, sizes), boolean
    population: np.ndarray  # (sizes,), infinite for a distribution


class FreshDraws:
    """Independent points from a distribution. Given ``nodes``, those are the test points."""

    def __init__(
        self,
        task: GenerativeTask,
        counts: np.ndarray,
        test_points: int,
        nodes: np.ndarray | None = None,
    ) -> None:
        self.task, self.counts, self.nodes = task, counts.max(axis=0).tolist(), nodes
        self.test_points = test_points if nodes is None else len(nodes)

    def draw(self, rngs: Sequence[np.random.Generator]) -> Draw:
        task = self.task
        train = np.empty((len(rngs), sum(self.counts), task.dim))
        for points, rng in zip(train, rngs, strict=True):
            np.concatenate([task.sample(rng, c, n) for c, n in enumerate(self.counts)], out=points)
        if self.nodes is not None:
            return Draw(train, np.broadcast_to(self.nodes, (len(rngs), *self.nodes.shape)))
        if not self.test_points:
            return Draw(train, train[:, :0])
        test = [task.sample(rng, task.test_index, self.test_points) for rng in rngs]
        return Draw(train, np.stack(test))

    def held_out(self, trained: np.ndarray) -> HeldOut:
        """The test points of training sets that hold ``trained`` points of the test class."""
        population = np.inf if self.nodes is None else self.test_points
        counted = np.ones((self.test_points, len(trained)), dtype=bool)
        return HeldOut(counted, np.full(len(trained), population))

    def inputs(self, points: np.ndarray) -> np.ndarray:
        return points

    def norms(self, points: np.ndarray) -> np.ndarray:
        return np.einsum("...i,...i->...", points, points) / self.task.dim

    def overlaps(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """x·x′/N_dim, as (trials, rows, columns)."""
        products = rows @ columns.swapaxes(1, 2)
        products /= self.task.dim
        return products


class PoolDraws:
    """Points of a pool, without replacement.

    The test class is drawn in one random sequence. Training sets take its beginning and the test
    points are its end. Where the pool is so small that the two overlap, each size counts only the
    test points that it was not trained on: still a uniform sample of the points that it left.
    """

    def __init__(self, pool: Pool, counts: np.ndarray, test_points: int) -> None:
        self.pool, self.counts = pool, counts.max(axis=0).tolist()
        available, trained = len(pool.members[pool.test_index]), counts[:, pool.test_index]
        # The length does not depend on ``test_points``, so neither do the training sets.
        room = test_points_for(int(counts.sum(axis=1).max()))
        self.length = min(available, int(trained.max()) + room)
        self.test_points = min(test_points, available - int(trained.min()))

    def draw(self, rngs: Sequence[np.random.Generator]) -> Draw:
        train, test = [], []
        for rng in rngs:
            for c, (members, count) in enumerate(zip(self.pool.members, self.counts, strict=True)):
                tested = c == self.pool.test_index
                drawn = members[rng.choice(len(members), self.length if tested else count, False)]
                train.append(drawn[:count])
                if tested:
                    test.append(drawn[self.length - self.test_points :])
        return Draw(np.concatenate(train).reshape(len(rngs), -1), np.array(test))

    def held_out(self, trained: np.ndarray) -> HeldOut:
        places = np.arange(self.length - self.test_points, self.length)
        available = len(self.pool.members[self.pool.test_index])
        return HeldOut(places[:, None] >= trained, available - trained)

    def inputs(self, points: np.ndarray) -> np.ndarray:
        assert self.pool.inputs is not None
        return self.pool.inputs[points]

    def norms(self, points: np.ndarray) -> np.ndarray:
        return self.pool.norms[points]

    def overlaps(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.stack([self.pool.overlaps(r, c) for r, c in zip(rows, columns, strict=True)])


Draws = FreshDraws | PoolDraws


def test_points_for(size: int) -> int:
    """Test points a trial where they are sampled: about as costly as the training set is."""
    return min(max(2 * size, 128), 1024)


def pattern(task: SyntheticTask) -> np.ndarray:
    """The prototype of the test class, which is what the task draws when it has no noise."""
    return SyntheticTask(1, task.dim).sample(np.random.default_rng(0), task.test_index, 1)[0]
