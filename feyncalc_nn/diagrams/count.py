"""How many diagrams there are, found without generating them."""

from collections.abc import Callable
from functools import cache

from feyncalc_nn.diagrams.legs import Legs, LegTables, without
from feyncalc_nn.fields.observable import Observable
from feyncalc_nn.fields.rules import FeynmanRules
from feyncalc_nn.fields.terms import Term


def weighted_count(
    rules: FeynmanRules,
    observable: Observable,
    order: int,
    *,
    cost: Callable[[Term], float] = lambda vertex: 1.0,
    skip_loops: bool = True,
) -> float:
    """The sum over diagrams, connected or not, of ∏ cost(vertex) / symmetry factor.

    With unit costs it is the number of diagrams where these have no symmetry, as for the mean.
    It follows the generator's recursion, but remembers only which legs are open.
    """
    tables = LegTables(rules)
    worth = [cost(vertex) / vertex.symmetry for vertex in rules.vertices]

    def count(nodes: list[Legs], left: int) -> float:
        return completions(tuple(sorted(legs for legs in nodes if legs)), left)

    @cache
    def completions(nodes: tuple[Legs, ...], left: int) -> float:
        if not nodes:
            return float(left == 0)
        node = tables.next_node(nodes, skip_loops)
        if node is None:
            return 0.0
        wanted = tables.partner[nodes[node][0]]
        rest = [*nodes[:node], nodes[node][1:], *nodes[node + 1 :]]
        total = 0.0
        for other, legs in enumerate(rest):
            if wanted in legs:
                joined = [*rest[:other], without(legs, wanted), *rest[other + 1 :]]
                total += legs.count(wanted) * count(joined, left)
        for vertex, entrance, ways in tables.entrances[wanted]:
            if tables.orders[vertex] <= left:
                new = list(tables.legs[vertex])
                new[entrance] = without(new[entrance], wanted)
                total += ways * worth[vertex] * count(rest + new, left - tables.orders[vertex])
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
