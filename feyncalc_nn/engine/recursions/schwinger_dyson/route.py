"""The route: which models the recursion serves, and their observables from its sweeps."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import sympy

from feyncalc_nn._progress import progress
from feyncalc_nn.engine.blocks.expansion import DeltaExpansion
from feyncalc_nn.engine.fields.observable import Derivative, Observable, Probe, source_powers
from feyncalc_nn.engine.fields.rules import FeynmanRules
from feyncalc_nn.engine.recursions.schwinger_dyson.cost import SweepCost
from feyncalc_nn.engine.recursions.schwinger_dyson.moves import Moves
from feyncalc_nn.engine.recursions.schwinger_dyson.self_energy import (
    bare_propagator,
    from_propagator,
)
from feyncalc_nn.engine.recursions.schwinger_dyson.sweep import Sweep
from feyncalc_nn.engine.recursions.schwinger_dyson.vertices import Sum, Tally, Vertices
from feyncalc_nn.engine.recursions.schwinger_dyson.weights import Values

Sources = tuple[sympy.Symbol, ...]


def is_static(rules: FeynmanRules) -> bool:
    """Whether every line of every diagram sits at ω = 0, and each order has finitely many.

    Retarded lines form trees if no node has two response legs. Each tree must end at a source, or
    its last node would read the fields at all times.
    """
    if any(line.dynamic and not line.retarded for line in rules.propagators):
        return False
    driven = {line.head for line in rules.propagators if line.retarded}
    for vertex in rules.vertices:
        if vertex.order == 0 and not vertex.sources and len(vertex.legs) > 1:
            return False
        for node in vertex.nodes:
            responses = sum(leg.field.response_to is not None for leg in node.legs)
            reads = any(leg.field in driven for leg in node.legs)
            if responses > 1 or (reads and not responses and not node.sources):
                return False
    return True


class SchwingerDyson:
    """Sums an observable with one sweep for each moment that it needs."""

    def __init__(self, rules: FeynmanRules, observable: Observable, tables: DeltaExpansion) -> None:
        self.observable = observable
        self.vertices = Vertices(rules, tables)
        self.moves = Moves(self.vertices)
        self.reciprocals: dict[sympy.Symbol, int] = {}
        self.sweeps: dict[Sources, Sweep] = {}
        for derivative in observable.derivatives:
            sources = _sorted(derivative.sources)
            parts = (
                [part for part, _, _ in _splits(sources) if part] if derivative.connected else []
            )
            for part in [*parts, sources]:
                self.sweeps.setdefault(part, Sweep(self.moves, cache(partial(self._start, part))))
        self.cost = SweepCost(self.moves, list(self.sweeps.values()))

    @classmethod
    def serving(
        cls, rules: FeynmanRules, observable: Observable, tables: DeltaExpansion
    ) -> "SchwingerDyson | None":
        """The route, or None if a diagram may hold a frequency integral, or Σ needs a list."""
        probes = [s for s in source_powers(observable) if isinstance(s, Probe)]
        bare = {probe: bare_propagator(rules, probe) for probe in probes}
        if not is_static(rules) or any(value is None for value in bare.values()):
            return None
        route = cls(rules, observable, tables)
        route.reciprocals = {
            p: route.vertices.number(value**-1) for p, value in bare.items() if value
        }
        return route

    def _start(self, sources: Sources, order: int) -> Sum:
        """The vertices that a derivative brings down, as far as they are of this order.

        With no source it is ln Z, whose term of order n is Σ_v order(v) ⟨v⟩ / n. At order 0 it has
        only lines between two monopoles; those are found at order 0 of a sweep of their own.
        """
        vertices, orders = self.vertices, self.vertices.legs.orders
        tally: Tally = defaultdict(Counter)
        for roots, share in vertices.legs.roots(sources, order):
            if sum(orders[n] for n in roots) != order or not (sources or order):
                continue
            factor = vertices.number(share if sources else order)
            self._bring_down(tally, roots, factor)
        return self.moves.living(tally)

    def _bring_down(self, tally: Tally, roots: Sequence[int], factor: int) -> None:
        product: Sum = {(): factor}
        for vertex in roots:
            grown: Tally = defaultdict(Counter)
            pairs = itertools.product(product.items(), self.vertices.vertex(vertex).items())
            for (network, weight), (more, own) in pairs:
                grown[tuple(sorted(network + more))][weight, own] += 1
            product = self.vertices.weights.sums(grown)
        for network, weight in product.items():
            tally[network][weight,] += 1

    def _monopoles(self) -> Sweep:
        """Order 0 of ln Z: each line between two monopoles is reached from both of its ends."""
        tally: Tally = defaultdict(Counter)
        for roots, _ in self.vertices.legs.roots((), 0):
            self._bring_down(tally, roots, self.vertices.number(sympy.S.Half))
        start = self.moves.living(tally)
        sweep = Sweep(self.moves, lambda order: start)
        for _ in sweep.extend():
            pass
        return sweep

    def seconds(self, order: int, symbolic: bool) -> float:
        """The predicted CPU time through this order. What it explores is kept for `prepare`."""
        return self.cost.seconds(order, symbolic)

    def prepare(self, order: int) -> "SweepSums":
        """Find every network and move through this order."""
        with progress("networks of open legs") as advance:
            for sweep in self.sweeps.values():
                while len(sweep.layers) <= order:
                    for _ in sweep.extend():
                        advance()
        number = self.vertices.number
        scales = [number(derivative.weight) for derivative in self.observable.derivatives]
        vacuum = () in self.sweeps
        shares = [number(sympy.Rational(1, n)) for n in range(1, order + 1) if vacuum]
        return SweepSums(self, order, scales, shares, self._monopoles() if vacuum else None)


@dataclass(frozen=True)
class SweepSums:
    """The recursion through one order, ready to be evaluated in any ring."""

    route: SchwingerDyson
    order: int
    scales: list[int]
    shares: list[int]
    monopoles: Sweep | None

    @property
    def inputs(self) -> list[Any]:
        return list(self.route.vertices.weights.inputs.values())

    def evaluate(self, lift: Callable[[Any], Any]) -> list[Any]:
        """The term of each order, with ``lift`` applied to the ``inputs``."""
        values, count = Values(self.route.vertices.weights, lift), self.order + 1
        sweeps = self.route.sweeps
        visits = (
            len(s.layers[n]) + len([*s.sources(n)]) for s in sweeps.values() for n in range(count)
        )
        with progress("summing networks", sum(visits)) as advance:
            moments = {
                sources: list(itertools.islice(sweep.results(values, lambda *_: advance()), count))
                for sources, sweep in sweeps.items()
            }

        @cache
        def cumulant(sources: Sources) -> list[Any]:
            """κ(S) = m(S) − Σ κ(T) m(S − T), over the parts T that hold the first source."""
            series = list(moments[sources])
            for part, rest, ways in _splits(sources[1:]):
                if rest:
                    left, right = cumulant((sources[0], *part)), moments[rest]
                    for n in range(count):
                        series[n] -= ways * sum(left[k] * right[n - k] for k in range(n + 1))
            return series

        def series(derivative: Derivative) -> list[Any]:
            sources = _sorted(derivative.sources)
            if sources and sources[0] in self.route.reciprocals:
                return from_propagator(
                    cumulant(sources), values[self.route.reciprocals[sources[0]]]
                )
            if sources:
                return cumulant(sources) if derivative.connected else moments[sources]
            assert self.monopoles is not None
            later = zip(self.shares, moments[()][1:], strict=True)
            first = next(self.monopoles.results(values, lambda *_: None))
            return [first, *(values[share] * term for share, term in later)]

        parts = list(zip(self.scales, map(series, self.route.observable.derivatives), strict=True))
        return [sum(values[scale] * terms[n] for scale, terms in parts) for n in range(count)]


def _sorted(sources: Sources) -> Sources:
    return tuple(sorted(sources, key=sympy.default_sort_key))


def _splits(sources: Sources) -> list[tuple[Sources, Sources, int]]:
    """Each part of a sorted multiset, the rest, and the number of ways to choose that part."""
    powers, found = Counter(sources), []
    for taken in itertools.product(*(range(power + 1) for power in powers.values())):
        part = Counter(dict(zip(powers, taken, strict=True)))
        ways = math.prod(math.comb(powers[source], n) for source, n in part.items())
        found.append((tuple(part.elements()), tuple((powers - part).elements()), ways))
    return found
