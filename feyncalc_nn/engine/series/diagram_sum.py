"""The chain from a model to its terms: average, Feynman rules, size budget, diagrams, sums."""

from functools import cached_property

import sympy

from feyncalc_nn import _checks
from feyncalc_nn.engine.blocks.structure import structure_of
from feyncalc_nn.engine.blocks.sums import ContractionSums, Sums
from feyncalc_nn.engine.blocks.symbolic import SymbolicReducer
from feyncalc_nn.engine.diagrams.diagram import Diagram, contractions_of
from feyncalc_nn.engine.diagrams.select import PruningRule, surviving
from feyncalc_nn.engine.fields.action import AveragedAction
from feyncalc_nn.engine.fields.observable import Observable, source_powers
from feyncalc_nn.engine.fields.rules import feynman_rules
from feyncalc_nn.engine.fields.tensors import Contraction
from feyncalc_nn.engine.formulas.closed_form import UNEVALUATED, ClosedForm
from feyncalc_nn.engine.formulas.context import GlossaryEntry
from feyncalc_nn.engine.series import budget
from feyncalc_nn.engine.series.census import diagram_counts
from feyncalc_nn.engine.series.model import Model
from feyncalc_nn.errors import InputError

DISORDERS = ("gaussian", "all")


class DiagramSum:
    """An observable of a model as a sum of diagrams, through one order. None is made unasked."""

    def __init__(
        self,
        model: Model,
        observable: str | Observable,
        order: int,
        disorder: str = "gaussian",
        prune: PruningRule | None = None,
    ) -> None:
        self.order = _checks.integer("order", order, maximum=budget.MAX_ORDER)
        if prune is not None and not callable(prune):
            raise InputError(f"prune must be a function of a diagram, not {prune!r}")
        self.model, self.observable, self.prune = model, model.observable(observable), prune
        self.gaussian = _checks.choice("disorder", disorder, DISORDERS) == "gaussian"
        cumulants = 2 if self.gaussian else max(self.order + 1, 2)
        terms = model.action.average(cumulants, source_powers(self.observable)).terms
        self.averaged = AveragedAction(tuple(term for term in terms if term.order <= self.order))
        self.rules = feynman_rules(self.averaged)
        self.listed: dict[int, tuple[Diagram, ...]] = {}

    @property
    def needs_list(self) -> bool:
        """Whether diagrams are judged one by one, so that no recursion can sum or count them."""
        return self.prune is not None

    def diagrams(self, order: int) -> tuple[Diagram, ...]:
        """The list, however long it takes. `can_list` says whether to ask for it."""
        if order not in self.listed:
            self.listed[order] = surviving(self.rules, self.observable, order, self.prune)
        return self.listed[order]

    def can_list(self, order: int) -> bool:
        if order in self.listed:
            return True
        return budget.generation_seconds(self.rules, self.observable, order) <= budget.MAX_SECONDS

    def refuse_to_list(self, order: int, advice: str) -> None:
        if not self.can_list(order):
            count = self.count(order)
            size = "too many" if count is None else f"{count:,}"
            raise InputError(
                f"order {order} is too large to finish as a list: it has {size} diagrams. {advice}"
            )

    def count(self, order: int) -> int | None:
        """The number of diagrams, or None if they can neither be counted nor listed."""
        if order and order not in self.listed and not self.needs_list and self._counts:
            return self._counts[order]
        return len(self.diagrams(order)) if self.can_list(order) else None

    @cached_property
    def _counts(self) -> list[int]:
        return diagram_counts(self.rules, self.observable, self.order) or []

    @cached_property
    def reducer(self) -> SymbolicReducer:
        model = self.model
        return SymbolicReducer(structure_of(model.blocks), model.parameters, model.roles)

    def closed_forms(self, sums: Sums) -> list[ClosedForm]:
        return self.reducer.closed_forms(sums, self.model.action.couplings)

    def share(self, order: int, diagram: Diagram) -> ClosedForm:
        sums = ContractionSums([self.contractions(order, diagram)], self.reducer)
        return self.closed_forms(sums)[0]

    def contractions(self, order: int, only: Diagram | None = None) -> list[Contraction]:
        """A diagram with a frequency integral stays as a symbol, so that it is not overlooked."""
        contractions: list[Contraction] = []
        for number, diagram in enumerate(self.diagrams(order), start=1):
            if only is not None and diagram is not only:
                continue
            if diagram.frequency_integrals:
                symbol = sympy.Symbol(f"{UNEVALUATED}{order}_{number}")
                self.reducer.glossary[symbol] = GlossaryEntry(
                    rf"\mathcal{{I}}_{{{order},{number}}}",
                    f"diagram {number} of order {order}, with its weight: not evaluated, "
                    "because it holds a frequency integral",
                )
                contractions.append(Contraction(symbol, ()))
            else:
                contractions += contractions_of(diagram)
        return contractions
