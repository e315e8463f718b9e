"""Sums that are planned once, and then done on any kind of coefficient."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from feyncalc_nn.engine.blocks.expansion import DeltaExpansion, absorb_vectors
from feyncalc_nn.engine.blocks.plan import ContractionPlan
from feyncalc_nn.engine.blocks.reducer import reduce
from feyncalc_nn.engine.fields.tensors import Contraction

Lift = Callable[[Any], Any]
"""Takes a value of the tables into the ring in which the sums are done."""


class Sums(Protocol):
    """Some sums, usually the orders of a series, with all the work done that is not arithmetic."""

    @property
    def inputs(self) -> Iterable[Any]:
        """Every value of the tables that `evaluate` lifts. A ring is built to hold them."""

    def evaluate(self, lift: Lift) -> list[Any]:
        """The value of each sum, by ``+``, ``-`` and ``*`` on lifted values and integers."""


class ContractionSums:
    """Each of several lists of contractions, added up."""

    def __init__(self, sums: Sequence[Sequence[Contraction]], tables: DeltaExpansion) -> None:
        self.tables = tables
        self.plans = [ContractionPlan(list(map(absorb_vectors, listed))) for listed in sums]
        self.tensors = {part: tables.deltas(part) for plan in self.plans for part in plan.slices}
        self.weights = [[tables.number(item.coefficient) for item in listed] for listed in sums]

    @property
    def inputs(self) -> list[Any]:
        entries = [value for terms in self.tensors.values() for _, value in terms]
        return [*entries, *(w for weights in self.weights for w in weights), *self.tables.sizes]

    def evaluate(self, lift: Lift) -> list[Any]:
        lifted = {
            part: [(pattern, lift(value)) for pattern, value in terms]
            for part, terms in self.tensors.items()
        }
        return [
            reduce(
                plan,
                [lifted[part] for part in plan.slices],
                [lift(weight) for weight in weights],
                [lift(size) for size in self.tables.sizes],
                [self.tables.class_of(member) for member in plan.members],
            )
            for plan, weights in zip(self.plans, self.weights, strict=True)
        ]
