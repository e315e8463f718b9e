"""What is asked of a model. The theory and the simulation each answer it in their own way."""

from dataclasses import dataclass
from typing import Any

import sympy

from feyncalc_nn import _checks
from feyncalc_nn.dynamics.equations import EquationsOfMotion, places
from feyncalc_nn.dynamics.formulas import Reader, require_polynomial, symbols_in, table
from feyncalc_nn.errors import InputError

KINDS = ("moment", "cumulant", "spectrum", "correlation", "response")
MAX_CUMULANT = 8


@dataclass(frozen=True)
class Quantity:
    """The mean of a ``polynomial``, or another ``kind`` of quantity of the numbered ``fields``.

    ``argument`` is "t", "omega" or None. A transient has the ``start`` of each field.
    """

    kind: str
    polynomial: sympy.Expr
    fields: tuple[int, ...]
    start: tuple[sympy.Expr, ...] | None
    argument: str | None


def read_quantity(
    equations: EquationsOfMotion, kind: str, given: Any, start: Any = None, in_time: Any = False
) -> Quantity:
    """The quantity, with the model's values put into its formulas."""
    if start is not None and kind not in ("moment", "cumulant"):
        raise InputError(f"a start belongs to a moment or a cumulant; a {kind} is stationary")
    if _checks.boolean("in_time", in_time) and kind != "response":
        raise InputError(f"in_time belongs to a response, not to a {kind}")
    argument = {"spectrum": "omega", "correlation": "t", "response": "t" if in_time else "omega"}
    polynomial = _polynomial(equations, given) if kind == "moment" else sympy.S.One
    fields = () if kind == "moment" else places(given, f"the {kind}", equations.fields)
    most = MAX_CUMULANT if kind == "cumulant" else 2
    if kind != "moment" and not 0 < len(fields) <= most:
        raise InputError(f"a {kind} takes from 1 to {most} fields, not {len(fields)}")
    if kind in argument:
        return Quantity(kind, polynomial, (fields[0], fields[-1]), None, argument[kind])
    if start is None:
        return Quantity(kind, polynomial, fields, None, None)
    return Quantity(kind, polynomial, fields, _start(equations, start), "t")


def _read(equations: EquationsOfMotion, given: Any, where: str) -> sympy.Expr:
    reader = Reader([*equations.fields, *equations.parameters])
    formula = reader.formula(given, where, equations.fields)
    require_polynomial(formula, where, equations.fields, equations.expand)
    values = {s: value for s, value in equations.values.items() if s != equations.expand}
    return reader.formula(formula.xreplace(values), where)


def _polynomial(equations: EquationsOfMotion, given: Any) -> sympy.Expr:
    polynomial, fields = sympy.expand(_read(equations, given, "the moment")), equations.fields
    names = ", ".join(field.name for field in fields)
    if unknown := sorted(map(str, polynomial.free_symbols - {*fields, *equations.parameters})):
        raise InputError(f"the moment holds the unknown name {unknown[0]}; the fields are {names}")
    if not polynomial.has(*fields):
        raise InputError(f"the moment {polynomial} holds none of the fields {names}")
    return polynomial


def _start(equations: EquationsOfMotion, given: Any) -> tuple[sympy.Expr, ...]:
    start = [sympy.S.Zero] * len(equations.fields)
    for key, value in table(given, "start", "{'x': 2}").items():
        for place in places([key], "the start", equations.fields):
            start[place] = _read(equations, value, f"the start of {key}")
            if start[place].has(*equations.fields):
                raise InputError(f"the start of {key}, {value}, may not hold a field")
    return tuple(start)


def describe(quantity: Quantity, equations: EquationsOfMotion) -> str:
    """The quantity in plain words."""
    names = [equations.fields[n].name for n in quantity.fields]
    text = {
        "moment": f"mean of {quantity.polynomial}",
        "cumulant": f"cumulant of {', '.join(names)}",
        "spectrum": f"spectrum of {' and '.join(dict.fromkeys(names))}",
        "correlation": f"connected correlation of {'(t) and '.join(names)}(0)",
        "response": f"response of {' to '.join(names)}",
    }[quantity.kind]
    if quantity.start is None:
        return text if quantity.argument else f"stationary {text}"
    start = zip(equations.fields, quantity.start, strict=True)
    return f"{text} at the time t, from " + ", ".join(f"{x} = {value}" for x, value in start)


def without_value(equations: EquationsOfMotion, quantity: Quantity) -> list[str]:
    symbols = equations.parameters | symbols_in(quantity.start)
    return sorted(symbol.name for symbol in symbols - equations.values.keys())
