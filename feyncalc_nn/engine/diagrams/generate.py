"""Generate every diagram of a derivative, once, with its weight.

Diagrams grow from their sources by the Schwinger–Dyson equation: an open leg is joined either to
another open leg or to a new vertex. That counts Wick pairings, and never makes a vacuum bubble.
Partial diagrams that are isomorphic are merged as they arise, and their counts added.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import sympy

from feyncalc_nn._progress import progress
from feyncalc_nn.engine.diagrams.canonical import canonical_form
from feyncalc_nn.engine.diagrams.diagram import Diagram, Line
from feyncalc_nn.engine.diagrams.legs import Legs, LegTables, without
from feyncalc_nn.engine.fields.rules import FeynmanRules


class _Partial(NamedTuple):
    vertices: tuple[int, ...]
    # For each node: the position of its vertex, its origin, and its legs before any was joined.
    nodes: tuple[tuple[int, int, Legs], ...]
    open: tuple[Legs, ...]
    # Node, node, and the field at each of them.
    lines: tuple[tuple[int, int, int, int], ...]
    order: int
    # Whether a choice among equivalent legs was made. If not, no other path leads to this graph.
    ambiguous: bool


def generate(
    rules: FeynmanRules, sources: Sequence[sympy.Symbol], order: int, *, skip_loops: bool
) -> list[Diagram]:
    """The diagrams of exactly this order, connected or not, without vacuum bubbles.

    With ``skip_loops``, closed response loops are avoided where that can be seen early; the caller
    still has to check for them if the action is not causal.
    """
    tables = LegTables(rules)
    finished: dict[Any, tuple[_Partial, Fraction]] = {}
    with progress("partial diagrams") as advance:
        for roots, factor in tables.roots(sources, order):
            start = _Partial((), (), (), (), 0, not sources or len(set(roots)) < len(roots))
            for vertex in roots:
                start = _with_vertex(tables, start, vertex)
            for partial, count in _complete(tables, start, order, skip_loops, advance):
                # A vacuum diagram is reached from each of its vertices.
                weight = factor * count / (1 if sources else len(partial.vertices))
                _add(finished, tables, partial, weight)
    return [_diagram(tables, *item) for item in finished.values()]


def _complete(
    tables: LegTables, start: _Partial, order: int, skip_loops: bool, advance: Callable[[], None]
) -> Iterator[tuple[_Partial, int]]:
    layer = [(start, 1)]
    while layer:
        following: dict[Any, tuple[_Partial, int]] = {}
        for partial, count in layer:
            advance()
            if not any(partial.open):
                if partial.order == order:
                    yield partial, count
                continue
            node = tables.next_node(partial.open, skip_loops)
            if node is None:
                continue
            for child, ways in _extensions(tables, partial, node, order):
                if not tables.can_close(child.open, order - child.order):
                    continue
                if child.open[node]:
                    # Isomorphism tests are slow, so merging waits until the node is done.
                    following[len(following)] = child, count * ways
                else:
                    _add(following, tables, child, count * ways)
        layer = list(following.values())


def _add(found: dict[Any, Any], tables: LegTables, partial: _Partial, count: Any) -> None:
    key = _canonical(tables, partial) if partial.ambiguous else len(found)
    first, earlier = found.get(key, (partial, 0))
    found[key] = first, earlier + count


def _with_vertex(tables: LegTables, partial: _Partial, vertex: int) -> _Partial:
    owner, legs = len(partial.vertices), tables.legs[vertex]
    nodes = [(owner, *pair) for pair in zip(tables.origins[vertex], legs, strict=True)]
    return _Partial(
        (*partial.vertices, vertex),
        (*partial.nodes, *nodes),
        partial.open + legs,
        partial.lines,
        partial.order + tables.orders[vertex],
        partial.ambiguous,
    )


def _extensions(
    tables: LegTables, partial: _Partial, node: int, order: int
) -> Iterator[tuple[_Partial, int]]:
    """Every way to join the first open leg of ``node``, with its number of Wick pairings."""
    legs, nodes = partial.open[node], partial.nodes
    field, rest = legs[0], legs[1:]
    # Nodes of one vertex that have the same origin and no line yet can stand for each other.
    twins = Counter(kind for kind, left in zip(nodes, partial.open, strict=True) if left == kind[2])
    untouched = legs == nodes[node][2]
    ambiguous = partial.ambiguous or field in rest or (untouched and twins[nodes[node]] > 1)
    twins[nodes[node]] -= untouched
    open_legs = (*partial.open[:node], rest, *partial.open[node + 1 :])
    base = _Partial(partial.vertices, nodes, open_legs, partial.lines, partial.order, ambiguous)

    def joined(grown: _Partial, other: int, wanted: int) -> _Partial:
        left = (*grown.open[:other], without(grown.open[other], wanted), *grown.open[other + 1 :])
        lines = (*grown.lines, (node, other, field, wanted))
        return _Partial(grown.vertices, grown.nodes, left, lines, grown.order, ambiguous)

    for wanted in tables.partners[field]:
        untried = dict(twins)
        for other, left in enumerate(open_legs):
            if wanted in left:
                copies = untried.pop(nodes[other], 0) if left == nodes[other][2] else 1
                if copies:
                    yield joined(base, other, wanted), copies * left.count(wanted)
        for vertex, entrance, ways in tables.entrances[wanted]:
            if partial.order + tables.orders[vertex] <= order:
                grown = _with_vertex(tables, base, vertex)
                yield joined(grown, len(nodes) + entrance, wanted), ways


def _canonical(tables: LegTables, partial: _Partial) -> Any:
    colours = [(partial.vertices[owner], origin) for owner, origin, _ in partial.nodes]
    edges = list(partial.lines)
    for owner, vertex in enumerate(partial.vertices):
        if len(tables.legs[vertex]) > 1:
            members = [n for n, kind in enumerate(partial.nodes) if kind[0] == owner]
            edges += [(len(colours), member, -1, -1) for member in members]
            colours.append((vertex, -1))
    return canonical_form(colours, edges)


def _diagram(tables: LegTables, partial: _Partial, pairings: Fraction) -> Diagram:
    vertices = tuple(tables.rules.vertices[n] for n in partial.vertices)
    lines = tuple(
        Line(one, other, tables.lines[partner, field])
        if field % 2
        else Line(other, one, tables.lines[field, partner])
        for one, other, field, partner in partial.lines
    )
    return Diagram(vertices, lines, pairings / math.prod(vertex.symmetry for vertex in vertices))
