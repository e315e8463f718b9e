"""Write a rational function as a paper would: grouped, factored, with named denominators."""

import functools
import operator
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import sympy

from feyncalc_nn.engine.formulas.rational import (
    Rational,
    Ring,
    powers_of,
    rational,
    split,
    to_sympy,
)


class Group(NamedTuple):
    """A monomial's coefficient in lowest terms, by the powers of the ring's irreducible factors."""

    exponents: tuple[int, ...]
    constant: Any
    above: Counter[int]
    below: Counter[int]


class Factored(NamedTuple):
    """A finished formula, still in FLINT. Writing it in SymPy can take longer than finding it."""

    shaper: "Shaper"
    groups: list[Group]

    def written(self, names: Mapping[sympy.Symbol, sympy.Symbol]) -> sympy.Expr:
        return self.shaper.expression(self.groups).xreplace(names)


class Shaper:
    """Groups by the monomials in ``grouping`` and pulls out what the groups share.

    An irreducible factor that equals one of ``names`` is written as that symbol. Any other is
    collected over polynomials in ``inner``, as in c + b(D − 2): small integers then cancel exactly,
    which keeps the formula accurate in floating point.
    """

    def __init__(
        self,
        ring: Ring,
        grouping: Collection[sympy.Expr],
        inner: Collection[sympy.Expr],
        names: Mapping[sympy.Symbol, sympy.Expr],
    ) -> None:
        self.ring = ring
        self.grouping = ring.positions(grouping)
        self.inner = set(inner)
        self.written: dict[int, sympy.Expr] = {}
        for symbol, definition in names.items():
            value = ring.convert(definition).cancelled()
            constant, powers = ring.factorise(value.numerator)
            if powers.total() == 1 and not value.denominator:
                self.written.setdefault(next(iter(powers)), symbol / rational(constant))

    def shape(self, value: Rational) -> sympy.Expr:
        return self.factored(value).written({})

    def factored(self, value: Rational) -> "Factored":
        groups = []
        for exponents, numerator in split(value.numerator, self.grouping).items():
            part = Rational(self.ring, numerator, value.denominator).cancelled()
            groups.append(Group(exponents, *self.ring.factorise(part.numerator), part.denominator))
        return Factored(self, groups)

    def expression(self, groups: Sequence[Group]) -> sympy.Expr:
        if not groups:
            return sympy.S.Zero
        above = functools.reduce(operator.and_, (group.above for group in groups))
        below = functools.reduce(operator.or_, (group.below for group in groups))
        terms = [
            self._product(
                [rational(constant), *powers_of(self.ring.variables, exponents)],
                powers - above + (below - own),
            )
            for exponents, constant, powers, own in groups
        ]
        reciprocals = [self._factor(n) ** -power for n, power in below.items()]
        return self._product([sympy.Add(*terms), *reciprocals], above)

    def _product(self, leading: list[sympy.Expr], powers: Counter[int]) -> sympy.Expr:
        return sympy.Mul(*leading, *(self._factor(n) ** power for n, power in powers.items()))

    def _factor(self, number: int) -> sympy.Expr:
        if number not in self.written:
            polynomial, variables = self.ring.narrowed(self.ring.factors[number])
            outer = [n for n, variable in enumerate(variables) if variable not in self.inner]
            terms = []
            for exponents, part in split(polynomial, outer).items():
                constant, factors = part.factor()
                powers = [to_sympy(factor, variables) ** int(power) for factor, power in factors]
                terms.append(
                    sympy.Mul(rational(constant), *powers_of(variables, exponents), *powers)
                )
            self.written[number] = sympy.Add(*terms)
        return self.written[number]
