"""The polynomial ring in which sums are done, and the way back to rational functions."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import flint
import sympy

from feyncalc_nn.engine.formulas.rational import Polynomial, Rational, Ring, narrowed, split

Monomial = tuple[tuple[sympy.Expr, int], ...]


class Localisation:
    """A ring for ``values``, with the reciprocal of each denominator as a further generator.

    It is over the integers where it can be, since each sum of fractions costs a gcd. Results come
    back as coefficients of the monomials in ``grouping``, in the smaller ``ring`` of the other
    variables: there may be hundreds of cumulants, and every term would hold an exponent for each.
    That ring can also hold the expressions in ``kept``.
    """

    def __init__(
        self,
        values: Iterable[sympy.Expr],
        definitions: Mapping[sympy.Symbol, sympy.Expr],
        grouping: Collection[sympy.Expr],
        kept: Collection[sympy.Expr],
    ) -> None:
        values = set(values)
        wide = Ring([*values, *kept], definitions)
        self._values = {value: wide.convert(value).cancelled() for value in values}
        below = sorted({n for value in self._values.values() for n in value.denominator})
        needed = set(Ring(kept, definitions).variables)
        needed.update(*(wide.narrowed(wide.factors[n])[1] for n in below))
        self._variables = wide.variables
        self._outer = wide.positions(set(grouping) - needed)
        inner = sorted(set(range(len(wide.variables))).difference(self._outer))
        self.ring = Ring([wide.variables[n] for n in inner], definitions)

        self._below, self._width = below, len(self.ring.variables)
        whole = all(c.q == 1 for value in self._values.values() for c in value.numerator.coeffs())
        self._kind = flint.fmpz_mpoly_ctx if whole else flint.fmpq_mpoly_ctx
        self._context: Any = self._kind.get(("x", len(wide.variables) + len(below)))
        self._narrowing = {n: k for k, n in enumerate(inner)}
        self._fractions = flint.fmpq_mpoly_ctx.get(("x", self._width + len(below)))
        factors = [
            wide.factors[n].project_to_context(self.ring.context, self._narrowing) for n in below
        ]
        self._factors = {
            self.ring.number_of(f): f.project_to_context(self._fractions) for f in factors
        }
        self._narrowing |= {len(wide.variables) + k: self._width + k for k in range(len(below))}

    def polynomial(self, expression: sympy.Expr) -> Polynomial:
        """One of the ``values``, in the ring of the sums."""
        value = self._values[expression]
        below, whole = (
            [value.denominator[n] for n in self._below],
            self._kind is flint.fmpz_mpoly_ctx,
        )
        terms = value.numerator.terms()
        return self._context.from_dict({(*e, *below): c.p if whole else c for e, c in terms})

    def groups(self, total: Polynomial | int) -> Iterator[tuple[Monomial, Rational]]:
        """A result of the sums, as monomials with their coefficients."""
        for exponents, part in split(self._context.constant(0) + total, self._outer).items():
            # FLINT's work on each term grows as the product of the widths of the two rings.
            held, used = narrowed(part)
            places: dict[int | str, int | str] = {
                k: self._narrowing[n] for k, n in enumerate(used) if n in self._narrowing
            }
            small: Polynomial
            small = flint.fmpq_mpoly(held, flint.fmpq_mpoly_ctx.get(("held", len(used))))
            small = small.project_to_context(self._fractions, places)
            yield monomial_of(self._variables, exponents), self._over_one_denominator(small)

    def _over_one_denominator(self, polynomial: Polynomial) -> Rational:
        generators, denominator = polynomial.context().gens(), Counter[int]()
        for k, (number, factor) in enumerate(self._factors.items(), self._width):
            # Horner's rule for factorᵈ × polynomial(1/factor), of degree d in that reciprocal.
            rest, polynomial = polynomial, polynomial * 0
            denominator[number] = int(rest.degrees()[k])
            lowest = int(rest.term_content().degrees()[k])
            rest //= generators[k] ** lowest
            for _ in range(lowest, denominator[number] + 1):
                rest, coefficient = divmod(rest, generators[k])
                polynomial = polynomial * factor + coefficient
        return Rational(self.ring, polynomial.project_to_context(self.ring.context), +denominator)


def monomial_of(variables: Iterable[sympy.Expr], exponents: Iterable[int]) -> Monomial:
    return tuple([(x, power) for x, power in zip(variables, exponents, strict=False) if power])
