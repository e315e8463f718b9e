"""A derivation as the JSON object that ``feyncalc-nn derive --json`` prints."""

from contextlib import suppress
from typing import Any

from feyncalc_nn.engine.formulas.asymptotics import LargeSize, glossary_of
from feyncalc_nn.engine.formulas.closed_form import context_of
from feyncalc_nn.engine.series.derivation import Derivation, SeriesTerm, diagram_sum_of
from feyncalc_nn.errors import InputError

FORMAT = 1


def large_size(term: SeriesTerm, depth: int | None = None) -> LargeSize | None:
    """The term at large size. Unasked, it is worked out only where that is quick and meaningful.

    The limit of several general classes needs every abbreviation expanded, which grows fast.
    """
    if term.unevaluated:
        return None
    if depth is not None:
        return term.closed_form.large_size(depth)
    sizes = context_of(term.closed_form).sizes
    quick = len(sizes) == 1 or (len(sizes) == 2 and term.order <= 1)
    indexed = any(line.inverse for line in diagram_sum_of(term).rules.propagators)
    if quick and indexed and all(size.is_Symbol for size in sizes):
        # Entries need not be rational in the size, and then there is no expansion to give.
        with suppress(InputError):
            return term.closed_form.large_size()
    return None


def record(derivation: Derivation, depth: int | None) -> dict[str, Any]:
    legend: dict[str, str] = {}
    terms = []
    for term in derivation.terms:
        form = term.closed_form
        legend |= {str(symbol): meaning for symbol, meaning in form.legend.items()}
        # Written out, the abbreviations of many classes would nest to an enormous length.
        expression = form.expression if len(derivation.blocks.sizes) <= 3 else form.compact
        entry = {
            "order": term.order,
            "diagrams": len(term.diagrams),
            "expression": str(expression),
            "compact": str(form.compact),
            "abbreviations": {str(s): str(value) for s, value in form.abbreviations.items()},
            "complete": term.complete,
        }
        if (large := large_size(term, depth)) is not None:
            entry["limit"] = None if large.limit is None else str(large.limit)
            entry["growth"] = large.growth
            entry["leading"] = str(large.leading)
            entry["conditions"] = [f"{condition} != 0" for condition in large.conditions]
            if depth is not None:
                entry["large_size"] = {str(k): str(c) for k, c in large.coefficients.items()}
            used = large.expression.free_symbols.union(*(c.free_symbols for c in large.conditions))
            legend |= {str(s): item.meaning for s, item in glossary_of(large).items() if s in used}
        terms.append(entry)
    return {
        "format": FORMAT,
        "settings": derivation.settings,
        "terms": terms,
        "symbols": dict(sorted(legend.items())),
        "notes": list(derivation.notes),
    }
