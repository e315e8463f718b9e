"""Read a typed formula as mathematics. Its syntax tree is translated, and nothing is ever run.

``sympy.parse_expr`` will not do: it evaluates its input as Python, and it gives names such as
``E``, ``N`` and ``gamma`` meanings of its own.
"""

import ast
import keyword
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import sympy

from feyncalc_nn.errors import InputError

MAX_LENGTH = 2_000_000
MAX_DEGREE = 1_000

_ELEMENTARY = """exp log ln sqrt cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    erf erfc sign floor Abs Max Min Heaviside"""
FUNCTIONS: dict[str, Callable[..., Any]] = {
    spelling: getattr(sympy, name)
    for name in _ELEMENTARY.split()
    for spelling in (name, name.lower())
}
"""The usual functions. Γ and B are left out, since ``gamma(a + b)`` is more often a product."""

_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "–": "-", "·": "*", "⋅": "*", "×": "*"})
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
# For the conditions of a Piecewise, and for steps.
_FURTHER_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Invert: operator.invert,
    ast.Mod: operator.mod,
    ast.FloorDiv: operator.floordiv,
}


def parse_formula(
    text: str,
    symbols: Mapping[str, sympy.Expr],
    *,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    new_symbol: Callable[[str], sympy.Expr] | None = None,
    decimal: Callable[[str], sympy.Expr] = sympy.Rational,
    max_degree: int = MAX_DEGREE,
) -> sympy.Expr:
    """The expression that a text spells, in which ``x^2``, ``x**2`` and ``x²`` are the same.

    Args:
        text: The formula.
        symbols: What each name stands for. No other name has a meaning, not even ``pi``.
        functions: What may be called. Without any, the formula must be a rational function.
        new_symbol: Makes the symbol for any other name, which is otherwise refused.
        decimal: Makes a number from a decimal. By default it is exact: 0.1 is 1/10.
        max_degree: The highest power that anything may be raised to, counting powers of powers.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula is longer than {MAX_LENGTH:,} characters")
    source = " ".join(text.translate(_TYPOGRAPHY).split())
    source = re.sub("⁻?[⁰¹²³⁴-⁹]+", lambda power: f"**({_plain(power[0])})", source)
    if stray := re.search(r"[^\w\s.+\-*/(),<>=!&|~%]", source):
        raise InputError(f"the formula holds {stray[0]!r}, which has no meaning in it")
    source = re.sub(rf"\b({'|'.join(filter(str.islower, keyword.kwlist))})\b", _as_name, source)
    names = {_plain(name): value for name, value in symbols.items()}
    reader = _Reader(source.encode(), names, functions or {}, new_symbol, decimal, max_degree)
    try:
        expression = reader.quantity(ast.parse(source, mode="eval").body)
    except SyntaxError as error:
        near = _plain(source[max((error.offset or 1) - 10, 0) :][:24])
        raise InputError(
            f"cannot read the formula near {near!r}; write each product with *"
        ) from None
    except (RecursionError, MemoryError):
        raise InputError(
            "the formula has too many terms in one sum, or is nested too deeply"
        ) from None
    if expression.has(sympy.zoo, sympy.nan):
        raise InputError("the formula divides by zero")
    return expression


def _plain(text: str) -> str:
    """Text as Python reads a name: superscripts, wide letters and the like become ordinary."""
    return normalize("NFKC", text).replace("−", "-")


def _as_name(word: re.Match[str]) -> str:
    """A keyword, such as ``lambda``, in full-width letters, which Python reads as a plain name."""
    return "".join(chr(ord(letter) - ord("a") + ord("ａ")) for letter in word[0])


@dataclass
class _Reader:
    source: bytes
    symbols: Mapping[str, sympy.Expr]
    functions: Mapping[str, Callable[..., Any]]
    new_symbol: Callable[[str], sympy.Expr] | None
    decimal: Callable[[str], sympy.Expr]
    max_degree: int

    def text(self, node: ast.expr) -> str:
        return _plain(self.source[node.col_offset : node.end_col_offset].decode())

    def error(self, node: ast.expr, cause: str) -> InputError:
        return InputError(f"cannot read {self.text(node)[:40]!r}: {cause}")

    def read(self, node: ast.expr, degree: int = 1) -> Any:
        """The value of a node that stands within powers whose product is ``degree``."""
        operators = _OPERATORS | _FURTHER_OPERATORS if self.functions else _OPERATORS
        match node:
            case ast.Name(id=name):
                return self.symbol(name)
            case ast.Constant(value=int(number)):
                return number if isinstance(number, bool) else sympy.Integer(number)
            case ast.Constant(value=float()) if not re.search(r"[eE].?[\d_]{4}", self.text(node)):
                return self.decimal(self.text(node).replace("_", ""))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self.sum(node, degree)
            case ast.BinOp(op=ast.Pow()):
                return self.power(node, degree)
            case ast.UnaryOp(op, operand) if type(op) in operators:
                return self.apply(node, operators[type(op)], [operand], degree)
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in operators:
                return self.apply(node, operators[type(op)], [a, b], degree)
            case ast.Tuple(items):
                return tuple(self.read(item, degree) for item in items)
            case ast.Call(ast.Name(id=name), arguments, []) if name in self.functions:
                return self.apply(node, self.functions[name], arguments, degree)
            case ast.Call():
                raise self.error(node, "there is no such function; write a product with *")
        raise self.error(node, "a formula holds numbers, symbols, + - * / ^ and parentheses")

    def symbol(self, name: str) -> sympy.Expr:
        if name in self.symbols:
            return self.symbols[name]
        if self.new_symbol:
            return self.new_symbol(name)
        if name in ("lambda", "λ") and "lam" in self.symbols:
            return self.symbols["lam"]
        known = ", ".join(sorted(self.symbols))
        raise InputError(f"the formula holds the unknown symbol {name}; it may use {known}")

    def quantity(self, node: ast.expr, degree: int = 1) -> sympy.Expr:
        if not isinstance(value := self.read(node, degree), sympy.Expr):
            raise self.error(node, "it is not one quantity")
        return value

    def apply(self, node: ast.expr, function: Callable, operands: list, degree: int) -> Any:
        read = self.quantity if function in _OPERATORS.values() else self.read
        values = [read(operand, degree) for operand in operands]
        try:
            return function(*values)
        except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError) as error:
            raise self.error(node, " ".join(str(error).split()) or "it has no value") from None

    def power(self, node: ast.BinOp, degree: int) -> sympy.Expr:
        power = self.quantity(node.right)
        if not (self.functions or power.is_Integer):
            raise self.error(node, "the power must be an integer")
        if power.is_Number and power.is_finite:
            degree *= max(int(abs(power)), 1)
        if degree > self.max_degree:
            raise self.error(node, f"the power must be at most {self.max_degree:,} in all")
        return self.quantity(node.left, degree) ** power

    def sum(self, node: ast.expr, degree: int) -> sympy.Expr:
        """A long sum is a deep tree, so it is read in a loop."""
        terms = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            term = self.quantity(node.right, degree)
            terms.append(term if isinstance(node.op, ast.Add) else -term)
            node = node.left
        return sympy.Add(self.quantity(node, degree), *reversed(terms))
