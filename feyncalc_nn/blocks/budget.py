"""The size of a derivation, estimated before any of it is done."""

import math
from dataclasses import dataclass

from feyncalc_nn.blocks.patterns import count_patterns
from feyncalc_nn.diagrams.count import weighted_count
from feyncalc_nn.errors import InputError
from feyncalc_nn.fields.observable import Observable
from feyncalc_nn.fields.rules import FeynmanRules
from feyncalc_nn.fields.terms import Term

MAX_ORDER = 20
"""Far past what can finish, and low enough that the estimate itself is immediate."""

MAX_DIAGRAMS = 30_000
MAX_PATTERNS = 200_000
"""The coincidence patterns of any one tensor, each of which is held in memory."""

MAX_TERMS = {"one class": 2e11, "numbers": 5e7, "symbols": 3e6}
"""Terms before any are merged. Merging gains most with one class, and least with many symbols."""


@dataclass(frozen=True)
class Size:
    """Diagrams, terms once each vertex is written out by pattern, and the most patterns of one."""

    diagrams: float
    terms: float
    patterns: int


def estimate(rules: FeynmanRules, observable: Observable, order: int, classes: int | None) -> Size:
    """The size of one order. Without ``classes``, no tensor is written out."""

    def patterns(vertex: Term) -> int:
        ranks = (factor.tensor.rank for factor in vertex.factors if factor.tensor.rank > 1)
        return math.prod(count_patterns(rank, classes) for rank in ranks) if classes else 1

    def cost(vertex: Term) -> float:
        return patterns(vertex) * len(vertex.symmetrised) if 0 < vertex.order <= order else 1

    return Size(
        weighted_count(rules, observable, order),
        weighted_count(rules, observable, order, cost=cost),
        max((patterns(vertex) for vertex in rules.vertices if vertex.order <= order), default=0),
    )


def refuse_if_too_large(
    size: Size, order: int, classes: int, *, symbolic: bool, advice: str
) -> None:
    kind = "one class" if classes == 1 else "symbols" if symbolic else "numbers"
    for amount, limit, what in [
        (size.diagrams, MAX_DIAGRAMS, "diagrams"),
        (size.patterns, MAX_PATTERNS, "index patterns in one vertex"),
        (size.terms, MAX_TERMS[kind], "terms before merging"),
    ]:
        if amount > limit:
            raise InputError(
                f"order {order} is too large to finish: about {size.diagrams:,.0f} diagrams and "
                f"{size.terms:.1e} terms. The limit is {limit:,.0f} {what}, and it has "
                f"{amount:,.0f}. {advice}"
            )
