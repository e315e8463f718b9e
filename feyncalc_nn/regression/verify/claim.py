"""A formula under test, beside the engine's own for the same term."""

import warnings
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import sympy

from feyncalc_nn._parse import parse_formula
from feyncalc_nn.engine.fields.terms import as_expression
from feyncalc_nn.engine.formulas.closed_form import ClosedForm
from feyncalc_nn.engine.series.derive import OVERRIDE
from feyncalc_nn.errors import InputError, ReliabilityWarning
from feyncalc_nn.regression.series.derive import derive
from feyncalc_nn.regression.series.kernel_blocks import Pairs, kernel_symbols, pairs_of

Values = dict[sympy.Symbol, sympy.Rational]


class Claim:
    """``formula`` claims to be the term of one order, or with ``cumulative`` the sum through it."""

    def __init__(
        self,
        formula: Any,
        observable: str,
        order: int,
        blocks: Any,
        disorder: str,
        cumulative: bool,
    ) -> None:
        self.observable, self.order, self.disorder = observable, order, disorder
        self.orders = range(0 if cumulative else order, order + 1)
        self.symbols = kernel_symbols(blocks)
        # Symmetric blocks are two classes, held as one.
        self.classes = 2 if self.symbols.symmetric else self.symbols.classes
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ReliabilityWarning)
            try:
                self.derivation = derive(
                    observable, order=order, blocks=self.symbols.blocks(), disorder=disorder
                )
            except InputError as error:
                raise InputError(str(error).removesuffix(OVERRIDE).strip()) from None
        total = self.derivation.total()
        self.derived = total if cumulative else self.derivation.terms[order].closed_form
        self.form = self.derived if formula is None else self._read(formula, total)

    def _read(self, formula: Any, total: ClosedForm) -> ClosedForm:
        own = formula.abbreviations if isinstance(formula, ClosedForm) else total.abbreviations
        known = {symbol.name: symbol for symbol in (*self.symbols.glossary, *own)}
        if isinstance(formula, str):
            expression = parse_formula(formula, known)
        else:
            given = formula.compact if isinstance(formula, ClosedForm) else formula
            expression = as_expression("formula", given)
        # A user's symbols may carry assumptions, so they are matched by name.
        parts = [expression, *own.values()]
        names = {s: known.get(s.name) for part in parts for s in part.free_symbols}
        if unknown := sorted(str(symbol) for symbol, match in names.items() if match is None):
            listed = ", ".join(sorted(known))
            raise InputError(
                f"the formula holds the unknown symbol {unknown[0]}; it may use {listed}"
            )
        abbreviations = {symbol: value.xreplace(names) for symbol, value in own.items()}
        return ClosedForm(expression.xreplace(names), abbreviations, self.symbols.sizes)

    def values(
        self,
        cumulant: Callable[[Pairs, Sequence[int]], Any],
        targets: Sequence[Any],
        counts: Sequence[int],
    ) -> Values:
        """A value for every symbol, given a kernel, and the target and size of each class."""
        symbols = self.symbols
        values = {s: cumulant(pairs_of(p), p.classes) for s, p in symbols.patterns.items()}
        values |= zip(symbols.targets, targets, strict=False)
        values |= zip(symbols.sizes, [sum(counts)] if symbols.symmetric else counts, strict=True)
        return {symbol: sympy.Rational(Fraction(value)) for symbol, value in values.items()}


def exact_value(form: ClosedForm, values: Values) -> Fraction | None:
    """The formula as a fraction, or None where it is singular or not rational."""
    known = dict(values)
    for symbol, definition in form.abbreviations.items():
        known[symbol] = definition.xreplace(known)
    value = form.compact.xreplace(known)
    return Fraction(value.p, value.q) if value.is_Rational else None
