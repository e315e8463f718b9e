"""The convolution of decaying exponentials, which is the inverse transform of 1/Π(s + rate).

Its partial fractions cancel where two rates are close, or the time is short. It is also the corner
of exp(tA), for A with −rates on the diagonal and 1 above it (Opitz's formula). No entry of that
exponential is negative, so squaring it loses nothing.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import flint
import numpy
import sympy

from feyncalc_nn.engine.formulas.stable import StableFunction
from feyncalc_nn.engine.time.transforms import inverse_laplace
from feyncalc_nn.errors import InputError


def convolution(t: numpy.ndarray, *decays: numpy.ndarray) -> numpy.ndarray:
    """The inverse Laplace transform of 1/prod(s + decay), by scaling and squaring."""
    t, *columns = numpy.broadcast_arrays(*(numpy.asarray(x, dtype=float) for x in (t, *decays)))
    rates, n = numpy.stack(columns, axis=-1), len(decays)
    halvings = numpy.maximum(numpy.frexp(t)[1] + numpy.frexp(abs(rates).max(axis=-1))[1] + 1, 0)
    step, unit = numpy.ldexp(t, -halvings)[..., None, None], numpy.eye(n)
    with numpy.errstate(under="ignore", over="ignore"):
        generator, power = step * (numpy.eye(n, k=1) - rates[..., None] * unit), unit
        for k in range(n + 15, 0, -1):
            power = unit + generator @ power / k
        for left in range(halvings.max(initial=0), 0, -1):
            due = (halvings >= left)[..., None, None]
            step, power = numpy.where(due, 2 * step, step), numpy.where(due, power @ power, power)
            # Left to the squaring, the error of the diagonal would double each time.
            power = numpy.where(unit == 1, numpy.exp(-rates[..., None] * step), power)
    return power[..., 0, -1][()]


class Convolution(StableFunction):
    """``Convolution(t, 0, c)`` is (1 − exp(−ct))/c. A rate may be repeated."""

    in_floats = staticmethod(convolution)

    def elementary(self) -> sympy.Expr:
        return _in_exponentials(*self.args)

    @staticmethod
    def relative_error(operands: Sequence[tuple[Any, Any]], unit: float) -> Any:
        values = numpy.broadcast_arrays(*(value for value, _ in operands))
        # With a rate of 0 and none below, no logarithmic derivative is above the number of rates.
        tame = (values[0] >= 0) & (numpy.min(values[1:], axis=0) == 0)
        inherited = sum(numpy.where(error == 0, 0, error / abs(x)) for x, error in operands)
        halvings = numpy.log2(1 + abs(values[0] * numpy.max(values[1:], axis=0)))
        return numpy.where(tame, len(values) * (inherited + unit * (halvings + 4)), numpy.inf)

    @staticmethod
    def in_balls(arguments: Sequence[flint.arb]) -> flint.arb:
        t, *rates = arguments
        if t < 0:
            raise InputError(f"the time t must be at least 0, not {float(t):g}")
        generator = flint.arb_mat(len(rates), len(rates))
        for n, rate in enumerate(rates):
            generator[n, n] = -rate * t
            if n:
                generator[n - 1, n] = 1
        return math.prod([t] * (len(rates) - 1), start=generator.exp()[0, len(rates) - 1])


@lru_cache(maxsize=1024)
def _in_exponentials(t: sympy.Expr, *rates: sympy.Expr) -> sympy.Expr:
    s, time = sympy.Dummy("s"), sympy.Dummy("t")
    transform = sympy.Mul(*(1 / (s + rate) for rate in rates))
    return inverse_laplace(transform, s, time).xreplace({time: t})
