"""Unbiased estimates of a kernel's cumulants from a pool.

A cumulant is a polynomial in moments, and a product of moments is the moment of a graph whose
parts share no point. The mean over all tuples of *distinct* samples estimates each without bias:
a U-statistic. Möbius inversion turns its sum into unrestricted sums, in which points may merge.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from feyncalc_nn.data.pool import Pool
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.protocol import Kernel
from feyncalc_nn.regression.moments.graph_sums import GraphSums, memory_needed
from feyncalc_nn.regression.moments.multigraphs import (
    Graph,
    Point,
    connected_parts,
    graph,
    groupings,
    moebius,
)
from feyncalc_nn.regression.moments.tiles import Tiles

MAX_POOL_ORDER = 2
MAX_BYTES = 3 * 2**29
"""Working memory: 1.5 GiB."""


class PoolEstimates:
    """``estimates(copy, graph)`` is a cumulant on the whole pool (0) or a jackknife copy."""

    def __init__(self, pool: Pool, kernel: Kernel, order: int) -> None:
        _check_pool(pool, order)
        self.class_sizes = [len(members) for members in pool.members]
        # Overflow is refused when a cumulant is asked for, with its cause.
        with np.errstate(over="ignore", invalid="ignore"):
            self.tiles = Tiles(pool, kernel)
            self.sums = GraphSums(self.tiles, order + 1)
        self.counts = [self.sums.counts(c) for c in range(len(self.class_sizes))]
        self.cumulants: dict[Graph, np.ndarray] = {}
        self.moments: dict[Graph, np.ndarray] = {}

    def __call__(self, copy: int, edges: Graph) -> float:
        if edges not in self.cumulants:
            with np.errstate(over="ignore", invalid="ignore"):
                self.cumulants[edges] = self._centre(edges) + sum(
                    moebius(len(blocks)) * self._moment(_side_by_side(blocks))
                    for blocks in groupings(edges)
                )
        return float(self.cumulants[edges][copy])

    def _centre(self, edges: Graph) -> Any:
        if len(edges) > 1:
            return 0.0
        ((a, b),) = edges
        if a == b:
            return self.tiles.diagonal_centres[a.class_index]
        return self.tiles.centres[a.class_index, b.class_index]

    def _moment(self, edges: Graph) -> np.ndarray:
        """The mean of the product of the centred entries, over distinct samples."""
        if edges not in self.moments:
            total: Any = sum(
                weight * math.prod(self.sums(part) for part in parts)
                for parts, weight in _mergers(edges).items()
            )
            points = Counter(point.class_index for point in {x for edge in edges for x in edge})
            tuples = math.prod(self.counts[c] - n for c in points for n in range(points[c]))
            self.moments[edges] = total / tuples
        return self.moments[edges]


def _side_by_side(blocks: Sequence[Graph]) -> Graph:
    """The blocks as one graph in which they share no point."""
    parts = sorted(part for block in blocks for part in connected_parts(block))
    # A connected part of n edges has at most n + 1 points.
    offsets = itertools.accumulate((len(part) + 1 for part in parts), initial=0)
    return graph(
        (Point(a.number + offset, a.class_index), Point(b.number + offset, b.class_index))
        for part, offset in zip(parts, offsets, strict=False)
        for a, b in part
    )


_connected_parts = cache(connected_parts)


def _mergers(edges: Graph) -> dict[tuple[Graph, ...], int]:
    """The sum over distinct samples as unrestricted sums: a weight for each list of parts."""
    weights: dict[tuple[Graph, ...], int] = Counter()
    for blocks in _mergeable(edges):
        merged = {point: block[0] for block in blocks for point in block}
        # The kernel's diagonal is held apart, so joining the ends of an entry gives 0.
        if all(a == b or merged[a] != merged[b] for a, b in edges):
            parts = _connected_parts(graph((merged[a], merged[b]) for a, b in edges))
            weights[tuple(sorted(parts))] += math.prod(moebius(len(block)) for block in blocks)
    return weights


def _mergeable(edges: Graph) -> Iterator[list[tuple[Point, ...]]]:
    """The partitions of the points that join only points of one class."""
    by_class: dict[int, tuple[Point, ...]] = {}
    for point in sorted({point for edge in edges for point in edge}):
        by_class[point.class_index] = (*by_class.get(point.class_index, ()), point)
    for choice in itertools.product(*map(groupings, by_class.values())):
        yield list(itertools.chain(*choice))


def too_few_points(pool: Pool, order: int) -> str | None:
    """Why a class is too small for an order that a pool supports, if one is."""
    # A product of k means takes 2k distinct samples, and the jackknife leaves out one more.
    fewest = 2 * (order + 1) + 1
    for label, members in zip(pool.classes, pool.members, strict=True):
        if len(members) < fewest and order <= MAX_POOL_ORDER:
            return (
                f"order {order} needs at least {fewest} points of each class to measure the "
                f"kernel's cumulants, but the class {label!r} has {len(members)}"
            )
    return None


def _check_pool(pool: Pool, order: int) -> None:
    if order > MAX_POOL_ORDER:
        raise InputError(
            f"order must be at most {MAX_POOL_ORDER} on a pool, not {order}: its cumulants are "
            "measured through the third. GaussianMixture.fit(pool) has higher ones"
        )
    if reason := too_few_points(pool, order):
        raise InputError(reason)
    sizes = [len(members) for members in pool.members]
    needed = memory_needed(sizes, order + 1)
    if needed > MAX_BYTES:
        raise InputError(
            f"order {order} on a pool of {sum(sizes):,} points in {len(sizes)} classes would take "
            f"{needed / 2**30:.2f} GiB, and the limit is {MAX_BYTES / 2**30:g}: lower the order, "
            "or use fewer points (Pool.subsample) or classes"
        )
