"""The reducer: one routine that eliminates the indices of any sum of contractions.

Each tensor is a sum of products of Kronecker deltas, with coefficients that depend on classes. All
sums are then unrestricted, and a group of indices that deltas have joined gives the size of its
class. A state says which of the open indices are joined, and their classes; equal states merge.

Coefficients need only ``+`` and ``*``: polynomials, rationals, floats, balls, series and arrays.
"""

from collections.abc import Sequence
from typing import Any

from feyncalc_nn._progress import progress
from feyncalc_nn.engine.blocks.patterns import Pattern, pattern_of
from feyncalc_nn.engine.blocks.plan import ContractionPlan, ContractionStep

Deltas = Sequence[tuple[Pattern, Any]]
"""A tensor as terms: the slots that deltas join and their classes, with the coefficient."""


def reduce(
    plan: ContractionPlan,
    tensors: Sequence[Deltas],
    weights: Sequence[Any],
    sizes: Sequence[Any],
    member_classes: Sequence[int] = (),
) -> Any:
    """Σ weight × contraction. ``tensors`` answers ``plan.slices``. An empty sum is 0."""
    start = Pattern(tuple(range(len(member_classes))), tuple(member_classes))
    states: dict[int, dict[Pattern, Any]] = {}
    for link, weight in zip(plan.starts, weights, strict=True):
        _accumulate(states.setdefault(link, {}), start, weight)

    tables: dict[ContractionStep, _Transitions] = {}
    with progress("contracting", len(plan.links)) as advance:
        for link, (step, following) in reversed(plan.links.items()):
            if step not in tables:
                tables[step] = _Transitions(step, tensors[step.tensor], sizes, len(member_classes))
            table, target = tables[step], states.setdefault(following, {})
            for state, value in states.pop(link).items():
                for successor, factor in table[state]:
                    _accumulate(target, successor, value * factor)
            advance()
    return states.get(0, {}).get(start, 0)


def _accumulate(totals: dict[Pattern, Any], state: Pattern, value: Any) -> None:
    earlier = totals.get(state)
    totals[state] = value if earlier is None else earlier + value


class _Transitions(dict[Pattern, list[tuple[Pattern, Any]]]):
    """Where one step takes each state, and with which factor. Worked out once for each."""

    def __init__(
        self, step: ContractionStep, terms: Deltas, sizes: Sequence[Any], members: int
    ) -> None:
        self.step, self.sizes, self.members = step, sizes, members
        self.fresh = len({slot for slot in step.slots if slot >= step.known})
        self.shared = [slot for slot in step.slots if slot < step.known]
        # Terms are filed by the classes of the indices that are already open.
        self.terms: dict[tuple[int, ...], list[tuple[list[tuple[int, int]], list[int], Any]]] = {}
        for (points, classes), coefficient in terms:
            class_at = dict(zip(step.slots, (classes[point] for point in points), strict=True))
            if any(class_at[s] != classes[p] for s, p in zip(step.slots, points, strict=True)):
                continue
            pairs = zip(step.slots, (step.slots[points.index(p)] for p in points), strict=True)
            joins = [(one, other) for one, other in pairs if one != other]
            opened = [class_at[step.known + n] for n in range(self.fresh)]
            key = tuple(class_at[slot] for slot in self.shared)
            self.terms.setdefault(key, []).append((joins, opened, coefficient))

    def __missing__(self, state: Pattern) -> list[tuple[Pattern, Any]]:
        points, known = state
        start = [*points, *range(len(known), len(known) + self.fresh)]
        found: dict[Pattern, Any] = {}
        key = tuple([known[points[slot]] for slot in self.shared])
        for joins, opened, factor in self.terms.get(key, ()):
            groups = start
            for one, other in joins:
                old, new = groups[one], groups[other]
                groups = [new if group == old else group for group in groups]
            if len(set(groups[: self.members])) < self.members:
                continue  # Different members are different points.
            classes = [*known, *opened]
            kept = [groups[slot] for slot in self.step.keep]
            for closed in set(groups).difference(kept):
                factor = factor * self.sizes[classes[closed]]
            _accumulate(found, pattern_of(kept, classes), factor)
        self[state] = list(found.items())
        return self[state]
