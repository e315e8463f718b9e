"""The time that a walk will take, from the number of its graphs and the length of its values.

The constants are seconds, fitted by ``benchmarks/size_guard.py``.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache

from feyncalc_nn.engine.blocks.expansion import DeltaExpansion
from feyncalc_nn.engine.blocks.patterns import Pattern, count_patterns, slot_orders
from feyncalc_nn.engine.fields.tensors import Factor, Index
from feyncalc_nn.engine.recursions.walk.itinerary import Itinerary, Phase, Stage
from feyncalc_nn.engine.recursions.walk.matrices import fluctuates

_PER_MOVE = 1.2e-5
_PER_TERM = 2e-8
_PER_GROUP = 1e-3

Slots = Counter[int]
"""A sum of ways to fill slots: a weight for each number of free slots."""


class _Graphs:
    """Counts graphs as the patterns of their slots, over the ways to reorder their entries."""

    def __init__(self, itinerary: Itinerary, tables: DeltaExpansion) -> None:
        self.itinerary, self.tables, self.classes = itinerary, tables, len(tables.sizes)
        steps = [step for steps in itinerary.steps.values() for step, _ in steps]
        slots = [s for step in steps for f in step.factors for s in f.slots]
        slots += [end for step in steps for end in (step.entry, step.exit) if end is not None]
        self.members = len({s for s in slots if isinstance(s, Index) and s.kind == "member"})
        self.patterns = cache(self._patterns)

    def _patterns(self, slots: int) -> float:
        return sum(
            math.comb(slots, n) * self.members**n * count_patterns(slots - n, self.classes)
            for n in range(slots + 1 if self.members else 1)
        )

    def kinds(self, factors: Iterable[Factor]) -> dict[int, float]:
        kinds: dict[int, float] = {}
        shapes = {
            (t, tuple(s for s in slots if isinstance(s, Index)), len(set(slots)))
            for t, slots in factors
        }
        for tensor, external, distinct in shapes:
            free = distinct - len(set(external))
            turns = len(slot_orders(tensor.symmetries, tensor.rank)) if free == tensor.rank else 1
            kinds[free] = kinds.get(free, 0) + 1 / turns
            diagonal = Pattern((0,) * tensor.rank, (0,))
            if free > 1 and not fluctuates(self.itinerary, self.tables, tensor, diagonal):
                kinds[1] = kinds.get(1, 0) - 1 / turns
        return kinds

    def count(self, *parts: tuple[dict[int, float], int]) -> float:
        """The graphs with a given number of entries from each of some sets of kinds."""
        ways, symmetric = {0: 1.0}, 0
        for kinds, entries in parts:
            symmetric += entries * any(weight % 1 for weight in kinds.values())
            for n in range(1, entries + 1):
                grown: dict[int, float] = {}
                for slots, count in ways.items():
                    for more, weight in kinds.items():
                        grown[slots + more] = grown.get(slots + more, 0) + count * weight / n
                ways = grown
        # That counts a graph with a symmetry as a fraction, and most small graphs have one.
        whole = 1 + 1.6 * symmetric / (self.classes + self.members)
        return whole * sum(count * self.patterns(slots) for slots, count in ways.items())


def work(itinerary: Itinerary, tables: DeltaExpansion, order: int) -> list[tuple[float, int]]:
    """The moves, and for each the orders whose cumulants its value may already hold."""
    graphs, classes = _Graphs(itinerary, tables), len(tables.sizes)
    waits = [
        (step.random, not (following.taken - stage.taken or stage.phase == Phase.BETWEEN_LINES))
        for stage, steps in itinerary.steps.items()
        for step, following in steps
        if step.random and itinerary.steps[following]
    ]
    repeated = graphs.kinds(factor for factor, again in waits if again)
    once = graphs.kinds(factor for factor, again in waits if not again)
    starts = any(step.random for step, _ in itinerary.steps[min(itinerary.steps)])
    most = max(itinerary.highest.values(), default=1) - 1

    @cache
    def states(singles: int, entries: int) -> float:
        some = range(min(singles, entries) + 1)
        return sum(graphs.count((once, n), (repeated, entries - n)) for n in some)

    def singles(stage: Stage) -> int:
        return stage.taken + starts * (len(stage.probes) + 1)

    found, arriving = [], (Phase.ARRIVING, Phase.ARRIVING_BACKWARD)
    for stage in (s for s, steps in itinerary.steps.items() if s.phase in arriving and steps):
        for entries in range(order + 1):
            closings = sum(
                math.comb(entries, k) * (k + 1 + classes) ** 2
                for k in range(1, min(most, entries) + 1)
            )
            waiting = (1.3 * entries + classes + graphs.members) ** 2 * (entries < order)
            moves = states(singles(stage), entries) * (10 + closings + waiting)
            found.append((moves, order - entries))
    return found


def seconds(itinerary: Itinerary, tables: DeltaExpansion, order: int, symbolic: bool) -> float:
    return (
        _PER_MOVE
        * sum(moves for moves, _ in work(itinerary, tables, order))
        * (len(tables.sizes) ** (2 * order) if symbolic else 1)
    )
