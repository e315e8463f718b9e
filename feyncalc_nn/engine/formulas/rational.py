"""Rational functions on FLINT polynomials, with their denominators kept in factors.

Keeping the factors makes a sum cost no greatest common divisor, and lets each factor become a
generator of the ring in which the reducer works.
"""

import functools
import math
import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import flint
import sympy

from feyncalc_nn.errors import InputError

Polynomial = Any
"""A ``flint.fmpq_mpoly``."""


def _variables(expression: sympy.Expr, found: set[sympy.Expr]) -> None:
    """Collect the symbols, and whatever else is not rational in them, such as √2 or asin(x)."""
    if expression.is_Add or expression.is_Mul:
        for argument in expression.args:
            _variables(argument, found)
    elif expression.is_Pow and expression.exp.is_Integer:
        _variables(expression.base, found)
    elif not expression.is_Rational:
        found.add(expression)


class Ring:
    """The rational functions in whatever ``expressions`` hold, with ``definitions`` written out."""

    def __init__(
        self,
        expressions: Iterable[sympy.Expr],
        definitions: Mapping[sympy.Symbol, sympy.Expr] | None = None,
    ) -> None:
        self._definitions = definitions or {}
        found: set[sympy.Expr] = set()
        for expression in (*expressions, *self._definitions.values()):
            _variables(expression, found)
        self.variables = sorted(found - self._definitions.keys(), key=sympy.default_sort_key)
        # FLINT wants at least one variable.
        self.variables = self.variables or [sympy.Dummy()]
        self.context = flint.fmpq_mpoly_ctx.get(("x", len(self.variables)))
        self.factors: list[Polynomial] = []
        self._numbers: dict[tuple[Any, ...], list[int]] = {}
        generators = zip(self.variables, self.context.gens(), strict=True)
        self._known = {variable: Rational(self, gen, Counter()) for variable, gen in generators}

    def constant(self, value: Any) -> "Rational":
        return Rational(self, self.context.constant(value), Counter())

    def convert(self, expression: sympy.Expr) -> "Rational":
        if expression not in self._known:
            self._known[expression] = self._convert(expression)
        return self._known[expression]

    def _convert(self, expression: sympy.Expr) -> "Rational":
        if expression.is_Rational:
            return self.constant(flint.fmpq(expression.p, expression.q))
        if expression in self._definitions:
            # Elimination nests its steps, and their common factors would multiply up.
            return self.convert(self._definitions[expression]).cancelled()
        if expression.is_Pow:
            return self.convert(expression.base) ** int(expression.exp)
        combine = operator.add if expression.is_Add else operator.mul
        result: Rational = functools.reduce(combine, map(self.convert, expression.args))
        return result

    def factorise(self, polynomial: Polynomial) -> tuple[Any, Counter[int]]:
        """A constant, and the power of each irreducible factor by its place in ``factors``."""
        small, used = narrowed(polynomial)
        constant, found = small.factor()
        powers: Counter[int] = Counter()
        for narrow, power in found:
            factor = narrow.project_to_context(self.context, dict(enumerate(used)))
            powers[self.number_of(factor)] = int(power)
        return constant, powers

    def number_of(self, factor: Polynomial) -> int:
        """The place in ``factors`` of an irreducible polynomial, normalised as FLINT does."""
        # Polynomials cannot be hashed, and a long formula has thousands of factors.
        alike = self._numbers.setdefault(
            (len(factor), factor.leading_coefficient(), *factor.degrees()), []
        )
        for number in alike:
            if self.factors[number] == factor:
                return number
        alike.append(len(self.factors))
        self.factors.append(factor)
        return alike[-1]

    def product(self, powers: Mapping[int, int]) -> Polynomial:
        one = self.context.constant(1)
        return math.prod((self.factors[n] ** power for n, power in powers.items()), start=one)

    def vanishes(self, polynomial: Polynomial) -> bool:
        """Whether it is zero. To FLINT, √2 is one more variable, so that (√2)² − 2 is not."""
        if polynomial.is_zero() or all(variable.is_Symbol for variable in self.variables):
            return bool(polynomial.is_zero())
        return bool(sympy.expand(to_sympy(*self.narrowed(polynomial))) == 0)

    def positions(self, symbols: Iterable[sympy.Expr]) -> list[int]:
        wanted = set(symbols)
        return [n for n, variable in enumerate(self.variables) if variable in wanted]

    def narrowed(self, polynomial: Polynomial) -> tuple[Polynomial, list[sympy.Expr]]:
        """The polynomial in only the variables that it holds, and these variables."""
        small, used = narrowed(polynomial)
        return small, [self.variables[n] for n in used]


