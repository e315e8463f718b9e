"""Where the result of time integrals holds, and its values there."""

import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import flint
import numpy as np
import sympy

from feyncalc_nn.engine.formulas.balls import refine
from feyncalc_nn.engine.formulas.evaluate import Program
from feyncalc_nn.errors import InputError

_CLOSER = 32
"""In bits: how far below the precision a point is moved off a pole, and then how much less."""

_NEGATIVE_TIME = (
    "the time {} must be at least 0. Before that a response vanishes, and a correlation of x and y "
    "is that of y and x at −t"
)
_UNSTABLE = "the linear part is not stable at these values: the formula holds only where {} > 0"


@dataclass(frozen=True)
class Domain:
    """The integrals converge where each of ``stable`` is positive, for a ``time`` from 0 on.

    Elsewhere the formula still has a value, but it is not that of the observable.
    """

    stable: tuple[sympy.Expr, ...] = ()
    time: sympy.Expr | None = None

    def subs(self, mapping: Mapping[sympy.Symbol, sympy.Expr]) -> "Domain":
        time = None if self.time is None else self.time.xreplace(mapping)
        if time is not None and time.is_negative:
            raise InputError(_NEGATIVE_TIME.format(self.time))
        stable = tuple(condition.xreplace(mapping) for condition in self.stable)
        for condition, value in zip(self.stable, stable, strict=True):
            if value.is_nonpositive:
                raise InputError(_UNSTABLE.format(condition))
        return Domain(stable, time)


class ProgramInDomain(Program):
    """Refuses values outside the domain. Inside, it takes the limit where two rates meet."""

    def __init__(
        self,
        compact: sympy.Expr,
        abbreviations: Mapping[sympy.Symbol, sympy.Expr],
        symbols: Sequence[sympy.Symbol],
        accepted: Collection[sympy.Symbol],
        domain: Domain,
    ) -> None:
        super().__init__(compact, abbreviations, symbols, accepted)
        self.time = domain.time
        conditions = [(x, operator.gt, _UNSTABLE) for x in domain.stable]
        if self.time is not None:
            conditions.append((self.time, operator.ge, _NEGATIVE_TIME))
        self.conditions = [
            (Program(x, {}, list(x.free_symbols), x.free_symbols), holds, message.format(x))
            for x, holds, message in conditions
        ]

    def numpy(self, /, **values: Any) -> Any:
        self._check(values, Program.numpy)
        return super().numpy(**values)

    def mpmath(self, /, **values: Any) -> Any:
        self._check(values, Program.mpmath)
        return super().mpmath(**values)

    def _check(self, values: Mapping[str, Any], evaluate: Callable[..., Any]) -> None:
        for program, holds, message in self.conditions:
            # A condition may hold a parameter that this formula does not need.
            if program.accepted <= values.keys():
                value = evaluate(program, **{name: values[name] for name in program.accepted})
                if not np.all(holds(value, 0)):
                    raise InputError(message)

    def _refined(self, point: Sequence[Any], bits: int) -> Any:
        """A function of time is entire in the rates: the poles of its partial fractions cancel.

        So it is evaluated just beside one, from two directions. A true pole would tell them apart.
        """
        value = super()._refined(point, bits)
        if value is not None or self.time is None:
            return value
        far, near = (self._beside(point, bits, n) for n in (1, 2))
        if far is None or near is None:
            return None
        with flint.ctx.workprec(bits + _CLOSER):
            if abs(near - far) <= abs(near) * flint.arb(2) ** (2 - bits):
                return near
            return flint.arb(0) if abs(near) < abs(far) / 2 ** (_CLOSER // 2) else None

    def _beside(self, point: Sequence[Any], bits: int, attempt: int) -> Any:
        distance = Fraction(1, 2 ** (bits + attempt * _CLOSER))
        moved = [
            # The sines of integers stand in no simple relation, so no two rates move alike.
            x + (x or 1) * distance * Fraction(2 + math.sin(2 * n + attempt))
            for n, x in enumerate(map(Fraction, point))
        ]

        def compute() -> list[Any]:
            value = self.at(moved)
            known = value.rel_accuracy_bits() >= bits or abs(value) < flint.arb(2) ** -2000
            return [value if known else flint.arb("nan")]

        return refine(compute, bits)[0]
