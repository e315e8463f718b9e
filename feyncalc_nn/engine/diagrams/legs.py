"""Feynman rules as tables of small integers, which is all that generating diagrams needs."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import sympy

from feyncalc_nn.engine.fields.action import is_causal
from feyncalc_nn.engine.fields.rules import FeynmanRules, Propagator

Legs = tuple[int, ...]
"""The open legs of a node. The n-th field is 2n, and its response or conjugate field 2n + 1."""


def without(legs: Legs, field: int) -> Legs:
    at = legs.index(field)
    return legs[:at] + legs[at + 1 :]


class LegTables:
    """Which legs each vertex has, and which legs can be joined."""

    def __init__(self, rules: FeynmanRules) -> None:
        self.rules = rules
        heads = dict.fromkeys(line.head for line in rules.propagators)
        number = {head: 2 * n for n, head in enumerate(heads)}
        # The propagator between a head and a tail, and the fields that each can be joined to.
        self.lines: dict[tuple[int, int], Propagator] = {}
        self.partners: dict[int, list[int]] = {}
        self.responses: set[int] = set()
        # How each leg changes the count of open response legs less open legs of their fields.
        self._excess: dict[int, int] = {}
        for line in rules.propagators:
            head = number[line.head]
            tail = number[line.tail] = number[line.tail.partner or line.tail] + line.directed
            self.lines[head, tail] = line
            for one, other in {head: tail, tail: head}.items():
                self.partners.setdefault(one, []).append(other)
            if line.retarded:
                self.responses.add(tail)
                self._excess |= {head: -1, tail: 1}

        self.legs: list[tuple[Legs, ...]] = [
            tuple(tuple(number[leg.field] for leg in node.legs) for node in vertex.nodes)
            for vertex in rules.vertices
        ]
        self.origins = [tuple(node.origin for node in vertex.nodes) for vertex in rules.vertices]
        self.orders = [vertex.order for vertex in rules.vertices]
        self.free = [n for n, vertex in enumerate(rules.vertices) if not vertex.sources]
        # Then no new vertex can end a chain of retarded lines, so a chain that is stuck is a loop.
        self.causal = all(is_causal(rules.vertices[n]) for n in self.free)

        # The most response legs that vertices can take up for each order that they add.
        self._uptake = math.inf
        if any(not self.orders[n] and len(rules.vertices[n].legs) > 1 for n in self.free):
            paying = (n for n in self.free if self.orders[n])
            self._uptake = max(
                [0, *(-self._surplus(self.legs[n]) / self.orders[n] for n in paying)]
            )

        # For each field: the vertices that attach through it, at which node, in how many ways.
        self.entrances: dict[int, list[tuple[int, int, int]]] = {f: [] for f in self.partners}
        for vertex in self.free:
            origins = self.origins[vertex]
            for origin, twins in Counter(origins).items():
                node = origins.index(origin)
                for field, count in Counter(self.legs[vertex][node]).items():
                    self.entrances[field].append((vertex, node, twins * count))

    @cached_property
    def partner(self) -> dict[int, int]:
        """The one field that each is joined to, where no linear coupling is resummed."""
        return {field: other for field, (other,) in self.partners.items()}

    def _surplus(self, open_legs: Sequence[Legs]) -> int:
        return sum(self._excess.get(field, 0) for legs in open_legs for field in legs)

    def can_close(self, open_legs: Sequence[Legs], orders_left: int) -> bool:
        """False if noise of order 0 has opened more response legs than can ever be joined."""
        if self._uptake == math.inf:
            return True
        return self._surplus(open_legs) <= self._uptake * orders_left + 1e-9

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
