"""Sets of kernel entries as multigraphs, and the combinatorics of their cumulants."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from feyncalc_nn._combinatorics import components, partitions


class Point(NamedTuple):
    """A sample. Points with different numbers are distinct and independent."""

    number: int
    class_index: int


Edge = tuple[Point, Point]
"""An entry of the kernel, its ends in order. A loop is a diagonal entry."""

Graph = tuple[Edge, ...]
"""Entries in order, with repeats."""

T = TypeVar("T")


def graph(edges: Iterable[Edge]) -> Graph:
    """The edges in order, with the points renumbered from 0, so that equal requests look equal."""
    edges = list(edges)
    ends = sorted({point for edge in edges for point in edge})
    new = {point: Point(number, point.class_index) for number, point in enumerate(ends)}
    return tuple(sorted((new[min(edge)], new[max(edge)]) for edge in edges))


def connected_parts(edges: Graph) -> list[Graph]:
    count = max(b.number for _, b in edges) + 1
    labels = components(count, ((a.number, b.number) for a, b in edges))
    touched = dict.fromkeys(labels[a.number] for a, _ in edges)
    return [graph(e for e in edges if labels[e[0].number] == label) for label in touched]


def splits(items: tuple[T, ...]) -> Iterator[tuple[int, tuple[T, ...], tuple[T, ...]]]:
    """Each way to split a multiset into a block with its first item, and the rest.

    Yields the number of such splits, the block and the rest. This is the recursion between
    moments and cumulants: E[items] = Σ number · κ(block) · E[rest].
    """
    counts = Counter(items[1:])
    for taken in itertools.product(*(range(count + 1) for count in counts.values())):
        number, block, rest = 1, [items[0]], []
        for (item, count), part in zip(counts.items(), taken, strict=True):
            number *= math.comb(count, part)
            block += [item] * part
            rest += [item] * (count - part)
        yield number, tuple(block), tuple(rest)


def groupings(items: tuple[T, ...]) -> list[list[tuple[T, ...]]]:
    """Every partition of the items' positions, as blocks of items."""
    return [
        [tuple(x for i, x in enumerate(items) if labels[i] == n) for n in set(labels)]
        for labels in partitions(len(items))
    ]


def moebius(size: int) -> int:
    """(−1)^(n−1) (n − 1)!, the Möbius function of the partition lattice across n merged items."""
    return (-1) ** (size - 1) * math.factorial(size - 1)
