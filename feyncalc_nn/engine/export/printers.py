"""One expression in Python with NumPy, or in Mathematica. What either lacks is refused by name."""

import ast
import functools
from collections.abc import Mapping
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.printing.codeprinter import CodePrinter, PrintMethodNotImplementedError
from sympy.printing.mathematica import MCodePrinter
from sympy.printing.numpy import NumPyPrinter

from feyncalc_nn.errors import InputError

Names = Mapping[sympy.Symbol, str]

PYTHON_GLOBALS = {"numpy", "math", "sum", "abs"}
"""All that printed Python may use beside its symbols."""

_MAX_CHAINED = 100
"""Python's compiler recurses once for each + in a chain, so longer sums are calls of sum."""

# SymPy's table of Mathematica's functions lacks these.
_IN_MATHEMATICA = {
    **{name: name.capitalize() for name in ("sign", "floor", "ceiling", "re", "im", "arg")},
    **{"Abs": "Abs", "Mod": "Mod", "binomial": "Binomial"},
}


class _Printer(CodePrinter):
    """Prints symbols by the given names."""

    target: str

    def __init__(self, names: Names, **settings: Any) -> None:
        super().__init__({"strict": True, **settings})
        self.names = names

    def text(self, expression: sympy.Expr) -> str:
        # A user's own function f is not the language's f, even if it is called gamma.
        for unknown in expression.atoms(AppliedUndef):
            raise self._lacking(unknown)
        return str(self.doprint(expression))

    def _lacking(self, expr: sympy.Basic) -> InputError:
        name = type(expr).__name__
        return InputError(f"the export to {self.target} lacks a function of the formula: {name}")

    def _print_not_supported(self, expr: sympy.Basic) -> str:
        raise self._lacking(expr)

    def _print(self, expr: Any, **options: Any) -> str:
        try:
            return str(super()._print(expr, **options))
        except PrintMethodNotImplementedError:
            raise self._lacking(expr) from None

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        if symbol not in self.names:
            raise InputError(f"cannot export a sum or an integral over {symbol}; evaluate it first")
        return self.names[symbol]

    _print_Dummy = _print_Symbol

    def _print_Heaviside(self, expr: sympy.Heaviside) -> str:
        """As cases, since the languages differ on its value at 0."""
        x, at_zero = expr.args
        return self._print(sympy.Piecewise((0, x < 0), (1, x > 0), (at_zero, True), evaluate=False))


class Python(_Printer, NumPyPrinter):
    target = "NumPy"

    def _print(self, expr: Any, **options: Any) -> str:
        """SymPy spells some functions with other modules, or an ``if`` that takes no array."""
        text = super()._print(expr, **options)
        if isinstance(expr, sympy.Function):
            for node in ast.walk(ast.parse(text)):
                known = not isinstance(node, ast.Name) or node.id in self._known
                if not known or isinstance(node, ast.IfExp):
                    raise self._lacking(expr)
        return text

    @functools.cached_property
    def _known(self) -> set[str]:
        return {*PYTHON_GLOBALS, *self.names.values()}

    def _print_Add(self, expr: sympy.Expr, order: Any = None) -> str:
        if len(expr.args) <= _MAX_CHAINED:
            return str(super()._print_Add(expr, order))
        return f"sum([{', '.join(map(self._print, expr.as_ordered_terms()))}])"

    def _in_pairs(self, function: str, expr: sympy.Basic) -> str:
        """The operands may differ in shape, so they cannot be stacked and reduced."""
        return functools.reduce(f"numpy.{function}({{}}, {{}})".format, map(self._print, expr.args))

    _print_Max = functools.partialmethod(_in_pairs, "maximum")
    _print_Min = functools.partialmethod(_in_pairs, "minimum")
    _print_And = functools.partialmethod(_in_pairs, "logical_and")
    _print_Or = functools.partialmethod(_in_pairs, "logical_or")

    def _print_factorial(self, expr: sympy.factorial) -> str:
        """Arguments are floats, which math.factorial refuses."""
        return self._print(sympy.gamma(expr.args[0] + 1, evaluate=False))

    def _module_format(self, fqn: str, register: bool = True) -> str:
        """Functions that NumPy lacks, such as erf, come from math and take only scalars."""
        return f"numpy.vectorize({fqn})" if fqn.startswith("math.") else fqn


class Mathematica(_Printer, MCodePrinter):
    target = "Mathematica"

    def __init__(self, names: Names) -> None:
        super().__init__(names, user_functions=_IN_MATHEMATICA)

    def _print_Function(self, expr: sympy.Function) -> str:
        """SymPy would write an unknown function under its own name, which means nothing there."""
        name = type(expr).__name__
        # In Mathematica, a second argument of DiracDelta is no derivative but a further dimension.
        if name not in self.known_functions or isinstance(expr, sympy.DiracDelta):
            raise self._lacking(expr)
        return str(MCodePrinter._print_Function(self, expr))

    def _print_Piecewise(self, expr: sympy.Piecewise) -> str:
        cases = (f"{{{self._print(value)}, {self._print(when)}}}" for value, when in expr.args)
        return f"Piecewise[{{{', '.join(cases)}}}, Indeterminate]"

    def _print_Float(self, number: sympy.Float) -> str:
        """Mathematica would read 1.5e-7 as 1.5 e − 7."""
        return str(super()._print_Float(number)).replace("e+", "e").replace("e", "*^")

    def _logic(self, expr: sympy.Basic) -> str:
        return f"{type(expr).__name__}[{self.stringify(expr.args, ', ')}]"

    _print_And = _print_Or = _print_Not = _logic
    _print_Mod = _print_Function
