"""What a step does to a line, as a matrix over the few points that it can tell apart.

A line stands at a place. The places are the sites of the waiting graph, and three for each class:
on every point of the class, summed over its points, and on the points that the graph does not
hold. A member of the population counts as a class of size 1, and so does having no index at all.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import sympy

from feyncalc_nn.engine.blocks.expansion import DeltaExpansion
from feyncalc_nn.engine.blocks.patterns import Pattern, pattern_of, smallest_pattern
from feyncalc_nn.engine.blocks.plan import TensorSlice
from feyncalc_nn.engine.fields.tensors import Factor, Index, Slot, Tensor
from feyncalc_nn.engine.recursions.walk.graphs import Entry, Graph, Graphs
from feyncalc_nn.engine.recursions.walk.itinerary import Itinerary, Step
from feyncalc_nn.engine.recursions.walk.weights import ONE, Weight, Weights, combination, product

Points = dict[Slot | None, int]
"""The point of each index. An external index is a negative point, and so is None."""


class Matrix(NamedTuple):
    """A sum of Kronecker deltas, each with the number of its weight.

    A term of ``entries`` goes from a point to a point, where ~g stands for all of the class g.
    A term of ``diagonal`` leaves a line where it stands, if that is in the given class.
    """

    entries: list[tuple[int, int, int]]
    diagonal: list[tuple[int, int]]


def fluctuates(
    itinerary: Itinerary, tables: DeltaExpansion, tensor: Tensor, pattern: Pattern
) -> bool:
    """Whether an entry may wait. One that no cumulant can close would only make useless graphs."""
    orders = range(2, itinerary.highest[tensor] + 1)
    return any(tables.fluctuates(tensor.cumulant(k), pattern) for k in orders)


class Matrices:
    """The values of steps, on one block structure."""

    def __init__(self, itinerary: Itinerary, tables: DeltaExpansion) -> None:
        self.tables, self.weights = tables, Weights()
        self.tensors = list(itinerary.highest)
        self.classes = len(tables.sizes)
        steps = [step for steps in itinerary.steps.values() for step, _ in steps]
        factors = [f for step in steps for f in (*step.factors, step.random) if f is not None]
        slots = [slot for factor in factors for slot in factor.slots]
        slots += [end for step in steps for end in (step.entry, step.exit) if end is not None]
        external = sorted({slot for slot in slots if isinstance(slot, Index)})
        members = [index for index in external if index.kind == "member"]
        # The external point ~g is the class g of size 1. Outside points are numbered after those.
        singles: list[Slot | None] = [None, *members, *(i for i in external if i not in members)]
        self.external: Points = {index: ~(self.classes + n) for n, index in enumerate(singles)}
        self.members = [self.external[index] for index in members]
        self._external_class = {self.external[i]: tables.class_of(i) for i in external}
        self.groups = self.classes + 1 + len(members)
        self.nowhere = self.classes
        self.graphs = Graphs(self.tensors, first_site=3 * self.groups)
        self.matrix = cache(self._matrix)
        self._cumulant = cache(self._look_up)
        self._fluctuates = cache(
            lambda kind, *at: fluctuates(itinerary, tables, self.tensors[kind], pattern_of(*at))
        )

    def total(self, group: int) -> int:
        """The place of the sum over a class. The place of every point of it is its own number."""
        return group + self.groups if group < self.classes else group

    def other(self, group: int) -> int:
        return group + 2 * self.groups

    def number(self, value: sympy.Expr) -> Weight:
        if value.is_Integer:
            return combination([(int(value), ONE)])
        return self.weights.value(value, self.tables.number(value))

    def choices(self, in_use: Sequence[int], new: Sequence[int]) -> Weight:
        """In how many ways new distinct points can be chosen, both being given by their classes."""
        taken = [*in_use, *(self._external_class[member] for member in self.members)]
        ways = ONE
        for c in new:
            size = self.weights.value(("size", c), self.tables.sizes[c])
            ways = product(ways, combination([(1, size), (-taken.count(c), ONE)]))
            taken.append(c)
        return ways

    def placements(
        self, indices: Sequence[int], points: Points, classes: tuple[int, ...]
    ) -> Iterator[tuple[Points, tuple[int, ...]]]:
        """Every way to put indices on members, on the points with these classes, or on new ones."""
        if not indices:
            yield points, classes
            return
        for point in (*self.members, *range(len(classes))):
            yield from self.placements(indices[1:], points | {indices[0]: point}, classes)
        for c in range(self.classes):
            further = points | {indices[0]: len(classes)}
            yield from self.placements(indices[1:], further, (*classes, c))

    def fixed_value(self, step: Step, points: Points, classes: Sequence[int]) -> Weight:
        value = self.number(step.coefficient)
        for factor in step.factors:
            value = product(value, self._entry(factor, points, classes))
        return value

    def random_entry(self, factor: Factor, points: Points) -> Entry:
        return (self.tensors.index(factor.tensor), *[points[slot] for slot in factor.slots])

    def fluctuates(self, entry: Entry, classes: Sequence[int]) -> bool:
        points = entry[1:]
        held = tuple([classes[p] if p >= 0 else self._external_class[p] for p in points])
        return self._fluctuates(entry[0], tuple(map(points.index, points)), held)

    def _entry(self, factor: Factor, points: Points, classes: Sequence[int]) -> Weight:
        outside = [
            s if isinstance(s, Index) and s.kind == "outside" else None for s in factor.slots
        ]
        sliced = TensorSlice(factor.tensor, tuple(outside))
        held = [points[s] for s, index in zip(factor.slots, outside, strict=True) if index is None]
        theirs = [classes[p] if p >= 0 else self._external_class[p] for p in held]
        return combination(
            (1, self.weights.value((sliced, n), value))
            for n, ((joined, wanted), value) in enumerate(self.tables.deltas(sliced))
            if [wanted[group] for group in joined] == theirs
            and len(set(zip(joined, held, strict=True))) == len(wanted)
        )

    def _look_up(self, graph: Graph) -> Weight:
        """The joint cumulant of a graph's entries, which hold no external point."""
        classes, entries = self.graphs.laid_out(graph)
        tensor = self.tensors[entries[0][0]]
        pattern = smallest_pattern([entry[1:] for entry in entries], classes, tensor.symmetries)
        value = self.tables.entry(tensor.cumulant(len(entries)), pattern)
        return {} if value is None else self.weights.value(("cumulant", graph), value)

    def _cumulants_with(self, closed: Graph) -> Callable[[Entry, Sequence[int]], Weight]:
        """The joint cumulant of these entries and one more, whose points have the given classes."""
        known, entries = self.graphs.laid_out(closed)
        cumulant = self.tensors[entries[0][0]].cumulant(len(entries) + 1)
        independent = self.tables.independent(cumulant)
        # A cumulant does not know which points are external, so many graphs share each.
        labels = [*range(len(known)), *sorted({p for e in entries for p in e[1:] if p < 0})]
        pieces = self.graphs.named(
            [*known, *(self._external_class[p] for p in labels[len(known) :])],
            [(kind, *map(labels.index, points)) for kind, *points in entries],
        )
        pieces.sort()
        plain = tuple([number for number, _ in pieces])
        piece_of = {labels[p]: n for n, (_, points) in enumerate(pieces) for p in points}
        numbers = {label: n for n, label in enumerate(piece_of)}

        def value(entry: Entry, classes: Sequence[int]) -> Weight:
            kind, *points = entry
            reached = {piece_of[p] for p in points if p in piece_of}
            if (independent and len(reached) < len(plain)) or not self.fluctuates(entry, classes):
                return {}
            new = [p for p in dict.fromkeys(points) if p not in numbers]
            further = tuple([classes[p] if p >= 0 else self._external_class[p] for p in new])
            renamed = [numbers[p] if p in numbers else len(numbers) + new.index(p) for p in points]
            joined = self.graphs.joined(plain, further, (kind, *renamed))
            return self._cumulant(tuple(sorted([number for number, _ in joined])))

        return value

    def _matrix(self, step: Step, closed: Graph) -> Matrix:
        """The step, with its random entry in one cumulant with those of ``closed``."""
        known = tuple(self.graphs.laid_out(closed)[0])
        count, cumulant = len(known), self._cumulants_with(closed) if closed else None
        # By entry and exit, where ~g is any further point of the class g.
        apart: dict[tuple[int, int], list[tuple[int, Weight]]] = {}
        together: dict[int, list[tuple[int, Weight]]] = {}
        for points, classes in self.placements(step.summed, self.external, known):
            value = ONE
            if step.random and cumulant:
                value = cumulant(self.random_entry(step.random, points), classes)
            if not value:
                continue
            value = product(value, self.fixed_value(step, points, classes))
            ends = points[step.entry], points[step.exit]
            # The entry and the exit are placed first. The rest are summed here.
            given = max(count - 1, *ends) + 1
            if given < len(classes):
                value = product(value, self.choices(classes[:given], classes[given:]))
            source, target = (~classes[p] if p >= count else p for p in ends)
            if ends[0] == ends[1] >= count:
                together.setdefault(~source, []).append((1, value))
            else:
                apart.setdefault((source, target), []).append((1, value))
        return self._in_deltas(
            {ends: combination(parts) for ends, parts in apart.items()},
            {c: combination(parts) for c, parts in together.items()},
            known,
        )

    def _in_deltas(
        self,
        apart: dict[tuple[int, int], Weight],
        together: dict[int, Weight],
        known: Sequence[int],
    ) -> Matrix:
        """Let "any further point" include the known ones, and correct their entries for that."""
        diagonal = [
            combination([(1, together.get(c, {})), (-1, apart.get((~c, ~c), {}))])
            for c in range(self.classes)
        ]
        signed = {~g: [(1, ~g)] for g in range(self.groups)}
        signed |= {p: [(1, p), (-1, ~c)] for p, c in enumerate(known)}
        sources, targets = ({ends[n] for ends in apart} for n in (0, 1))
        entries = []
        for source, target in itertools.product(signed, repeat=2):
            parts = [
                (one * other, apart[p, q])
                for one, p in signed[source]
                if p in sources
                for other, q in signed[target]
                if q in targets and (p, q) in apart
            ]
            if source == target >= 0:
                parts.append((-1, diagonal[known[source]]))
            if parts and (weight := combination(parts)):
                entries.append((source, target, self.weights.number(weight)))
        return Matrix(entries, [(c, self.weights.number(w)) for c, w in enumerate(diagonal) if w])
