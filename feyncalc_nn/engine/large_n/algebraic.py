"""An algebraic equation for a power series G(t) = Σ c_n tⁿ whose coefficients hold symbols.

Both methods work exactly, and keep some orders spare on which the equation is then tested.
"""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import flint
import sympy

from feyncalc_nn.engine.formulas.rational import Rational, Ring, to_sympy

SPARE = 2
"""The terms that an equation must predict, beyond those that it was found from."""

Series = list[Rational]

Curve = dict[tuple[int, int], sympy.Expr]
"""The equation Σ value × G^a t^b = 0, by (a, b)."""


class Degrees(NamedTuple):
    """The degrees of an equation in G and in t."""

    in_g: int
    in_t: int

    @property
    def unknowns(self) -> int:
        return (self.in_g + 1) * (self.in_t + 1)

    @property
    def terms_needed(self) -> int:
        return self.unknowns - 1 + SPARE


def by_size() -> Iterator[Degrees]:
    """All degrees, by rising number of unknown coefficients."""
    for count in itertools.count(4):
        widths = (a for a in range(2, count // 2 + 1) if count % a == 0)
        yield from (Degrees(a - 1, count // a - 1) for a in widths)


class PowerSeries:
    """The terms from the ``first`` that is not zero, in the largest ``stride`` that skips no other.

    Orders that vanish by symmetry would otherwise pass for tests of an equation.
    """

    def __init__(self, terms: Sequence[sympy.Expr]) -> None:
        self.ring = Ring(terms)
        values = [self.ring.convert(term).cancelled() for term in terms]
        present = [n for n, value in enumerate(values) if not self.ring.vanishes(value.numerator)]
        self.first = min(present, default=0)
        self.stride = math.gcd(*(n - self.first for n in present)) or 1
        self.terms = list(terms[self.first :: self.stride])
        self._values = values[self.first :: self.stride]

    def order_of(self, count: int) -> int:
        """The order through which this many terms reach."""
        return self.first + self.stride * (count - 1)

    def skeletons(self, lines: int) -> list[sympy.Expr]:
        """The f_n of 1 − R = Σ f_n (t R^lines)ⁿ, for R = G/c₀ and n from 1.

        If G is a propagator, and each step in t adds this many of its lines, f_n is the sum of the
        skeleton self-energies of that order, closed by one more line.
        """
        ratio = [(value * self._values[0] ** -1).cancelled() for value in self._values]
        zero, found = self.ring.constant(0), []
        dressed = [zero, *self._powers(ratio, lines)[-1][:-1]]
        rest, power = [-value for value in ratio], dressed
        for n in range(1, len(ratio)):
            found.append(factor := rest[n])
            rest = [(a + -factor * b).cancelled() for a, b in zip(rest, power, strict=True)]
            power = self._product(power, dressed)
        return [self._written(value) for value in found]

    def fit(self, degrees: Degrees) -> Curve | None:
        """The one equation of these degrees that all but the spare terms allow, if they obey it."""
        places = list(itertools.product(range(degrees.in_g + 1), range(degrees.in_t + 1)))
        if not self._fits_at_a_random_point(degrees.in_g, places):
            return None
        powers, zero = self._powers(self._values, degrees.in_g), self.ring.constant(0)
        rows = [
            [powers[a][n - b] if n >= b else zero for a, b in places]
            for n in range(len(self._values))
        ]
        vector = self._null_vector(rows[:-SPARE])
        if vector is None or not all(self._dot(row, vector).numerator.is_zero() for row in rows):
            return None
        common = self.ring.product(_largest(vector))
        scale = Rational(self.ring, common, zero.denominator)
        cleared = [(value * scale).cancelled().numerator for value in vector]
        written = [to_sympy(*self.ring.narrowed(value)) for value in cleared]
        content = sympy.gcd_list(
            [c for value in written for c in [value.as_content_primitive()[0]] if value != 0]
        )
        return {p: value / content for p, value in zip(places, written, strict=True) if value != 0}

    def _fits_at_a_random_point(self, in_g: int, places: Sequence[tuple[int, int]]) -> bool:
        """The same test on numbers, which is far quicker, and rules out nearly all degrees."""
        draw = random.Random(0)
        point = [flint.fmpq(draw.randrange(10**6, 10**9)) for _ in self.ring.variables]
        at = [v.numerator(*point) / self.ring.product(v.denominator)(*point) for v in self._values]
        series, count = flint.fmpq_poly(at), len(at)
        columns = [(series**a).left_shift(b) for a, b in places]
        rows = [[column[n] for column in columns] for n in range(count)]
        reduced, rank = flint.fmpq_mat(rows[:-SPARE]).rref()
        if rank != len(places) - 1:
            return False
        pivots = [next(c for c in range(len(places)) if reduced[r, c]) for r in range(rank)]
        (free,) = set(range(len(places))) - set(pivots)
        vector = {c: -reduced[r, free] for r, c in enumerate(pivots)} | {free: 1}
        value: Any = sum(vector[c] * column for c, column in enumerate(columns))
        slope: Any = sum(
            vector[c] * a * (series ** (a - 1)).left_shift(b)
            for c, (a, b) in enumerate(places)
            if a
        )
        # Where ∂P/∂G starts at t^e, an error in the last term of G shows only e orders later.
        lag = next((n for n in range(count) if slope[n]), None)
        return lag is not None and not any(value[n] for n in range(count + lag))

    def _null_vector(self, rows: Sequence[Series]) -> Series | None:
        """By Gauss–Jordan elimination. None unless the null space is a line."""
        width, pivots = len(rows[0]), dict[int, Series]()
        for row in rows:
            if len(pivots) == width - 1:
                break
            for column, pivot in pivots.items():
                row = _eliminated(row, pivot, column)
            held = [n for n, value in enumerate(row) if not value.numerator.is_zero()]
            if held:
                column = min(held, key=lambda n: len(row[n].numerator))
                scale = row[column] ** -1
                row = [(value * scale).cancelled() for value in row]
                pivots = {c: _eliminated(pivot, row, column) for c, pivot in pivots.items()}
                pivots[column] = row
        if len(pivots) != width - 1:
            return None
        (free,) = set(range(width)) - pivots.keys()
        return [-pivots[n][free] if n in pivots else self.ring.constant(1) for n in range(width)]

    def _dot(self, left: Sequence[Rational], right: Sequence[Rational]) -> Rational:
        products = (a * b for a, b in zip(left, right, strict=True))
        return sum(products, start=self.ring.constant(0)).cancelled()

    def _product(self, left: Series, right: Series) -> Series:
        return [self._dot(left[: n + 1], right[n::-1]) for n in range(len(left))]

    def _powers(self, series: Series, highest: int) -> list[Series]:
        powers = [[self.ring.constant(int(n == 0)) for n in range(len(series))]]
        for _ in range(highest):
            powers.append(self._product(powers[-1], series))
        return powers

    def _written(self, value: Rational) -> sympy.Expr:
        parts = value.numerator, self.ring.product(value.denominator)
        above, below = (to_sympy(*self.ring.narrowed(part)) for part in parts)
        return sympy.factor(above / below)


def _eliminated(row: Series, pivot: Series, column: int) -> Series:
    return [(a + -row[column] * b).cancelled() for a, b in zip(row, pivot, strict=True)]


def _largest(values: Sequence[Rational]) -> dict[int, int]:
    """The least common denominator."""
    factors = {n for value in values for n in value.denominator}
    return {n: max(value.denominator[n] for value in values) for n in factors}
