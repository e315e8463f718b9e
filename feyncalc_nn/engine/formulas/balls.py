"""Ball arithmetic: raise the precision until the result is known to the accuracy asked for."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import flint

MAX_EXTRA_BITS = 8192
"""Past this, a ball that still holds zero is taken to be zero: it is far below any float."""


def ball(value: Any) -> Any:
    """A float, complex number or fraction as a ball at the current precision."""
    if isinstance(value, complex):
        return flint.acb(value)
    if isinstance(value, float):
        return flint.arb(value)
    exact = Fraction(value)
    return flint.arb(flint.fmpq(int(exact.numerator), int(exact.denominator)))


def refine(compute: Callable[[], Sequence[Any]], bits: int) -> list[Any]:
    """The midpoints of ``compute()`` with ``bits`` correct bits, or None for one not finite."""
    extra = 128
    while True:
        with flint.ctx.workprec(bits + extra):
            balls = list(compute())
        if extra >= MAX_EXTRA_BITS or all(_settled(item, bits) for item in balls):
            return [_midpoint(item) for item in balls]
        extra *= 4


def _settled(item: Any, bits: int) -> bool:
    return bool(item.is_finite() and item.rel_accuracy_bits() >= bits)


def _midpoint(item: Any) -> Any:
    if not item.is_finite():
        return None
    if isinstance(item, flint.acb):
        return flint.acb(_midpoint(item.real), _midpoint(item.imag))
    return flint.arb(0) if item.contains(0) else item.mid()
