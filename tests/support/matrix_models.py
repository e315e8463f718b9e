"""The actions of the standard vector, matrix and tensor models."""

from functools import cache

import sympy
from support.matrix_references import N, P

import feyncalc_nn as fc

g, j, z, alpha = sympy.symbols("g j z alpha")
ROWS = fc.indices(" ".join(f"i{n}" for n in range(100)), size=N)
COLUMNS = fc.indices(" ".join(f"a{n}" for n in range(8)), size=P)
i, k, l, m, n, o = ROWS[:6]  # noqa: E741
a, b = COLUMNS[:2]

H, S = fc.Field("M", 2, hermitian=True), fc.Field("M", 2, symmetric=True)
X, T, phi = fc.Field("X", 2), fc.Field("T", 3), fc.Field("phi")
XBAR = fc.Field("Xb", 2, conjugate_to=X, latex=r"\bar{X}")


def trace(field, power):
    return sympy.Mul(*(field[ROWS[p], ROWS[(p + 1) % power]] for p in range(power)))


def wishart(power, other=X):
    """tr (X X†)^power, where ``other`` is the conjugate of X."""
    pairs = (
        X[ROWS[p], COLUMNS[p]] * other[ROWS[(p + 1) % power], COLUMNS[p]] for p in range(power)
    )
    return sympy.Mul(*pairs)


VECTOR = -(phi[i] ** 2) / 2 - g * phi[i] ** 2 * phi[k] ** 2 / 4
QUARTIC = -trace(H, 2) / 2 - g * trace(H, 4) / 4
MELONIC = -(T[i, k, l] ** 2) / 2 - g * T[i, o, k] * T[i, l, m] * T[n, o, m] * T[n, l, k] / 4


@cache
def mean(weight, observed, order=0, **options):
    """The derivation of ⟨observed⟩."""
    action = fc.Action(weight + j * observed, sources=[j])
    return fc.derive(fc.Observable.cumulant(j), action=action, order=order, **options)


def coefficients(series):
    """The expanded coefficient of each power of g."""
    return [sympy.expand(term.expression.subs(g, 1)) for term in series.terms]


def by_diagrams(diagram):
    """A pruning rule that keeps every diagram, and so makes `derive` list them."""
