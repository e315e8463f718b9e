"""Why an equation that fits its series, or its root, may still not be that of the action."""

from collections.abc import Iterable, Mapping

import sympy

from feyncalc_nn.engine.fields.action import terms_of
from feyncalc_nn.engine.fields.rules import Propagator
from feyncalc_nn.engine.fields.tensors import Pairings
from feyncalc_nn.engine.fields.terms import parameters_of
from feyncalc_nn.engine.large_n.skeletons import Leading
from feyncalc_nn.engine.series.derivation import Derivation


def unseen_interactions(series: Derivation) -> str | None:
    """No spare order can bear an equation out against a vertex that no diagram has held yet."""
    seen = {symbol for term in series.terms for symbol in term.closed_form.symbols}
    absent = set(parameters_of(series.action.expression)) - seen
    unseen = dict.fromkeys(
        " ".join(leg.field.name for leg in term.legs)
        for term in terms_of(series.action)
        if term.order and not term.sources
        if term.order >= len(series.terms) or term.coefficient.has(*absent)
    )
    if not unseen:
        return None
    return f"the series has no diagram yet with the vertex {' or '.join(unseen)}"


def unstable_fields(part: Leading, points: Iterable[Mapping[sympy.Symbol, sympy.Expr]]) -> set[str]:
    """The observed fields whose bare variance is negative at some point, as in a double well.

    An auxiliary field may have that sign on purpose, so the others are left alone.
    """
    rules, scaling = part.series.rules, part.scaling
    observed = {leg.field for vertex in rules.vertices if vertex.sources for leg in vertex.legs}
    variances = {
        line.head.name: _variance(line)
        for line in rules.propagators
        if line.head in observed and not line.retarded
    }
    if scaling:
        size = {scaling.size: sympy.Dummy(positive=True)}
        variances = {x: v.xreplace(scaling.values).xreplace(size) for x, v in variances.items()}
    return {x for at in points for x, v in variances.items() if v.xreplace(at).is_negative}


def _variance(line: Propagator) -> sympy.Expr:
    """That of a component whose indices differ, up to a positive factor. NaN if it needs blocks."""
    if not isinstance(line.inverse, Pairings):
        return sympy.nan if line.inverse else line.coefficient
    rank = line.head.rank
    through = (
        value
        for points, value in line.inverse.terms
        if sorted(points[:rank]) == sorted(points[rank:]) == [*range(rank)]
    )
    return line.coefficient * sympy.Add(*through)
