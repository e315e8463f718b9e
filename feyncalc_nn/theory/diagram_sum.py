"""The perturbation series of any action: from its rules to the closed form of each order."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sympy

from feyncalc_nn.blocks.closed_form import ClosedForm
from feyncalc_nn.blocks.structure import Gloss
from feyncalc_nn.blocks.symbolic import SymbolicReducer
from feyncalc_nn.diagrams.diagram import Diagram
from feyncalc_nn.diagrams.select import PruningRule, surviving
from feyncalc_nn.fields.observable import Observable
from feyncalc_nn.fields.rules import FeynmanRules
from feyncalc_nn.fields.tensors import Contraction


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

    def closed_form(self, diagrams: Sequence[Diagram], only: Diagram | None = None) -> ClosedForm:
        """The sum of the diagrams of one order, or the share of ``only``.

        A diagram with a frequency integral stays in the sum as a symbol, so it is not overlooked.
        """
        contractions: list[Contraction] = []
        for number, diagram in enumerate(diagrams, start=1):
            if only is not None and diagram is not only:
                continue
            if diagram.frequency_integrals:
                symbol = sympy.Symbol(f"unevaluated_{diagram.order}_{number}")
                self.reducer.glossary[symbol] = Gloss(
                    rf"\mathcal{{I}}_{{{diagram.order},{number}}}",
                    f"diagram {number} of order {diagram.order}, with its weight: not evaluated, "
                    "because it holds a frequency integral",
                )
                contractions.append(Contraction(symbol, ()))
            else:
                contractions += diagram._contractions
        return self.reducer.closed_form(contractions, self.couplings)
