"""Closed forms in powers of a large size, once other symbols are tied to it."""

import math
from collections.abc import Mapping
from typing import Any

import sympy

from feyncalc_nn import _checks
from feyncalc_nn.engine.fields.terms import as_scalar, refuse_namesakes
from feyncalc_nn.engine.formulas.asymptotics import MAX_DEPTH, LongDivision, refuse_to_write_out
from feyncalc_nn.engine.formulas.closed_form import ClosedForm, context_of
from feyncalc_nn.engine.formulas.shape import Shaper
from feyncalc_nn.errors import InputError


def symbols_of(form: ClosedForm) -> set[sympy.Symbol]:
    """The symbols of the whole series that a form belongs to."""
    context = context_of(form)
    return {*form.symbols, *context.related, *context.size_symbols} - form.abbreviations.keys()


class Scaling:
    """The ``size`` that grows, and the values that tie other symbols of a series to it."""

    def __init__(self, known: set[sympy.Symbol], size: Any, values: Any) -> None:
        if not isinstance(values, Mapping | None):
            raise InputError(f"scaling must be a dict such as {{P: alpha * N}}, not {values!r}")
        names = {symbol.name: symbol for symbol in known}
        self.values = {
            names[_checks.choice("a key of scaling", str(key), sorted(names))]: as_scalar(
                f"the scaling of {key}", value
            )
            for key, value in (values or {}).items()
        }
        self.symbols = known - self.values.keys()
        self.symbols.update(*(value.free_symbols for value in self.values.values()))
        refuse_namesakes(self.symbols)
        left = {symbol.name: symbol for symbol in self.symbols}
        self.size = left[_checks.choice("size", str(size), sorted(left))]


class Expansion:
    """One form in falling powers of the size, which may be fractions, as with g/N^(3/2)."""

    def __init__(self, form: ClosedForm, scaling: Scaling) -> None:
        if "not evaluated" in (form.caveat or ""):
            raise InputError(f"cannot tell how this term grows with the size; it is {form.caveat}")
        known = symbols_of(form)
        form = form.subs({key: value for key, value in scaling.values.items() if key in known})
        self._context = context_of(form)
        refuse_to_write_out(form.compact, form.abbreviations, len(self._context.sizes))
        # SymPy takes roots apart only if it knows that the size is positive.
        root = sympy.Symbol(scaling.size.name, positive=True)
        parts = sympy.Tuple(form.compact, *form.abbreviations.values())
        parts = parts.xreplace({scaling.size: root})
        exponents = [p.exp for p in parts.atoms(sympy.Pow) if p.base == root and p.exp.is_Rational]
        self._steps = math.lcm(*(exponent.q for exponent in exponents))
        compact, *definitions = parts.xreplace({root: root**self._steps})
        abbreviations = dict(zip(form.abbreviations, definitions, strict=True))
        self._division = LongDivision(compact, abbreviations, root)

    @property
    def power(self) -> sympy.Rational | None:
        """The leading power, or None if the form is zero."""
        top = self._division.top
        return None if top is None else sympy.Rational(top, self._steps)

    def coefficient(self, power: sympy.Rational) -> sympy.Expr:
        wanted, ring = power * self._steps, self._division.ring
        if self.power is None or power > self.power or not wanted.is_Integer:
            return sympy.S.Zero
        if self.power - power > MAX_DEPTH:
            raise InputError(f"an expansion reaches at most {MAX_DEPTH} powers below its first")
        value = self._division.through(int(wanted))[int(wanted)]
        if ring.vanishes(value.numerator):
            return sympy.S.Zero
        return Shaper(ring, self._context.grouping, (), {}).shape(value)