def narrowed(polynomial: Polynomial) -> tuple[Polynomial, list[int]]:
    """The polynomial in only the variables that it holds, and their positions."""
    # Exponents are dense, so with many classes nearly all of the work would be on zeros.
    used = [n for n, degree in enumerate(polynomial.degrees()) if degree > 0] or [0]
    context = type(polynomial.context()).get(("held", len(used)))
    return polynomial.project_to_context(context, {n: k for k, n in enumerate(used)}), used


def powers_of(variables: Sequence[sympy.Expr], exponents: Sequence[int]) -> list[sympy.Expr]:
    return [x ** int(power) for x, power in zip(variables, exponents, strict=True) if power]


def to_sympy(polynomial: Polynomial, variables: Sequence[sympy.Expr]) -> sympy.Expr:
    terms = polynomial.terms()
    return sympy.Add(*(sympy.Mul(rational(c), *powers_of(variables, e)) for e, c in terms))


def rational(number: Any) -> sympy.Rational:
    return sympy.Rational(int(number.p), int(number.q))


def split(polynomial: Polynomial, positions: Sequence[int]) -> dict[tuple[int, ...], Polynomial]:
    """The coefficient of each monomial in the variables at ``positions``, by its exponents."""
    context, highest = polynomial.context(), polynomial.degrees()
    groups, exponents = {}, [0] * context.nvars()

    def divide(rest: Polynomial, positions: list[int]) -> None:
        """Dividing off one variable at a time keeps the terms inside FLINT."""
        degrees = rest.degrees()
        held = [n for n in positions if degrees[n] > 0]
        for at, n in enumerate(held, start=1):
            generator = context.gen(n)
            quotient, rest = divmod(rest, generator)
            while not quotient.is_zero():
                exponents[n] += 1
                quotient, coefficient = divmod(quotient, generator)
                divide(coefficient, held[at:])
            exponents[n] = 0
        if not rest.is_zero():
            groups[tuple(exponents)] = rest

    # The variables of high degree are in the most terms, so they leave the least behind.
    divide(polynomial, sorted(positions, key=lambda n: -highest[n]))
    return groups


@dataclass(frozen=True, eq=False)
class Rational:
    """``numerator`` over the product of the ring's factors to the powers in ``denominator``."""

    ring: Ring
    numerator: Polynomial
    denominator: Counter[int]

    def __add__(self, other: "Rational") -> "Rational":
        common = self.denominator | other.denominator
        left = self.numerator * self.ring.product(common - self.denominator)
        right = other.numerator * self.ring.product(common - other.denominator)
        return Rational(self.ring, left + right, common)

    def __neg__(self) -> "Rational":
        return Rational(self.ring, -self.numerator, self.denominator)

    def __mul__(self, other: "Rational") -> "Rational":
        numerator = self.numerator * other.numerator
        return Rational(self.ring, numerator, self.denominator + other.denominator)

    def __pow__(self, power: int) -> "Rational":
        if power >= 0:
            raised = Counter({n: k * power for n, k in self.denominator.items() if power})
            return Rational(self.ring, self.numerator**power, raised)
        if self.numerator.is_zero():
            raise InputError("a denominator vanishes identically: the matrix to invert is singular")
        constant, powers = self.ring.factorise(self.numerator)
        inverse = Rational(self.ring, self.ring.product(self.denominator) / constant, powers)
        return inverse.cancelled() ** -power

    def cancelled(self) -> "Rational":
        """The same function in lowest terms."""
        numerator, denominator = self.numerator, self.denominator.copy()
        for n in denominator:
            while denominator[n]:
                quotient, remainder = divmod(numerator, self.ring.factors[n])
                if not remainder.is_zero():
                    break
                numerator = quotient
                denominator[n] -= 1
        return Rational(self.ring, numerator, +denominator)
