"""The canonical form of a small coloured multigraph.

networkx has none: its Weisfeiler–Lehman hash rejects multigraphs and can collide. This is the
usual refine-and-individualise search, which is exact.
"""

from collections.abc import Sequence
from typing import Any

from feyncalc_nn._combinatorics import components

Edge = tuple[int, int, int, int]
"""Two nodes, then the colour that the edge shows to each of them."""

Neighbours = list[list[tuple[int, int]]]


def canonical_form(colours: Sequence[Any], edges: Sequence[Edge]) -> Any:
    """A key that two graphs share exactly if they are isomorphic. Colours must be sortable."""
    neighbours: Neighbours = [[] for _ in colours]
    for first, second, at_first, at_second in edges:
        neighbours[first].append((at_first, second))
        neighbours[second].append((at_second, first))
    ranks, views = _refined(_ranks(colours), neighbours)
    # Refinement alone tells forests apart, and their symmetries would make the search long.
    if len(set(ranks)) < len(ranks) and not _is_forest(len(colours), edges):
        views = _smallest(ranks, neighbours)
    return tuple(sorted(colours)), views


def _is_forest(nodes: int, edges: Sequence[Edge]) -> bool:
    if len(edges) >= nodes:
        return False
    return len(edges) + len(set(components(nodes, [edge[:2] for edge in edges]))) == nodes


def _ranks(keys: Sequence[Any]) -> list[int]:
    rank = {key: n for n, key in enumerate(sorted(set(keys)))}
    return [rank[key] for key in keys]


def _refined(ranks: list[int], neighbours: Neighbours) -> tuple[list[int], Any]:
    """Split the ranks until nodes of one rank see the same, and say what each node sees."""
    while True:
        views = [
            (rank, *sorted([(colour, ranks[other]) for colour, other in around]))
            for rank, around in zip(ranks, neighbours, strict=True)
        ]
        refined = _ranks(views)
        if refined == ranks:
            return ranks, tuple(sorted(views))
        ranks = refined


def _smallest(ranks: list[int], neighbours: Neighbours) -> Any:
    ranks, views = _refined(ranks, neighbours)
    tied = [rank for rank in ranks if ranks.count(rank) > 1]
    if not tied:
        return views
    # Nodes of one cell that have the same neighbours can be exchanged, so one stands for all.
    cell = min(tied)
    choices = {tuple(sorted(neighbours[n])): n for n, rank in enumerate(ranks) if rank == cell}
    return min(
        _smallest(_ranks([(r, n != node) for n, r in enumerate(ranks)]), neighbours)
        for node in choices.values()
    )
