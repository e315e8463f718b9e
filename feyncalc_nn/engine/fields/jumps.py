"""The exponentials of response fields that jumps bring: φ(x)(exp(−w x̃) − 1) for a step w."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import sympy

from feyncalc_nn.engine.fields.tensors import Component, Field
from feyncalc_nn.engine.fields.terms import Term
from feyncalc_nn.errors import InputError


def exponentials(expression: sympy.Expr) -> list[sympy.exp]:
    """Those that hold a field. Each must be of a linear combination of response fields."""
    found = [atom for atom in expression.atoms(sympy.exp) if atom.has(Component)]
    for atom in found:
        for summand in sympy.Add.make_args(sympy.expand(atom.exp)):
            _, part = summand.as_independent(Component, as_Add=False)
            head = part.head if isinstance(part, Component) else None
            if not (isinstance(head, Field) and head.response_to):
                raise InputError(
                    f"{atom} is not a polynomial in the fields, tensors and sources, nor the "
                    "exponential of a linear combination of response fields"
                )
    return found


def truncated(expression: sympy.Expr, degree: int) -> sympy.Expr:
    """The expression with each exponential as its Taylor polynomial."""

    def taylor(exponent: sympy.Expr) -> sympy.Expr:
        return sympy.Add(*(exponent**n / math.factorial(n) for n in range(degree + 1)))

    return expression.xreplace({atom: taylor(atom.exp) for atom in exponentials(expression)})


def generic(expression: sympy.Expr) -> sympy.Expr:
    """The same to first order, but with factors that keep any of it from cancelling."""
    found = exponentials(expression)
    return expression.xreplace({atom: 1 + sympy.Dummy() * atom.exp for atom in found})


def most_open_lines(terms: Sequence[Term], sources: Mapping[sympy.Symbol, int], order: int) -> int:
    """A bound on the lines that are open at one time, and so on the response legs of any node."""

    def opened(term: Term) -> int:
        return sum(-1 if leg.field.response_to else 1 for leg in term.legs)

    def cost(term: Term) -> Fraction:
        # Two nodes of one cumulant add only one order between them.
        return term.order + Fraction(any(factor.tensor.random for factor in term.factors), 2)

    probes = sum(
        power * max((len(term.legs) for term in terms if source in term.sources), default=0)
        for source, power in sources.items()
    )
    gains = (opened(term) / cost(term) for term in terms if cost(term))
    return probes + math.ceil(order * max([Fraction(0), *gains]))
