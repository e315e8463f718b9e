"""From an action to closed forms."""

import warnings
from collections import Counter
from typing import Any

import sympy

from feyncalc_nn import _checks
from feyncalc_nn.engine.blocks.structure import Blocks
from feyncalc_nn.engine.blocks.symbolic import SymbolicReducer
from feyncalc_nn.engine.diagrams.diagram import Diagram
from feyncalc_nn.engine.diagrams.select import PruningRule, surviving
from feyncalc_nn.engine.fields.action import Action, AveragedAction
from feyncalc_nn.engine.fields.observable import Observable
from feyncalc_nn.engine.fields.rules import feynman_rules
from feyncalc_nn.engine.fields.tensors import Component, Contraction, Cumulant, omega
from feyncalc_nn.engine.fields.terms import as_expression, read_terms
from feyncalc_nn.engine.formulas.closed_form import ClosedForm
from feyncalc_nn.engine.series import budget
from feyncalc_nn.engine.series.derivation import Derivation, SeriesTerm
from feyncalc_nn.engine.series.diagram_sum import DiagramSum
from feyncalc_nn.errors import InputError, ReliabilityWarning
from feyncalc_nn.regression.series.kernel_blocks import kernel_symbols
from feyncalc_nn.regression.series.msrdj import KERNEL, OBSERVABLES, highest_cumulant, msrdj_action

OVERRIDE = "To try it anyway, pass force=True (--force on the command line)."


def derive(
    observable: str | Observable = "mean",
    *,
    order: int = 1,
    blocks: str | int | Blocks = "symmetric",
    disorder: str = "gaussian",
    action: Action | None = None,
    prune: PruningRule | None = None,
    force: bool = False,
) -> Derivation:
    """Derive the closed form of an observable, order by order.

    ``observable`` is mean, variance, training-variance, test-variance, posterior-variance or loss,
    or an `Observable` of your own ``action``. ``blocks`` is "symmetric" for the mirrored classes
    of Lindner et al.'s (38), a number of general classes, or your own `Blocks`. ``disorder`` keeps
    the "gaussian" cumulants or "all". ``prune`` is given each diagram, and returns a reason to
    leave it out. ``force`` starts a derivation that is estimated to be too large.
    """
    action, observable, averaged = _prepare(action, observable, order, disorder, prune)
    order = int(order)
    structure = blocks if isinstance(blocks, Blocks) else kernel_symbols(blocks).blocks()
    structure._check(averaged.terms)
    rules, classes = feynman_rules(averaged), len(structure.sizes)
    if not force:
        for n in range(order + 1):
            budget.refuse_if_too_large(
                rules, observable, n, classes, symbolic=True, advice=OVERRIDE
            )

    reducer = SymbolicReducer(structure, _parameters(action.expression) - set(action.sources))
    series = DiagramSum(rules, observable, prune, reducer, action.couplings)
    diagrams = [series.diagrams(n) for n in range(order + 1)]
    cut = _first_truncated(averaged, structure, order) if disorder == "gaussian" else order + 1
    terms = [
        SeriesTerm(n, diagrams[n], form._replace(truncated=n >= cut), series)
        for n, form in enumerate(series.closed_forms(diagrams))
    ]

    notes = []
    if cut <= order:
        notes.append(
            f"Gaussian terms from order {cut} on are incomplete: higher cumulants are of the same "
            "order, and can cancel most of them. Use disorder 'all' for the full terms."
        )
    if left := sum(len(term.unevaluated) for term in terms):
        notes.append(
            f"{left} of the diagrams hold a frequency integral and were not evaluated; each stands "
            "in the result as a symbol unevaluated_<order>_<number>."
        )
    for note in notes:
        warnings.warn(note, ReliabilityWarning, stacklevel=2)
    settings = {
        "observable": observable.name,
        "order": order,
        "blocks": "custom" if blocks is structure else blocks if blocks == "symmetric" else classes,
        "disorder": disorder,
        "pruning_rule": prune is not None,
    }
    return Derivation(
        observable, action, averaged, rules, structure, tuple(terms), settings, tuple(notes)
    )


def enumerate_diagrams(
    observable: str | Observable = "mean",
    *,
    order: int = 1,
    disorder: str = "gaussian",
    action: Action | None = None,
    prune: PruningRule | None = None,
    force: bool = False,
) -> tuple[Diagram, ...]:
    """The diagrams of exactly this order, without reducing them. Arguments are as for `derive`."""
    _, observable, averaged = _prepare(action, observable, order, disorder, prune)
    rules = feynman_rules(averaged)
    if not force:
        for n in range(int(order) + 1):
            budget.refuse_if_too_large(
                rules, observable, n, classes=None, symbolic=True, advice=OVERRIDE
            )
    return surviving(rules, observable, int(order), prune)


def contract(expression: Any, blocks: Blocks) -> ClosedForm:
    """The closed form of a polynomial in tensors, with its summed indices summed."""
    if not isinstance(blocks, Blocks):
        raise InputError(f"blocks must be a Blocks, such as derivation.blocks, not {blocks!r}")
    expression = as_expression("the expression", expression)
    terms = read_terms(expression)
    for term in terms:
        if term.legs:
            raise InputError(f"{term.legs[0].field.name} is a field; only tensors are contracted")
        if random := [factor.tensor.name for factor in term.factors if factor.tensor.random]:
            raise InputError(f"{random[0]} is random; contract {random[0]}.cumulant(k) instead")
    blocks._check(terms)
    contractions = [Contraction(term.coefficient, term.factors) for term in terms]
    return SymbolicReducer(blocks, _parameters(expression)).closed_forms([contractions])[0]


def _first_truncated(averaged: AveragedAction, blocks: Blocks, order: int) -> int:
    """The first order at which Gaussian disorder leaves out a cumulant, or one past the last.

    The kernel of real data is never Gaussian. Other disorder is what the blocks say it is.
    """
    tensors = {factor.tensor for term in averaged.terms for factor in term.factors}
    random = {tensor.of for tensor in tensors if isinstance(tensor, Cumulant)}
    for n in range(2, order + 1):
        if any(tensor == KERNEL or blocks._holds(tensor.cumulant(n + 1)) for tensor in random):
            return n
    return order + 1


def _parameters(expression: sympy.Expr) -> set[sympy.Symbol]:
    return expression.free_symbols - expression.atoms(Component) - {omega}


def _prepare(
    action: Action | None, observable: str | Observable, order: int, disorder: str, prune: Any
) -> tuple[Action, Observable, AveragedAction]:
    """Check the arguments, and average the action as far as this order needs."""
    order = _checks.integer("order", order, maximum=budget.MAX_ORDER)
    if prune is not None and not callable(prune):
        raise InputError(f"prune must be a function of a diagram, not {prune!r}")
    if not isinstance(observable, Observable):
        observable = OBSERVABLES[_checks.choice("observable", observable, OBSERVABLES)]
        action = msrdj_action(observable.name) if action is None else action
    action = msrdj_action() if action is None else action
    if not isinstance(action, Action):
        raise InputError(f"action must be an Action, not {action!r}")
    sources: Counter[sympy.Symbol] = observable._sources
    if missing := [str(source) for source in sources if source not in action.sources]:
        raise InputError(
            f"the observable needs the source {missing[0]}, but the action's sources are "
            f"{list(action.sources)}"
        )
    averaged = action.average(highest_cumulant(disorder, order), sources)
    return action, observable, averaged._through(order)
