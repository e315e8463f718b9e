"""Taylor-mode differentiation: polynomials in a few variables, cut at a total degree.

A jet passed through a kernel map in place of a number comes out as the Taylor polynomial of
that map, at a cost that grows only linearly with the depth.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

Exponents = tuple[int, ...]


class Monomials:
    """The monomials up to a total degree, the constant first, with their multiplication table."""

    def __init__(self, variables: int, degree: int) -> None:
        self.degree = degree
        every = itertools.product(range(degree + 1), repeat=variables)
        self.exponents = [powers for powers in every if sum(powers) <= degree]
        position = {powers: index for index, powers in enumerate(self.exponents)}
        table = [
            (position[left], position[right], position[tuple(np.add(left, right))])
            for left, right in itertools.product(self.exponents, repeat=2)
            if sum(left) + sum(right) <= degree
        ]
        self.left, self.right, self.product = np.array(table).T


_monomials = cache(Monomials)


@dataclass(frozen=True, eq=False)
class Jet:
    """A value together with its Taylor coefficients."""

    monomials: Monomials
    coefficients: np.ndarray

    # NumPy scalars then defer to the reflected operators below.
    __array_ufunc__ = None

    @staticmethod
    def variables(values: Sequence[float], varied: int, degree: int) -> list[Jet]:
        """One jet per value. The first ``varied`` are the variables, the rest are constants."""
        monomials = _monomials(varied, degree)
        jets = []
        for index, value in enumerate(values):
            unit = tuple(int(other == index) for other in range(varied))
            coefficients = np.array([powers == unit for powers in monomials.exponents], float)
            coefficients[0] = value
            jets.append(Jet(monomials, coefficients))
        return jets

    @property
    def value(self) -> float:
        return float(self.coefficients[0])

    @property
    def degree(self) -> int:
        return self.monomials.degree

    def terms(self) -> dict[Exponents, float]:
        """The Taylor coefficients (derivatives over factorials), by exponents."""
        return dict(zip(self.monomials.exponents, self.coefficients.tolist(), strict=True))

    def with_value(self, value: float) -> Jet:
        coefficients = self.coefficients.copy()
        coefficients[0] = value
        return Jet(self.monomials, coefficients)

    def __add__(self, other: Jet | float) -> Jet:
        if isinstance(other, Jet):
            return Jet(self.monomials, self.coefficients + other.coefficients)
        return self.with_value(self.value + other)

    def __mul__(self, other: Jet | float) -> Jet:
        table = self.monomials
        if isinstance(other, Jet):
            products = self.coefficients[table.left] * other.coefficients[table.right]
            return Jet(table, np.bincount(table.product, weights=products))
        return Jet(table, self.coefficients * other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Jet | float) -> Jet:
        return self + -1.0 * other

    def __rsub__(self, other: float) -> Jet:
        return -1.0 * self + other

    def __truediv__(self, other: Jet | float) -> Jet:
        if isinstance(other, Jet):
            return self / other.value * (other / other.value).power(-1.0)
        return Jet(self.monomials, self.coefficients / other)

    def __rtruediv__(self, other: float) -> Jet:
        return other * self.power(-1.0)

    def compose(self, series: Sequence[float] | np.ndarray) -> Jet:
        """f(self), where ``series`` holds the Taylor coefficients of f at ``self.value``."""
        step = self.with_value(0.0)
        result = 0.0 * step
        for coefficient in series[self.degree :: -1]:
            result = result * step + coefficient
        return result

    def power(self, exponent: float) -> Jet:
        """The binomial series, in the relative change so that a tiny value cannot overflow."""
        if self.value == 0:
            # Only a variance that vanishes identically gets here.
            return 0.0 * self
        series = [self.value**exponent]
        for n in range(self.degree):
            series.append(series[-1] * (exponent - n) / (n + 1))
        return (self / self.value).compose(series)

    def arcsin(self) -> Jet:
        """The series follows from (1 − x²) y″ = x y′. It needs |value| < 1."""
        x = np.float64(self.value)
        gap = (1 - x) * (1 + x)
        series = [np.arcsin(x), gap**-0.5]
        for n in range(self.degree - 1):
            above = (2 * n + 1) * (n + 1) * x * series[-1] + n * n * series[-2]
            series.append(above / (gap * (n + 1) * (n + 2)))
        return self.compose(series)
