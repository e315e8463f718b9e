"""When symmetry makes G⁻¹ = G₀⁻¹ − Σ an equation between numbers, so that G alone gives Σ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import sympy

from feyncalc_nn.engine.fields.observable import Probe
from feyncalc_nn.engine.fields.rules import FeynmanRules, Propagator
from feyncalc_nn.engine.fields.tensors import Field, Pairings

Place = tuple[Field, int]
"""One slot of a field."""


def bare_propagator(rules: FeynmanRules, probe: Probe) -> sympy.Expr | None:
    """G₀ of the probed component, or None if that component may turn into another on the way."""
    head = probe.field.partner or probe.field
    line = next(line for line in rules.propagators if line.head == head)
    vertices = [vertex for vertex in rules.vertices if not vertex.sources]
    counts = [Counter(leg.field for leg in vertex.legs) for vertex in vertices]
    # A conserved charge keeps the field from turning into another, or into its own conjugate.
    if line.directed:
        conserved = all(count[line.head] == count[line.tail] for count in counts)
    else:
        conserved = len(rules.propagators) == 1 or not any(count[head] % 2 for count in counts)
    if not conserved or probe.indices:
        return None
    if head.rank == 0:
        return line.coefficient
    if not isinstance(line.inverse, Pairings) or not _keeps_indices(rules, line):
        return None
    through = [v for points, v in line.inverse.terms if len(set(points[: head.rank])) == head.rank]
    return line.coefficient * through[0] if len(through) == 1 or head.symmetric else None


def _keeps_indices(rules: FeynmanRules, line: Propagator) -> bool:
    """Whether the indices that enter a diagram must leave it, and in one order only.

    If every index joins exactly two slots, indices run in strands. Different ones cannot be joined
    to each other, so it is enough that the strand from each slot can end in only one.
    """
    in_vertices: defaultdict[Place, set[Place]] = defaultdict(set)
    in_lines: defaultdict[Place, set[Place]] = defaultdict(set)
    for vertex in (vertex for vertex in rules.vertices if not vertex.sources):
        slots = [slot for leg in vertex.legs for slot in leg.slots]
        fields = [leg.field for leg in vertex.legs]
        if vertex.factors or vertex.external or not _link(in_vertices, fields, slots):
            return False
    for other in (other for other in rules.propagators if other.head.rank):
        if not isinstance(other.inverse, Pairings):
            return False
        patterns = (points for points, _ in other.inverse.terms)
        if not all(_link(in_lines, [other.head, other.tail], points) for points in patterns):
            return False
    for slot in () if line.head.symmetric else range(line.head.rank):
        entered = {(line.head, slot)}
        while fresh := _step(in_vertices, _step(in_lines, entered)) - entered:
            entered |= fresh
        # The bare line is among these, so the strand ends where it would on that.
        if sum(field == line.tail for field, _ in _step(in_lines, entered)) > 1:
            return False
    return True


def _link(links: dict[Place, set[Place]], fields: Sequence[Field], labels: Sequence[Any]) -> bool:
    """Note which slots share an index. False if an index does not join exactly two."""
    places = [(field, slot) for field in fields for slot in range(field.rank)]
    for label in set(labels):
        ends = [place for place, own in zip(places, labels, strict=True) if own == label]
        if len(ends) != 2:
            return False
        links[ends[0]].add(ends[1])
        links[ends[1]].add(ends[0])
    return True


def _step(links: dict[Place, set[Place]], places: Iterable[Place]) -> set[Place]:
    return {following for place in places for following in links[place]}


def from_propagator(terms: Sequence[Any], reciprocal: Any) -> list[Any]:
    """The terms of Σ = 1/G₀ − 1/G, from those of G and the ``reciprocal`` 1/G₀."""
    inverse: list[Any] = [reciprocal]
    for n in range(1, len(terms)):
        inverse.append(-reciprocal * sum(terms[n - k] * inverse[k] for k in range(n)))
    return [0, *(-term for term in inverse[1:])]
