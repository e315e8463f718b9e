"""The canonical form of a small coloured multigraph.

networkx has none: its Weisfeiler–Lehman hash rejects multigraphs and can collide. This is the
usual refine-and-individualise search, which is exact.
"""

from collections.abc import Sequence
from typing import Any

Edge = tuple[int, int, int, int]
"""Two nodes, then the colour that the edge shows to each of them."""

Neighbours = list[list[tuple[int, int]]]


def canonical_form(colours: Sequence[Any], edges: Sequence[Edge]) -> Any:
    """A key that two graphs share exactly if they are isomorphic. Colours must be sortable."""
    neighbours: Neighbours = [[] for _ in colours]
    for first, second, at_first, at_second in edges:
        neighbours[first].append((at_first, second))
        neighbours[second].append((at_second, first))
    return tuple(sorted(colours)), _smallest(_ranks(colours), neighbours)


def _ranks(keys: Sequence[Any]) -> list[int]:
    rank = {key: n for n, key in enumerate(sorted(set(keys)))}
    return [rank[key] for key in keys]


def _smallest(ranks: list[int], neighbours: Neighbours) -> Any:
    while True:
        views = [
            (rank, *sorted([(colour, ranks[other]) for colour, other in around]))
            for rank, around in zip(ranks, neighbours, strict=True)
        ]
        refined = _ranks(views)
        if refined == ranks:
            break
        ranks = refined
    tied = [rank for rank in ranks if ranks.count(rank) > 1]
    if not tied:
        return tuple(sorted(views))
    cell = min(tied)
    return min(
        _smallest(_ranks([(r, n != node) for n, r in enumerate(ranks)]), neighbours)
        for node, rank in enumerate(ranks)
        if rank == cell
    )
