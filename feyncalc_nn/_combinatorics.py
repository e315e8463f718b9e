"""Set partitions and connected components, small and fast enough for inner loops."""

from collections.abc import Iterable
from functools import cache


@cache
def partitions(count: int) -> tuple[tuple[int, ...], ...]:
    """Every partition of ``count`` items, as the number of each item's block."""
    if count == 0:
        return ((),)
    shorter = partitions(count - 1)
    return tuple((*p, block) for p in shorter for block in range(max(p, default=-1) + 2))


def components(count: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """For each of ``count`` nodes, a label of its connected component."""
    labels = list(range(count))
    for first, second in links:
        old, new = labels[first], labels[second]
        labels = [new if label == old else label for label in labels]
    return labels
