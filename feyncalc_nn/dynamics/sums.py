"""The numbers of a series: its terms, a Padé value, and where the terms begin to grow."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy

from feyncalc_nn.engine.series.derivation import Derivation

_SEARCHED = 64
"""The intervals between 0 and the value of the expansion parameter in which a pole is sought."""


class SeriesValues(NamedTuple):
    """``terms[order, point]``, and the Padé form's ``degrees`` and its value at each point."""

    terms: np.ndarray
    pade: np.ndarray
    degrees: tuple[int, int]


def sums_at(
    derivation: Derivation, points: Sequence[Mapping[str, sympy.Expr | float]]
) -> SeriesValues:
    """The series at each point, which gives a value to each of its symbols."""
    # The equations for a Padé form lose about one digit for each order.
    with mpmath.workdps(30 + 2 * len(derivation.terms)):
        exact = [{name: _number(value) for name, value in point.items()} for point in points]
        rows = []
        for term in derivation.terms:
            function, symbols = term.closed_form.lambdify("mpmath"), term.closed_form.symbols
            rows.append([function(**{s.name: point[s.name] for s in symbols}) for point in exact])
        # A series in g² is one in its own variable, and so is one that starts late.
        present = [n for n, term in enumerate(derivation.terms) if term.expression != 0] or [0]
        stride = math.gcd(*(n - present[0] for n in present)) or 1
        count = len(rows[present[0] :: stride])
        pade = [_pade(list(column[present[0] :: stride])) for column in zip(*rows, strict=True)]
    degrees = present[0] + (count - 1) // 2 * stride, count // 2 * stride
    degrees = degrees if len(present) > 1 else (len(rows) - 1, 0)
    terms, values = np.array(rows, dtype=complex), np.array(pade, dtype=complex)
    return (
        SeriesValues(terms, values, degrees)
        if terms.imag.any()
        else SeriesValues(terms.real, values.real, degrees)
    )


def _number(value: sympy.Expr | float) -> Any:
    if isinstance(value, sympy.Expr) and not value.is_Rational:
        return mpmath.mpf(value.evalf(mpmath.mp.dps))
    return value


def _pade(terms: list[Any]) -> Any:
    """The diagonal form, or the one below it, of Σ terms[n] zⁿ at z = 1. NaN past a pole."""
    terms = list(itertools.dropwhile(lambda term: term == 0, terms)) or [mpmath.mpf(0)]
    # Where the equations are singular, a form of lower degree already matches the series.
    for below in range(len(terms) // 2, 0, -1):
        above, padded = len(terms) - 1 - below, [*terms, *[0] * below]
        rows = [[padded[above + i - k] for k in range(below)] for i in range(below)]
        try:
            denominator = [1, *mpmath.lu_solve(rows, [-term for term in terms[above + 1 :]])]
        except (ZeroDivisionError, TypeError):
            continue
        numerator = [mpmath.fdot(denominator, terms[n::-1]) for n in range(above + 1)]
        grid = mpmath.linspace(0, 1, _SEARCHED + 1)
        top, bottom = ([mpmath.polyval(p[::-1], z) for z in grid] for p in (numerator, denominator))
        turns = (
            mpmath.re(bottom[n] * mpmath.conj(bottom[n + 1])) <= 0
            # A zero beside the pole cancels it.
            and mpmath.re(top[n] * mpmath.conj(top[n + 1])) > 0
            for n in range(_SEARCHED)
        )
        return math.nan if bottom[-1] == 0 or any(turns) else top[-1] / bottom[-1]
    return mpmath.fsum(terms)


def growing_from(terms: np.ndarray) -> int | None:
    """The order from which each term is larger than the one before, if the last one is."""
    sizes = [(order, size) for order, size in enumerate(abs(terms).max(axis=1)) if size]
    first = None
    for (order, size), (_, before) in itertools.pairwise(reversed(sizes)):
        if size <= before:
            break
        first = order
    return first
