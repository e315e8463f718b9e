"""A closed form: a rational function of the class sizes, with its abbreviations."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import sympy

from feyncalc_nn import _checks
from feyncalc_nn._display import Typeset, exporter
from feyncalc_nn.blocks import asymptotics, evaluate
from feyncalc_nn.blocks.asymptotics import LargeSize
from feyncalc_nn.blocks.rational import Ring
from feyncalc_nn.blocks.shape import Shaper
from feyncalc_nn.blocks.structure import Gloss
from feyncalc_nn.errors import InputError
from feyncalc_nn.fields.terms import as_expression


class ClosedForm(Typeset):
    """A derived formula. Call it with a value for each of its ``symbols`` to get numbers."""

    def __init__(
        self,
        compact: sympy.Expr,
        abbreviations: Mapping[sympy.Symbol, sympy.Expr],
        sizes: Sequence[sympy.Expr],
        grouping: Collection[sympy.Symbol] = (),
        glossary: Mapping[sympy.Symbol, Gloss] | None = None,
        related: Collection[sympy.Symbol] = (),
    ) -> None:
        used = set(compact.free_symbols)
        for symbol, definition in reversed(list(abbreviations.items())):
            if symbol in used:
                used |= definition.free_symbols
        self._compact = compact
        self._abbreviations = {s: value for s, value in abbreviations.items() if s in used}
        self._symbols = tuple(sorted(used - abbreviations.keys(), key=lambda s: s.name))
        self._sizes = tuple(sizes)
        self._grouping = frozenset(grouping)
        self._glossary = dict(glossary or {})
        # The symbols of the whole series. One set of values should serve each of its terms.
        self._related = related

    @property
    def _accepted(self) -> set[sympy.Symbol]:
        known = {*self._symbols, *self._related}.union(*(s.free_symbols for s in self._sizes))
        return known - self._abbreviations.keys()

    @classmethod
    def _sum(cls, forms: Sequence["ClosedForm"]) -> "ClosedForm":
        """The sum of forms from one reducer, whose abbreviations therefore agree."""
        abbreviations = {s: value for form in forms for s, value in form._abbreviations.items()}
        glossary = {s: gloss for form in forms for s, gloss in form._glossary.items()}
        compact, last = sympy.Add(*(form._compact for form in forms)), forms[-1]
        return cls(compact, abbreviations, last._sizes, last._grouping, glossary, last._related)

    @property
    def compact(self) -> sympy.Expr:
        """The formula in terms of its abbreviations."""
        return self._compact

    @property
    def abbreviations(self) -> dict[sympy.Symbol, sympy.Expr]:
        """The definition of each abbreviation, in terms of the symbols and earlier ones."""
        return dict(self._abbreviations)

    @cached_property
    def expression(self) -> sympy.Expr:
        """The formula with its abbreviations written out."""
        written: dict[sympy.Symbol, sympy.Expr] = {}
        for symbol, definition in self._abbreviations.items():
            written[symbol] = definition.xreplace(written)
        return self._compact.xreplace(written)

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """What the formula depends on, in alphabetical order."""
        return self._symbols

    @property
    def legend(self) -> dict[sympy.Symbol, str]:
        """What each symbol and abbreviation means."""
        unknown = Gloss("", "a parameter of the action or of its blocks")
        listed = (*self._symbols, *self._abbreviations)
        return {symbol: self._glossary.get(symbol, unknown).meaning for symbol in listed}

    def subs(self, values: Mapping[Any, Any]) -> "ClosedForm":
        """The formula with symbols, given as such or by name, replaced by numbers or expressions.

        All are replaced at once. Specialise a general form in this way before taking its limit.
        """
        by_name = {symbol.name: symbol for symbol in self._accepted}
        mapping = {
            by_name[
                _checks.choice("a symbol to replace", str(key), sorted(by_name))
            ]: as_expression(f"the value of {key}", value)
            for key, value in values.items()
        }
        incoming = {s.name for value in mapping.values() for s in value.free_symbols}
        glossary, abbreviations = dict(self._glossary), {}
        for symbol, definition in self._abbreviations.items():
            value = definition.xreplace(mapping)
            if value.is_Atom or symbol.name in incoming:
                # Writing it out keeps an abbreviation from capturing a symbol of the same name.
                mapping[symbol] = value
                glossary.pop(symbol, None)
            else:
                abbreviations[symbol] = value
        compact = self._compact.xreplace(mapping)
        if any(part.has(sympy.zoo, sympy.nan) for part in (compact, *abbreviations.values())):
            raise InputError("a denominator of the formula vanishes at these values")
        sizes = [size.xreplace(mapping) for size in self._sizes]
        return ClosedForm(compact, abbreviations, sizes, self._grouping, glossary, self._related)

    def simplified(self) -> "ClosedForm":
        """The formula without abbreviations, in lowest terms. With many classes this is slow."""
        ring = Ring([self._compact], self._abbreviations)
        sizes = set().union(*(size.free_symbols for size in self._sizes))
        compact = Shaper(ring, self._grouping, sizes, {}).shape(ring.convert(self._compact))
        return ClosedForm(compact, {}, self._sizes, self._grouping, self._glossary, self._related)

    def large_size(self, depth: int = 0, *, fractions: Sequence[Any] | None = None) -> LargeSize:
        """The expansion for large size, from its leading power through size^(−depth).

        Several classes grow together as D_c = rho_c D; ``fractions`` gives values to the rho_c.
        """
        return asymptotics.expand(self, depth, fractions)

    def limit(self, *, fractions: Sequence[Any] | None = None) -> sympy.Expr | None:
        """The value at infinite size, or None where it diverges. `large_size` says more."""
        return self.large_size(fractions=fractions).limit

    def lambdify(self, module: str = "numpy") -> Callable[..., Any]:
        """A function that takes the ``symbols`` as keywords, at a cost that no size affects.

        With ``"numpy"`` it broadcasts over arrays and keeps at least 12 digits. With ``"mpmath"``
        it takes and returns scalars, to mpmath's working precision.
        """
        exact = _checks.choice("module", module, ("numpy", "mpmath")) == "mpmath"
        program = self._program
        return program.mpmath if exact else program.numpy

    @cached_property
    def _program(self) -> evaluate.Program:
        return evaluate.Program(self._compact, self._abbreviations, self._symbols, self._accepted)

    def __call__(self, **values: Any) -> Any:
        return self._program.numpy(**values)

    def numpy_code(self, name: str = "closed_form") -> str:
        """The source of a Python function that needs nothing but NumPy."""
        code: str = exporter("code").numpy_code(self, name)
        return code

    def mathematica(self) -> str:
        """The formula in Mathematica's syntax."""
        code: str = exporter("code").mathematica(self)
        return code

    def __repr__(self) -> str:
        where = ", ".join(f"{symbol} = {value}" for symbol, value in self._abbreviations.items())
        return f"{self._compact}   where {where}" if where else str(self._compact)
