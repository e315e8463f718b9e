"""Functions that are shown in elementary terms, but evaluated without their cancellation."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy


class StableFunction(sympy.Function):
    """The whole definition of an abbreviation, such as (1 − exp(−x))/x.

    Readers, LaTeX and Mathematica get `elementary`. Numbers and NumPy code come from ``in_floats``,
    whose source is exported as it is, and may therefore use nothing but ``numpy``.
    """

    in_floats: Callable[..., Any]

    def elementary(self) -> sympy.Expr:
        """The same function, in those that SymPy knows."""
        raise NotImplementedError

    @staticmethod
    def relative_error(operands: Sequence[tuple[Any, Any]], unit: float) -> Any:
        """A bound for ``in_floats``, from each argument's value and absolute error."""
        raise NotImplementedError

    @staticmethod
    def in_balls(arguments: Sequence[Any]) -> Any:
        """The value at the current precision of ball arithmetic."""
        raise NotImplementedError
