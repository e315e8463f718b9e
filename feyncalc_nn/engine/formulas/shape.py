"""Write a rational function as a paper would: grouped, factored, with named denominators."""

import functools
import operator
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sympy

from feyncalc_nn._progress import progress
from feyncalc_nn.engine.formulas.localisation import Monomial, monomial_of
from feyncalc_nn.engine.formulas.rational import (
    Polynomial,
    Rational,
    Ring,
    powers_of,
    rational,
    split,
    to_sympy,
)


class Group(NamedTuple):
    """A monomial's coefficient in lowest terms, by the powers of the ring's irreducible factors."""

    monomial: Monomial
    constant: Any
    above: Counter[int]
    below: Counter[int]


class Shaper:
    """Groups by the monomials in ``grouping`` and pulls out what the groups share.

    An irreducible factor that equals one of ``names`` is written as that symbol. Any other is
    collected over polynomials in ``inner``, as in c + b(D − 2): small integers then cancel exactly,
    which keeps the formula accurate in floating point. Variables are written as ``renamed`` says.
    """

    def __init__(
        self,
        ring: Ring,
        grouping: Collection[sympy.Expr],
        inner: Collection[sympy.Expr],
        names: Mapping[sympy.Symbol, sympy.Expr],
        renamed: Mapping[sympy.Symbol, sympy.Symbol] | None = None,
    ) -> None:
        self.renamed = renamed or {}
        self.ring = ring
        self.grouping = ring.positions(grouping)
        self.inner = set(inner)
        self._factors: dict[int, sympy.Expr] = {}
        self._polynomials: dict[tuple[Any, ...], sympy.Expr] = {}
        for symbol, definition in names.items():
            value = ring.convert(definition).cancelled()
            constant, powers = ring.factorise(value.numerator)
            if powers.total() == 1 and not value.denominator:
                name = self.renamed.get(symbol, symbol)
                self._factors.setdefault(next(iter(powers)), name / rational(constant))

    def shape(self, value: Rational) -> sympy.Expr:
        return self.written(self.factored([((), value)]))

    def factored(self, parts: Iterable[tuple[Monomial, Rational]]) -> list[Group]:
        """Σ monomial × coefficient, where the monomials hold no variable of the ring."""
        groups = []
        with progress("factoring coefficients") as advance:
            for outer, value in parts:
                for exponents, numerator in split(value.numerator, self.grouping).items():
                    part = Rational(self.ring, numerator, value.denominator).cancelled()
                    monomial = outer + monomial_of(self.ring.variables, exponents)
                    factors = self.ring.factorise(part.numerator)
                    groups.append(Group(monomial, *factors, part.denominator))
                    advance()
        return groups

    def written(self, groups: Sequence[Group]) -> sympy.Expr:
        """The formula in SymPy. Writing it can take longer than finding it did."""
        if not groups:
            return sympy.S.Zero
        above = functools.reduce(operator.and_, (group.above for group in groups))
        below = functools.reduce(operator.or_, (group.below for group in groups))
        terms = []
        with progress("writing the formula", len(groups)) as advance:
            for monomial, constant, powers, own in groups:
                leading = [rational(constant), *(x**power for x, power in monomial)]
                terms.append(self._product(leading, powers - above + (below - own)))
                advance()
        reciprocals = [self._factor(n) ** -power for n, power in below.items()]
        return self._product([sympy.Add(*terms), *reciprocals], above)

    def _product(self, leading: list[sympy.Expr], powers: Counter[int]) -> sympy.Expr:
        return sympy.Mul(*leading, *(self._factor(n) ** power for n, power in powers.items()))

    def _factor(self, number: int) -> sympy.Expr:
        if number not in self._factors:
            polynomial, variables = self.ring.narrowed(self.ring.factors[number])
            outer = [n for n, variable in enumerate(variables) if variable not in self.inner]
            variables = [self.renamed.get(variable, variable) for variable in variables]
            terms = []
            for exponents, part in split(polynomial, outer).items():
                constant, factors = part.factor()
                powers = [self._expanded(factor, variables) ** int(n) for factor, n in factors]
                terms.append(
                    sympy.Mul(rational(constant), *powers_of(variables, exponents), *powers)
                )
            self._factors[number] = sympy.Add(*terms)
        return self._factors[number]

    def _expanded(self, polynomial: Polynomial, variables: list[sympy.Expr]) -> sympy.Expr:
        """Small factors such as D − 2 recur throughout a formula."""
        key = (str(polynomial), *variables)
        if key not in self._polynomials:
            self._polynomials[key] = to_sympy(polynomial, variables)
        return self._polynomials[key]
