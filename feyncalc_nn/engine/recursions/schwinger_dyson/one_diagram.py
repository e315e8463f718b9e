"""The value of one diagram that holds nothing but deltas, summed over the routes of its strands.

A diagram does not say which leg of a vertex each line takes. Listing the choices gives 6ⁿ terms
for n vertices tr M⁴, so here lines are laid one by one, and equal networks of open legs merge.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import sympy

from feyncalc_nn._progress import progress
from feyncalc_nn.engine.diagrams.diagram import Diagram, is_static, lines_of, vertices_of
from feyncalc_nn.engine.fields.tensors import Index, Pairings
from feyncalc_nn.engine.fields.terms import Term
from feyncalc_nn.engine.recursions.schwinger_dyson.networks import Clusters, Network, OpenLeg


def in_sizes(diagram: Diagram) -> sympy.Expr | None:
    """The diagram with its weight, or None if it holds a tensor, a time integral or no range."""
    vertices, lines = vertices_of(diagram), lines_of(diagram)
    inverses = [line.propagator.inverse for line in lines if line.propagator.inverse]
    tables = [inverse for inverse in inverses if isinstance(inverse, Pairings)]
    if not tables or tables != inverses or any(v.factors for v in vertices):
        return None
    if not is_static(diagram):
        return None
    sizes = list(dict.fromkeys(size for table in tables for size in table.sizes))
    factors = list(dict.fromkeys([*sizes, *(value for t in tables for _, value in t.terms)]))
    ring, *generators = sympy.ring([sympy.Dummy() for _ in factors], sympy.ZZ)
    of = {x: ring.one if x == 1 else own for x, own in zip(factors, generators, strict=True)}
    # A leg's kind is its vertex and its field, so that a line finds the legs that it may take.
    owned = ((n, leg.field) for n, vertex in enumerate(vertices) for leg in vertex.legs)
    kinds = {key: kind for kind, key in enumerate(dict.fromkeys(owned))}
    members = sorted(set().union(*(vertex.external for vertex in vertices)))
    clusters = Clusters({kind for (_, field), kind in kinds.items() if field.symmetric})

    def network_of(number: int, vertex: Term) -> Network:
        legs, classes = [], dict[int, int]()
        for field, slots, own in vertex.legs:
            indices = [~members.index(s) if isinstance(s, Index) else s for s in slots]
            classes |= dict(zip(indices, map(sizes.index, own), strict=True))
            legs.append((kinds[number, field], tuple(indices)))
        glued = clusters.glued(legs, [classes[n] for n in range(len(vertex.summed))], ())
        assert glued is not None
        return glued[0]

    start = (cluster for n, vertex in enumerate(vertices) for cluster in network_of(n, vertex))
    totals: dict[Network, Any] = {tuple(sorted(start)): ring.one}
    with progress("lines of one diagram", len(lines)) as advance:
        for tail, head, line in lines:
            terms = line.inverse.terms if isinstance(line.inverse, Pairings) else [((), 1)]
            ends = kinds[head, line.head], kinds[tail, line.tail]
            following: dict[Network, Any] = {}
            for (network, value), (points, factor) in itertools.product(totals.items(), terms):
                for made, closed in _joined(clusters, network, ends, points):
                    part = value * of.get(factor, 1)
                    for number in closed:
                        part *= of[sizes[number]]
                    following[made] = following.get(made, 0) + part
            totals = following
            advance()
    return sympy.Mul(
        diagram.scale,
        diagram.weight,
        *(vertex.coefficient for vertex in vertices),
        *(line.propagator.coefficient for line in lines),
        sympy.factor(totals.get((), ring.zero).as_expr(*factors)),
    )


def _joined(
    clusters: Clusters, network: Network, ends: tuple[int, int], points: Sequence[int]
) -> Iterator[tuple[Network, list[int]]]:
    """Each way to lay one pattern of deltas between legs of these two kinds."""
    legs: list[OpenLeg] = []
    classes: list[int] = []
    untouched = []
    for number in network:
        own, more = clusters[number]
        if all(kind not in ends for kind, _ in own):
            untouched.append(number)
            continue
        legs += [(kind, tuple(i if i < 0 else i + len(classes) for i in at)) for kind, at in own]
        classes += more
    choices = ([n for n, (kind, _) in enumerate(legs) if kind == end] for end in ends)
    for one, other in itertools.product(*choices):
        if one != other:
            slots = legs[one][1] + legs[other][1]
            deltas = [(slots[points.index(p)], slot) for p, slot in zip(points, slots, strict=True)]
            left = [leg for n, leg in enumerate(legs) if n not in (one, other)]
            if glued := clusters.glued(left, classes, deltas):
                yield tuple(sorted([*glued[0], *untouched])), glued[1]
