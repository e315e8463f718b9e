"""How many diagrams there are, found without generating them."""

from collections.abc import Callable, Sequence
from functools import cache

from feyncalc_nn.engine.diagrams.legs import Legs, LegTables, without
from feyncalc_nn.engine.fields.observable import Observable
from feyncalc_nn.engine.fields.rules import FeynmanRules
from feyncalc_nn.engine.fields.terms import Term

Reached = tuple[Legs, int]
"""The open legs of a node, and how many lines it has from the legs that are being joined."""

_SELF_LOOP = -1


def weighted_count(
    rules: FeynmanRules,
    observable: Observable,
    order: int,
    *,
    cost: Callable[[Term], float] = lambda vertex: 1.0,
    skip_loops: bool = True,
) -> float:
    """An estimate of the sum over diagrams, connected or not, of ∏ cost(vertex).

    It follows the generator's recursion, but remembers only which legs are open. That weights each
    diagram with 1/symmetry factor, so the common symmetries are multiplied back in: parallel
    lines, self-loops and equal monopoles. The count is exact for diagrams that have no other.
    """
    tables = LegTables(rules)
    worth = [cost(vertex) / vertex.symmetry for vertex in rules.vertices]

    def count(nodes: Sequence[Legs], left: int) -> float:
        return completions(tuple(sorted(legs for legs in nodes if legs)), left)

    @cache
    def completions(nodes: tuple[Legs, ...], left: int) -> float:
        if not nodes:
            return float(left == 0)
        node = tables.next_node(nodes, skip_loops)
        if node is None or not tables.can_close(nodes, left):
            return 0.0
        others = tuple((legs, 0) for legs in (*nodes[:node], *nodes[node + 1 :]))
        return join(nodes[node], others, (), left)

    @cache
    def join(legs: Legs, others: tuple[Reached, ...], ends: tuple[int, ...], left: int) -> float:
        """Join the first of ``legs``. ``ends`` has the monopoles and self-loops of its equals."""
        return sum(join_to(wanted, legs, others, ends, left) for wanted in tables.partners[legs[0]])

    def join_to(
        wanted: int, legs: Legs, others: tuple[Reached, ...], ends: tuple[int, ...], left: int
    ) -> float:
        field = legs[0]

        def then(rest: Legs, nodes: Sequence[Reached], ends: Sequence[int], left: int) -> float:
            if rest[:1] != (field,):
                return count([rest, *(legs for legs, _ in nodes)], left)
            still_open = tuple(sorted(node for node in nodes if node[0]))
            return join(rest, still_open, tuple(sorted(ends)), left)

        rest, total = legs[1:], 0.0
        if wanted in rest:
            ways = rest.count(wanted) * (ends.count(_SELF_LOOP) + 1) * (1 + (wanted == field))
            total += ways * then(without(rest, wanted), others, [*ends, _SELF_LOOP], left)
        for n, (theirs, lines) in enumerate(others):
            if wanted in theirs:
                joined = [*others[:n], (without(theirs, wanted), lines + 1), *others[n + 1 :]]
                total += theirs.count(wanted) * (lines + 1) * then(rest, joined, ends, left)
        for vertex, entrance, ways in tables.entrances[wanted]:
            if tables.orders[vertex] <= left:
                new = [(theirs, 0) for theirs in tables.legs[vertex]]
                new[entrance] = without(new[entrance][0], wanted), 1
                reached = [*ends, vertex] if new == [((), 1)] else ends
                weight = ways * worth[vertex] * (ends.count(vertex) + 1)
                total += weight * then(rest, [*others, *new], reached, left - tables.orders[vertex])
        return total

    total = 0.0
    for derivative in observable.derivatives:
        for roots, factor in tables.roots(derivative.sources, order):
            weight = float(factor)
            for vertex in roots:
                weight *= worth[vertex]
            nodes = [legs for vertex in roots for legs in tables.legs[vertex]]
            total += weight * count(nodes, order - sum(tables.orders[n] for n in roots))
    return total
