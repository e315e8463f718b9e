"""From a Laplace transform to a function of time or of frequency."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import sympy
from sympy.simplify.fu import TR8

from feyncalc_nn.engine.fields.tensors import omega
from feyncalc_nn.engine.formulas.rational import Polynomial, Rational, Ring, powers_of, split
from feyncalc_nn.engine.formulas.shape import Shaper
from feyncalc_nn.errors import InputError


def inverse_laplace(
    expression: sympy.Expr,
    s: sympy.Symbol,
    t: sympy.Symbol,
    grouping: Collection[sympy.Symbol] = (),
    inner: Collection[sympy.Symbol] = (),
) -> sympy.Expr:
    """The function of t > 0 whose Laplace transform is this rational function of s.

    Whatever does not hold s is a coefficient, exp(−λt′) too, so that several variables can be
    inverted in turn. Poles that are different expressions are taken to be different: give values
    first if two may coincide. ``grouping`` and ``inner`` are those of `Shaper`.
    """
    ring = Ring([expression, s])
    if any(variable.has(s) and variable != s for variable in ring.variables):
        raise InputError(f"only a rational function of {s.name} can be transformed to time")
    return in_time(ring.convert(expression), s, t, Shaper(ring, grouping, inner, {}))


def in_time(value: Rational, s: sympy.Symbol, t: sympy.Symbol, shaper: Shaper) -> sympy.Expr:
    """The sum of the residues of value × exp(st).

    A linear factor of the denominator gives an exponential, a quadratic one a pair of them or an
    oscillation, and any other a sum over its roots.
    """
    ring, value = value.ring, value.cancelled()
    (at,) = ring.positions([s])
    degrees = {n: int(ring.factors[n].degrees()[at]) for n in value.denominator}
    if value.numerator.degrees()[at] >= sum(degrees[n] * k for n, k in value.denominator.items()):
        raise InputError("the result holds δ(t), so it is no function of time; ask for a spectrum")
    terms: list[sympy.Expr] = []
    for pole in (n for n, degree in degrees.items() if degree):
        write = {1: _exponential, 2: _pair}.get(degrees[pole], _sum_over_roots)
        terms.append(write(_Pole(value, pole, at), t, shaper))
    total = sympy.Add(*terms)
    if total.has(sympy.zoo, sympy.nan):
        raise InputError("two rates are equal but written differently; write them alike")
    return total


def collected(
    expression: sympy.Expr, t: sympy.Symbol, grouping: Collection[sympy.Symbol]
) -> sympy.Expr:
    """Sums and products of functions of time, as one polynomial in t for each exponential."""
    ring = Ring([expression, t])
    value, (at,) = ring.convert(expression), ring.positions([t])
    waves = ring.positions(x for x in ring.variables if x.has(t) and x != t)
    groups: dict[sympy.Expr, Polynomial] = {}
    for exponents, part in split(value.numerator, waves).items():
        # TR8 turns products of sines and cosines into sums.
        product = sympy.expand(TR8(sympy.Mul(*powers_of(ring.variables, exponents))))
        for wave, share in product.as_coefficients_dict().items():
            groups[wave] = groups.get(wave, 0) + part * share.p / share.q
    shape, terms = Shaper(ring, grouping, (), {}).shape, []
    for wave, total in groups.items():
        parts = _by_power(total, at).items()
        powers = (shape(Rational(ring, x, value.denominator)) * t**k for k, x in parts)
        terms.append(sympy.Add(*powers) * wave)
    return sympy.Add(*terms)


def in_frequency(value: Rational, s: sympy.Symbol, shaper: Shaper) -> sympy.Expr:
    """The function at s = −iω. If it is even, as a spectrum is, it is written in ω² alone."""
    ring, value = value.ring, value.cancelled()
    (at,) = ring.positions([s])
    if (value + -reflected(value, s)).numerator.is_zero():
        below = ring.product(value.denominator)
        value = _real(value.numerator, ring, at) * _real(below, ring, at) ** -1
        return shaper.shape(value).xreplace({s: omega})
    return shaper.shape(value).xreplace({s: -sympy.I * omega})


def reflected(value: Rational, s: sympy.Symbol) -> Rational:
    """The function at −s."""
    ring = value.ring
    (at,) = ring.positions([s])
    images = [-x if n == at else x for n, x in enumerate(ring.context.gens())]
    result = _whole(ring, value.numerator.compose(*images))
    for n, power in value.denominator.items():
        result *= _whole(ring, ring.factors[n].compose(*images)) ** -power
    return result


def _whole(ring: Ring, polynomial: Polynomial) -> Rational:
    return Rational(ring, polynomial, Counter())


def _by_power(polynomial: Polynomial, at: int) -> dict[int, Polynomial]:
    return {exponents[at]: part for exponents, part in split(polynomial, [at]).items()}


def _real(even: Polynomial, ring: Ring, at: int) -> Rational:
    """An even polynomial with s² replaced by −s²."""
    square = -(ring.context.gen(at) ** 2)
    parts = (part * square ** (power // 2) for power, part in _by_power(even, at).items())
    return _whole(ring, sum(parts, ring.context.constant(0)))


@dataclass(frozen=True)
class _Surd:
    """a + b√square."""

    a: Rational
    b: Rational
    square: Rational

    def __add__(self, other: "_Surd") -> "_Surd":
        return _Surd(self.a + other.a, self.b + other.b, self.square)

    def __neg__(self) -> "_Surd":
        return _Surd(-self.a, -self.b, self.square)

    def __mul__(self, other: "_Surd") -> "_Surd":
        a = self.a * other.a + self.b * other.b * self.square
        return _Surd(a, self.a * other.b + self.b * other.a, self.square)

    def __pow__(self, power: int) -> "_Surd":
        assert power == -1
        reciprocal = (self.a * self.a + -(self.b * self.b * self.square)) ** -1
        return _Surd(self.a * reciprocal, -self.b * reciprocal, self.square)


class _Pole:
    """The roots of one irreducible factor of a denominator."""

    def __init__(self, value: Rational, factor: int, at: int) -> None:
        self.value, self.ring, self.factor, self.at = value, value.ring, factor, at
        self.order = value.denominator[factor]

    def coefficient(self, power: int) -> Rational:
        parts = _by_power(self.ring.factors[self.factor], self.at)
        return _whole(self.ring, parts.get(power, self.ring.context.constant(0)))

    def residue(self, root: Any, lift: Callable[[Rational], Any]) -> Iterator[tuple[int, Any]]:
        """The coefficient of each t^k exp(root t). ``lift`` makes numbers of the root's kind."""
        ring, order = self.ring, self.order
        zero = lift(ring.constant(0))

        def taylor(polynomial: Polynomial, skipped: int = 0) -> list[Any]:
            series = []
            for n in range(order + skipped):
                parts, total = _by_power(polynomial, self.at), zero
                for power in range(max(parts, default=-1), -1, -1):
                    total *= root
                    total += lift(_whole(ring, parts[power])) if power in parts else zero
                series.append(total)
                polynomial = polynomial.derivative(self.at) / (n + 1)
            return series[skipped:]

        series = taylor(self.value.numerator)
        for factor, power in self.value.denominator.items():
            first, *rest = taylor(ring.factors[factor], skipped=factor == self.factor)
            reciprocal = first**-1
            rest = rest[: int(ring.factors[factor].degrees()[self.at])]
            for _ in range(power):
                for n in range(order):
                    known = (x * series[n - k] for k, x in enumerate(rest[:n], start=1))
                    series[n] = (series[n] + -sum(known, zero)) * reciprocal
        for k, value in enumerate(reversed(series)):
            yield k, value * lift(ring.constant(math.factorial(k)) ** -1)


