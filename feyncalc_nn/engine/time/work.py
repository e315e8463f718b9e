"""A count of the arithmetic done, from which an order that would not finish is refused early.

How large the rational functions grow depends on the symbols in them, and cannot be told beforehand.
"""

import math

from feyncalc_nn.engine.formulas.rational import Polynomial, Rational
from feyncalc_nn.errors import InputError

MAX_WORK = 2e8
"""In products of two terms of a polynomial: about a minute."""

_OVERHEAD = 20
"""What any operation costs, however short its polynomials."""

_LONG = 500
"""The bits of a coefficient that double the cost of a term."""

_TO_FREQUENCY, _TO_TIME = 20, 150
"""What it costs to write a transform out, for each term above and each factor below."""

_TELLING = MAX_WORK / 100
"""The work from which its growth with the order is taken to say how it will go on."""


class Work:
    """Listed diagrams make it grow as a ``factorial`` of the order, and merged cuts as a power."""

    def __init__(self, order: int, *, factorial: bool = False, limited: bool = True) -> None:
        self.order, self.factorial, self.limited = order, factorial, limited
        self.done = 0.0
        self._by_order: list[float] = []

    def spend(self, left: Polynomial, right: Polynomial, times: int = 1) -> None:
        """Count the product of two polynomials."""
        digits = 0 if left.is_zero() else left.leading_coefficient().height_bits() / _LONG
        self.done += times * (_OVERHEAD + len(left) * len(right) * (1 + digits))
        self._refuse(self.done)

    def foresee(self, operations: float) -> None:
        """Refuse now if so many further operations are certain to be too many."""
        self._refuse(self.done + _OVERHEAD * operations)

    def to_write(self, transforms: list[Rational], *, in_time: bool) -> list[Rational]:
        """The transform of each order, once the work of writing it as a function is counted."""
        for order, value in enumerate(transforms):
            self.reach(order)
            size = len(value.numerator) * value.denominator.total()
            self.done += size * (_TO_TIME if in_time else _TO_FREQUENCY)
        self._refuse(self.done)
        return transforms

    def reach(self, order: int) -> None:
        """Note that the work on this order begins, and carry on the growth of those before."""
        self._by_order[order:] = [self.done]
        spent = [work - self._by_order[0] for work in self._by_order]
        if order > 2 and spent[-1] > _TELLING and spent[-3] > 0:
            # Two orders apart, since every other one may vanish.
            scale = float if self.factorial else math.log
            rate = math.log(spent[-1] / spent[-3]) / (scale(order) - scale(order - 2))
            self._refuse(
                spent[-1] * math.exp(min(rate * (scale(self.order + 1) - scale(order)), 99))
            )

    def _refuse(self, work: float) -> None:
        if self.limited and work > MAX_WORK:
            raise InputError(
                f"order {self.order} is too large to finish: its time integrals need more than "
                f"{MAX_WORK:.0e} operations. Lower the order, or give values to more parameters. "
                "To try it anyway, pass force=True (--force on the command line)."
            )
