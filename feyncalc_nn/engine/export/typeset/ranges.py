"""What is written about fields whose indices have ranges of their own."""

import itertools
import math
from collections.abc import Iterable, Sequence

import sympy

from feyncalc_nn.engine.diagrams.diagram import Diagram, contractions_of, lines_of, vertices_of
from feyncalc_nn.engine.export.typeset.breaking import Piece
from feyncalc_nn.engine.export.typeset.dialects import Equation
from feyncalc_nn.engine.export.typeset.notation import Notation
from feyncalc_nn.engine.fields.pairings import as_deltas, line_ends
from feyncalc_nn.engine.fields.rules import FeynmanRules
from feyncalc_nn.engine.fields.tensors import Contraction, Factor, Pairings, Slot
from feyncalc_nn.engine.fields.terms import Leg, Term
from feyncalc_nn.engine.recursions.schwinger_dyson.one_diagram import in_sizes

MAX_LEG_ORDERS = 120
"""A vertex with more ways to order its legs, such as tr M⁶, is written in one of them."""

MAX_PRODUCTS = 300


def shapes(terms: Iterable[Term], notation: Notation) -> list[Equation]:
    """A line for each field with ranges, since the letters of its indices do not tell them."""
    rows = []
    for field, sizes in {
        leg.field: leg.sizes for t in terms for leg in t.legs if leg.sizes
    }.items():
        written = (notation.dialect.join(notation.writer.expression(size)) for size in sizes)
        pairs = zip(written, sizes, strict=True)
        shape = r" \times ".join(f"({text})" if size.is_Add else text for text, size in pairs)
        kind = "Hermitian, " if field.hermitian else "symmetric, " if field.symmetric else ""
        text = rf"\text{{with }} {notation.head(field)} \text{{ {kind}of size }} {shape}"
        rows.append(Equation("", [Piece(text)]))
    return rows


def about_strands(rules: FeynmanRules) -> list[str]:
    """A caption for pictures, if their double lines could be taken for one ribbon graph each."""
    lines = [line.inverse for line in rules.propagators if line.head.rank > 1]
    fields = ([leg.field for leg in v.legs if leg.field.rank > 1] for v in rules.vertices)
    twisted = any(isinstance(line, Pairings) and len(line.terms) > 1 for line in lines)
    several = twisted or any(len(own) > len(set(own)) for own in fields)
    return ["each picture sums all routes of its strands, planar or not"] * several


def along_indices(legs: Sequence[Leg]) -> list[Leg]:
    """Legs in the order of a trace: each starts, if it can, on the index that the last ends on."""
    waiting, ordered = list(legs), list[Leg]()
    while waiting:
        last = ordered[-1].slots if ordered else ()
        following = max(
            waiting,
            key=lambda leg: (
                leg.slots == last,
                leg.slots[:1] == last[-1:],
                bool({*leg.slots} & {*last}),
            ),
        )
        waiting.remove(following)
        ordered.append(following)
    return ordered


def written_out(diagram: Diagram) -> list[Contraction] | None:
    """The contractions with each line of deltas spelt out, or None if they are too many.

    A diagram of nothing but deltas is summed, to a polynomial in the sizes.
    """
    lines = [line.propagator.inverse for line in lines_of(diagram)]
    patterns, vertices = (
        [line for line in lines if isinstance(line, Pairings)],
        vertices_of(diagram),
    )
    if not patterns:
        return list(contractions_of(diagram))
    if (value := in_sizes(diagram)) is not None:
        return [Contraction(value, ())]
    if any(vertex.leg_orders > MAX_LEG_ORDERS for vertex in vertices):
        return None
    choices = [*(v.symmetrised for v in vertices), *(line.terms for line in patterns)]
    if math.prod(map(len, choices)) > MAX_PRODUCTS:
        return None
    return [part for whole in contractions_of(diagram) for part in in_deltas(whole)]


def in_deltas(whole: Contraction) -> list[Contraction]:
    """The same contraction as a sum, with Kronecker deltas for its `Pairings`."""

    def terms(factor: Factor) -> Sequence[Contraction]:
        if not isinstance(factor.tensor, Pairings):
            return [Contraction(sympy.S.One, (factor,))]
        ends = line_ends(factor.tensor.rank // 2)
        names: dict[Slot, Slot] = dict(zip(ends, factor.slots, strict=True))
        return [part.renamed(names) for part in as_deltas(factor.tensor.terms)]

    return [
        Contraction(
            sympy.Mul(whole.coefficient, *(part.coefficient for part in parts)),
            tuple(factor for part in parts for factor in part.factors),
        )
        for parts in itertools.product(*map(terms, whole.factors))
    ]
