"""Read a typed formula as mathematics. Its syntax tree is translated, and nothing is ever run."""

import ast
import re
from collections.abc import Mapping
from typing import NamedTuple

import sympy

from feyncalc_nn.errors import InputError

MAX_LENGTH = 2_000_000
MAX_DEGREE = 1_000
"""The highest power that anything may be raised to, counting powers of powers."""

_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "·": "*", "×": "*", "²": "**2", "³": "**3"})
_ALLOWED = "a formula holds numbers, symbols, + - * / ^ and parentheses"


class _Value(NamedTuple):
    expression: sympy.Expr
    degree: int


def parse_formula(text: str, symbols: Mapping[str, sympy.Expr]) -> sympy.Expr:
    """A rational function of ``symbols``, by name. Decimals are exact: 0.1 is 1/10."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula is longer than {MAX_LENGTH:,} characters")
    source = " ".join(text.translate(_TYPOGRAPHY).split())
    if stray := re.search(r"[^\w\s.+\-*/()]", source):
        raise InputError(f"the formula holds {stray.group()!r}; {_ALLOWED}")
    # ``lambda`` is the natural name of λ, but a keyword of the grammar that is borrowed here.
    source = re.sub(r"\blambda\b|λ", "lam", source)
    try:
        expression = _Reader(source, symbols).read(ast.parse(source, mode="eval").body).expression
    except SyntaxError as error:
        near = source[max((error.offset or 1) - 10, 0) :][:24]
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


class _Reader:
    def __init__(self, source: str, symbols: Mapping[str, sympy.Expr]) -> None:
        self.source, self.symbols = source.encode(), symbols

    def text(self, node: ast.expr) -> str:
        return self.source[node.col_offset : node.end_col_offset].decode()

    def read(self, node: ast.expr) -> _Value:
        match node:
            case ast.Name(id=name) if name in self.symbols:
                return _Value(self.symbols[name], 1)
            case ast.Name(id=name):
                known = ", ".join(sorted(self.symbols))
                raise InputError(f"the formula holds the unknown symbol {name}; it may use {known}")
            case ast.Constant() if re.fullmatch(r"[\d.]+([eE][-+]?\d{1,3})?", self.text(node)):
                return _Value(sympy.Rational(self.text(node)), 1)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                value, degree = self.read(node.operand)
                return _Value(-value if isinstance(node.op, ast.USub) else value, degree)
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self.sum(node)
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                left, right = self.read(node.left), self.read(node.right)
                factor = right.expression if isinstance(node.op, ast.Mult) else 1 / right.expression
                return _Value(left.expression * factor, max(left.degree, right.degree))
            case ast.BinOp(op=ast.Pow()):
                base, power = self.read(node.left), self.read(node.right).expression
                if not power.is_Integer or abs(power) * base.degree > MAX_DEGREE:
                    raise InputError(
                        f"in {self.text(node)[:40]!r}, the power must be an integer of at most "
                        f"{MAX_DEGREE}"
                    )
                return _Value(base.expression**power, max(abs(int(power)), 1) * base.degree)
            case ast.Call():
                raise InputError(f"cannot read {self.text(node)[:40]!r}: write a product with *")
        raise InputError(f"cannot read {self.text(node)[:40]!r}; {_ALLOWED}")

    def sum(self, node: ast.expr) -> _Value:
        """A long sum is a deep tree, so it is read in a loop."""
        parts = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            value, degree = self.read(node.right)
            parts.append(_Value(value if isinstance(node.op, ast.Add) else -value, degree))
            node = node.left
        parts.append(self.read(node))
        return _Value(sympy.Add(*(p.expression for p in parts)), max(p.degree for p in parts))
