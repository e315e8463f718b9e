"""Truncated power series, as coefficients for the sums."""

from collections.abc import Sequence
from typing import Any

from feyncalc_nn.engine.blocks.deferred import Deferred


class Series:
    """Σ terms[n] εⁿ, without the powers past the last. Terms may be numbers or arrays.

    ``spent`` orders are counted elsewhere, as those of a cumulant are by its diagram. A product
    spends those of both factors, and so needs that many fewer terms.
    """

    # Makes NumPy hand ``array * series`` to this class, in place of looping over the array.
    __array_ufunc__ = None

    def __init__(self, terms: Sequence[Any], spent: int = 0) -> None:
        self.terms, self.spent = list(terms), spent

    def __add__(self, other: Any) -> "Series":
        if isinstance(other, Deferred):
            return NotImplemented  # It may turn out to be a series.
        if isinstance(other, Series):
            terms = [x + y for x, y in zip(self.terms, other.terms, strict=False)]
            return Series(terms, max(self.spent, other.spent))
        return Series([self.terms[0] + other, *self.terms[1:]], self.spent)

    def __mul__(self, other: Any) -> "Series":
        if isinstance(other, Deferred):
            return NotImplemented
        if not isinstance(other, Series):
            return Series([term * other for term in self.terms], self.spent)
        left, right = self.terms, other.terms
        terms = [left[0] * right[0]]
        for n in range(1, len(left) - other.spent):
            terms.append(sum([left[k] * right[n - k] for k in range(n)], start=left[n] * right[0]))
        return Series(terms, self.spent + other.spent)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Series":
        return self * -1

    def __sub__(self, other: Any) -> "Series":
        return self + -other

    def __rsub__(self, other: Any) -> "Series":
        return -self + other

    def __truediv__(self, other: Any) -> "Series":
        if isinstance(other, Deferred):
            return NotImplemented
        return self * other._reciprocal() if isinstance(other, Series) else self._over(other)

    def __rtruediv__(self, other: Any) -> "Series":
        return self._reciprocal() * other

    def _over(self, number: Any) -> "Series":
        return Series([term / number for term in self.terms], self.spent)

    def _reciprocal(self) -> "Series":
        found = [1 / self.terms[0]]
        for n in range(1, len(self.terms)):
            found.append(-found[0] * sum(self.terms[n - k] * found[k] for k in range(n)))
        return Series(found)
