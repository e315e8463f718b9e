"""Feynman rules as tables of small integers, which is all that generating diagrams needs."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction

import sympy

from feyncalc_nn.engine.fields.action import is_causal
from feyncalc_nn.engine.fields.rules import FeynmanRules

Legs = tuple[int, ...]
"""The open legs of a node. Field 2p is the head of propagator p, and 2p + 1 its tail."""


def without(legs: Legs, field: int) -> Legs:
    at = legs.index(field)
    return legs[:at] + legs[at + 1 :]


class LegTables:
    """Which legs each vertex has, and which legs can be joined."""

    def __init__(self, rules: FeynmanRules) -> None:
        self.rules = rules
        number = {}
        self.partner: dict[int, int] = {}
        self.responses: set[int] = set()
        for p, line in enumerate(rules.propagators):
            head, tail = 2 * p, 2 * p + line.directed
            number[line.head], number[line.tail] = head, tail
            self.partner[head], self.partner[tail] = tail, head
            if line.retarded:
                self.responses.add(tail)

        self.legs: list[tuple[Legs, ...]] = [
            tuple(tuple(number[leg.field] for leg in node.legs) for node in vertex.nodes)
            for vertex in rules.vertices
        ]
        self.origins = [tuple(node.origin for node in vertex.nodes) for vertex in rules.vertices]
        self.orders = [vertex.order for vertex in rules.vertices]
        self.free = [n for n, vertex in enumerate(rules.vertices) if not vertex.sources]
        # Then no new vertex can end a chain of retarded lines, so a chain that is stuck is a loop.
        self.causal = all(is_causal(rules.vertices[n]) for n in self.free)

        # For each field: the vertices that attach through it, at which node, in how many ways.
        self.entrances: dict[int, list[tuple[int, int, int]]] = {f: [] for f in self.partner}
        for vertex in self.free:
            origins = self.origins[vertex]
            for origin, twins in Counter(origins).items():
                node = origins.index(origin)
                for field, count in Counter(self.legs[vertex][node]).items():
                    self.entrances[field].append((vertex, node, twins * count))

    def roots(
        self, sources: Sequence[sympy.Symbol], order: int
    ) -> Iterator[tuple[tuple[int, ...], Fraction]]:
        """The sets of vertices that a derivative brings down from the exponent, with their factor.

        With no source, any one vertex is a root.
        """
        if not sources:
            yield from (((n,), Fraction(1)) for n in self.free if self.orders[n] <= order)
            return
        wanted = Counter(sources)
        vertices = self.rules.vertices
        usable = [n for n, v in enumerate(vertices) if v.sources and Counter(v.sources) <= wanted]
        from_derivative = math.prod(map(math.factorial, wanted.values()))
        for count in range(1, len(sources) + 1):
            for chosen in itertools.combinations_with_replacement(usable, count):
                carried = Counter(source for n in chosen for source in vertices[n].sources)
                if carried == wanted and sum(self.orders[n] for n in chosen) <= order:
                    repeats = math.prod(map(math.factorial, Counter(chosen).values()))
                    yield chosen, Fraction(from_derivative, repeats)

    def next_node(self, open_legs: Sequence[Legs], skip_loops: bool) -> int | None:
        """The node to extend, or None if only closed response loops can follow.

        A node whose response legs are all joined comes first. Lines are then laid against the
        direction of time, and no loop of retarded lines is ever begun.
        """
        waiting = None
        for node, legs in enumerate(open_legs):
            if legs:
                if self.responses.isdisjoint(legs):
                    return node
                waiting = node if waiting is None else waiting
        return None if skip_loops and self.causal else waiting
