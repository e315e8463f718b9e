"""The perturbation series of any action: from its rules to the closed form of each order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sympy

from feyncalc_nn.engine.blocks.structure import Gloss
from feyncalc_nn.engine.blocks.symbolic import SymbolicReducer
from feyncalc_nn.engine.diagrams.diagram import Diagram
from feyncalc_nn.engine.diagrams.select import PruningRule, surviving
from feyncalc_nn.engine.fields.observable import Observable
from feyncalc_nn.engine.fields.rules import FeynmanRules
from feyncalc_nn.engine.fields.tensors import Contraction
from feyncalc_nn.engine.formulas.closed_form import UNEVALUATED, ClosedForm


@dataclass(frozen=True, eq=False)
class DiagramSum:
    """An observable as a sum of diagrams, on one block structure."""

    rules: FeynmanRules
    observable: Observable
    prune: PruningRule | None
    reducer: SymbolicReducer
    couplings: Collection[sympy.Symbol]

    def diagrams(self, order: int) -> tuple[Diagram, ...]:
        return surviving(self.rules, self.observable, order, self.prune)

    def closed_forms(self, orders: Sequence[Sequence[Diagram]]) -> list[ClosedForm]:
        """The sum of the diagrams of each order."""
        return self.reducer.closed_forms(list(map(self._contractions, orders)), self.couplings)

    def share(self, diagrams: Sequence[Diagram], diagram: Diagram) -> ClosedForm:
        """The part that one diagram has in the sum of its order."""
        return self.reducer.closed_forms([self._contractions(diagrams, diagram)], self.couplings)[0]

    def _contractions(
        self, diagrams: Sequence[Diagram], only: Diagram | None = None
    ) -> list[Contraction]:
        """A diagram with a frequency integral stays as a symbol, so that it is not overlooked."""
        contractions: list[Contraction] = []
        for number, diagram in enumerate(diagrams, start=1):
            if only is not None and diagram is not only:
                continue
            if diagram.frequency_integrals:
                symbol = sympy.Symbol(f"{UNEVALUATED}{diagram.order}_{number}")
                self.reducer.glossary[symbol] = Gloss(
                    rf"\mathcal{{I}}_{{{diagram.order},{number}}}",
                    f"diagram {number} of order {diagram.order}, with its weight: not evaluated, "
                    "because it holds a frequency integral",
                )
                contractions.append(Contraction(symbol, ()))
            else:
                contractions += diagram._contractions
        return contractions