def _exponential(pole: _Pole, t: sympy.Symbol, shaper: Shaper) -> sympy.Expr:
    root = -pole.coefficient(0) * pole.coefficient(1) ** -1
    powers = (shaper.shape(value) * t**k for k, value in pole.residue(root, lambda x: x))
    return sympy.Add(*powers) * sympy.exp(shaper.shape(root) * t)


def _pair(pole: _Pole, t: sympy.Symbol, shaper: Shaper) -> sympy.Expr:
    ring, leading = pole.ring, pole.coefficient(2) ** -1
    centre = pole.coefficient(1) * leading * ring.constant(-2) ** -1
    square = (centre * centre + -pole.coefficient(0) * leading).cancelled()
    root, zero = _Surd(centre, ring.constant(1), square), ring.constant(0)
    residue = list(pole.residue(root, lambda x: _Surd(x, zero, square)))
    even = sympy.Add(*(shaper.shape(x.a + x.a) * t**k for k, x in residue))
    odd = sympy.Add(*(shaper.shape(x.b + x.b) * t**k for k, x in residue))
    rate, radicand = shaper.shape(centre), sympy.factor(shaper.shape(square))
    if sympy.posify(radicand)[0].is_positive:
        width = _square_root(radicand)
        return sympy.Add(
            *((even + x * odd) * sympy.exp((rate + x) * t) / 2 for x in (width, -width))
        )
    # The same function of the radicand on either side of 0, where the frequency is imaginary.
    frequency = _square_root(-radicand)
    waves = even * sympy.cos(frequency * t) - odd * frequency * sympy.sin(frequency * t)
    return waves * sympy.exp(rate * t)


def _square_root(product: sympy.Expr) -> sympy.Expr:
    """Either root will do, so squares come out whatever their sign."""
    outside = sympy.S.One
    for base, power in product.as_powers_dict().items():
        if power.is_Integer and not base.is_number:
            outside *= base ** int(power / 2)
    return outside * sympy.sqrt(product / outside**2)


def _sum_over_roots(pole: _Pole, t: sympy.Symbol, shaper: Shaper) -> sympy.Expr:
    ring = pole.ring
    s, taken = (
        ring.variables[pole.at],
        set().union(t.free_symbols, *(variable.free_symbols for variable in ring.variables)),
    )
    z = next(sympy.numbered_symbols("z", exclude=taken))
    powers = (shaper.shape(x) * t**k for k, x in pole.residue(ring.convert(s), lambda x: x))
    summand = (sympy.Add(*powers) * sympy.exp(s * t)).xreplace({s: z})
    polynomial = shaper.shape(_whole(ring, ring.factors[pole.factor])).xreplace({s: z})
    return sympy.RootSum(polynomial, sympy.Lambda(z, summand), z)
