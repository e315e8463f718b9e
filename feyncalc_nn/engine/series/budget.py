"""The size of a derivation, estimated before any of it is done."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from feyncalc_nn.engine.blocks.patterns import count_patterns
from feyncalc_nn.engine.blocks.plan import ContractionPlan
from feyncalc_nn.engine.diagrams.count import weighted_count
from feyncalc_nn.engine.fields.observable import Observable
from feyncalc_nn.engine.fields.rules import FeynmanRules
from feyncalc_nn.engine.fields.tensors import Contraction
from feyncalc_nn.engine.fields.terms import Term
from feyncalc_nn.errors import InputError

MAX_ORDER = 20
"""Far past what can finish, and low enough that the estimate itself is immediate."""

MAX_DIAGRAMS = 30_000
MAX_CONTRACTIONS = 200_000
"""A vertex that is not symmetric in its legs, such as (φ·φ)², makes several of each diagram."""

MAX_PATTERNS = 200_000
"""The coincidence patterns of any one tensor, each of which is held in memory."""

MAX_TERMS = {"one class": 2e11, "numbers": 5e7, "symbols": 3e6}
"""Terms before any are merged. Merging gains most with one class, and least with many symbols."""

MAX_TERMS_BY_CLASSES = 3.5e8
"""Terms × classes⁴ in a closed form. Each term holds an exponent for every symbol of every class,
so memory runs out first: this is about 2 GiB."""


@dataclass(frozen=True)
class Estimate:
    """``terms`` counts each vertex written out by pattern, and ``patterns`` the largest vertex."""

    diagrams: float
    contractions: float
    terms: float
    patterns: int


def _estimate(
    rules: FeynmanRules, observable: Observable, order: int, classes: int | None
) -> Estimate:
    """The size of one order. Without ``classes``, no tensor is written out."""
    diagrams = weighted_count(rules, observable, order)
    if classes is None:
        return Estimate(diagrams, diagrams, diagrams, 0)

    def patterns(vertex: Term) -> int:
        ranks = (factor.tensor.rank for factor in vertex.factors if factor.tensor.rank > 1)
        return max(
            math.prod(count_patterns(rank, classes) for rank in ranks),
            int(classes ** len(vertex.summed)),
        )

    def variants(vertex: Term) -> int:
        if vertex.order > order:
            return 1
        return len(vertex.symmetrised) if vertex.leg_orders <= MAX_PATTERNS else vertex.leg_orders

    def terms(vertex: Term) -> int:
        return variants(vertex) * (patterns(vertex) if 0 < vertex.order <= order else 1)

    used = [vertex for vertex in rules.vertices if vertex.order <= order]
    return Estimate(
        diagrams,
        weighted_count(rules, observable, order, cost=variants),
        weighted_count(rules, observable, order, cost=terms),
        max((max(patterns(vertex), vertex.leg_orders) for vertex in used), default=0),
    )


MAX_SECONDS = 60


def spoken(seconds: float) -> str:
    for unit, length in [("years", 3.156e7), ("days", 86400), ("hours", 3600), ("minutes", 60)]:
        if seconds > 2 * length:
            return "ages" if seconds > 1e11 else f"about {seconds / length:,.0f} {unit}"
    return f"about {seconds:.0f} s"


def generation_seconds(rules: FeynmanRules, observable: Observable, order: int) -> float:
    for n in range(order + 1):
        if (count := weighted_count(rules, observable, n)) > MAX_DIAGRAMS:
            return math.inf
    return count / MAX_DIAGRAMS * MAX_SECONDS


def listing_seconds(
    rules: FeynmanRules, observable: Observable, order: int, classes: int, symbolic: bool
) -> float:
    kind = "one class" if classes == 1 else "symbols" if symbolic else "numbers"
    most = min(
        MAX_TERMS[kind], MAX_TERMS_BY_CLASSES / classes**4 if kind == "symbols" else math.inf
    )
    for n in range(order + 1):
        size = _estimate(rules, observable, n, classes)
        share = max(
            size.diagrams / MAX_DIAGRAMS,
            size.patterns / MAX_PATTERNS,
            size.contractions / MAX_CONTRACTIONS,
            size.terms / most,
        )
        if share > 1:
            break
    return share * MAX_SECONDS * 10 ** (order - n)


def refuse_wide_contractions(contractions: Sequence[Contraction], classes: int) -> None:
    """Every pattern of a tensor's slots is held in memory, as is each of the open indices."""
    plan = ContractionPlan(contractions)
    steps = [step for step, _ in plan.links.values()]
    width = max((max(len(s.slots), len(s.keep) - len(plan.members)) for s in steps), default=0)
    if (patterns := count_patterns(width, classes)) > MAX_PATTERNS:
        raise InputError(
            f"the sum is too large to finish: it holds {width} indices at once, which have "
            f"{patterns:,} patterns. The limit is {MAX_PATTERNS:,}"
        )
