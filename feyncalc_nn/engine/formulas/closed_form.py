"""A closed form: a rational function of the class sizes, with its abbreviations."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import sympy

from feyncalc_nn import _checks
from feyncalc_nn._display import Typeset, exporter
from feyncalc_nn.engine.blocks.structure import Gloss
from feyncalc_nn.engine.fields.terms import as_expression
from feyncalc_nn.engine.formulas import asymptotics, evaluate
from feyncalc_nn.engine.formulas.asymptotics import LargeSize
from feyncalc_nn.engine.formulas.rational import Ring
from feyncalc_nn.engine.formulas.shape import Shaper
from feyncalc_nn.engine.series import budget
from feyncalc_nn.errors import InputError

UNEVALUATED = "unevaluated_"
"""How the name of a symbol begins that stands for a diagram with a frequency integral."""


class ClosedForm(Typeset):
    """A formula from `derive` or `contract`. Call it with a value for each of its ``symbols``."""

    def __init__(
        self,
        compact: sympy.Expr,
        abbreviations: Mapping[sympy.Symbol, sympy.Expr],
        sizes: Sequence[sympy.Expr],
        *,
        grouping: Collection[sympy.Symbol] = (),
        glossary: Mapping[sympy.Symbol, Gloss] | None = None,
        related: Collection[sympy.Symbol] = (),
        truncated: bool = False,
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
        # Whether cumulants that belong to this order were left out.
        self._truncated = truncated
        _refuse_namesakes(used.union(*(size.free_symbols for size in sizes)))

    def _replace(self, **changes: Any) -> "ClosedForm":
        kept = ("compact", "abbreviations", "sizes", "grouping", "glossary", "related", "truncated")
        return ClosedForm(**{name: getattr(self, f"_{name}") for name in kept} | changes)

    @property
    def _unevaluated(self) -> list[sympy.Symbol]:
        return [symbol for symbol in self._symbols if symbol.name.startswith(UNEVALUATED)]

    @property
    def _caveat(self) -> str | None:
        """Why the formula is not the whole of its order, if it is not."""
        count = len(self._unevaluated)
        reasons = [f"{count} diagram{'s' * (count > 1)} not evaluated"] * bool(count)
        reasons += ["higher cumulants left out"] * self._truncated
        return f"incomplete: {', '.join(reasons)}" if reasons else None

    @property
    def _accepted(self) -> set[sympy.Symbol]:
        known = {*self._symbols, *self._related}.union(*(s.free_symbols for s in self._sizes))
        return known - self._abbreviations.keys()

    @staticmethod
    def _sum(forms: Sequence["ClosedForm"]) -> "ClosedForm":
        """The sum of forms from one reducer, whose abbreviations therefore agree."""
        return forms[-1]._replace(
            compact=sympy.Add(*(form._compact for form in forms)),
            abbreviations={s: value for form in forms for s, value in form._abbreviations.items()},
            glossary={s: gloss for form in forms for s, gloss in form._glossary.items()},
            truncated=any(form._truncated for form in forms),
        )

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
        if not isinstance(values, Mapping):
            raise InputError(f"subs takes a dict such as {{'D': 10}}, not {values!r}")
        by_name = {symbol.name: symbol for symbol in self._accepted}
        mapping = {
            by_name[
                _checks.choice("a symbol to replace", str(key), sorted(by_name))
            ]: as_expression(f"the value of {key}", value)
            for key, value in values.items()
        }
        incoming = {s.name: s for value in mapping.values() for s in value.free_symbols}
        # A value for a replaced symbol would be ignored, so it is no longer accepted.
        related = {name: s for name, s in by_name.items() if s not in mapping} | incoming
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
        return self._replace(
            compact=compact,
            abbreviations=abbreviations,
            sizes=[size.xreplace(mapping) for size in self._sizes],
            glossary=glossary,
            related=set(related.values()),
        )

    def simplified(self) -> "ClosedForm":
        """The formula without abbreviations, in lowest terms."""
        budget.refuse_to_write_out(self._compact, self._abbreviations, len(self._sizes))
        ring = Ring([self._compact], self._abbreviations)
        sizes = set().union(*(size.free_symbols for size in self._sizes))
        compact = Shaper(ring, self._grouping, sizes, {}).shape(ring.convert(self._compact))
        return self._replace(compact=compact, abbreviations={})

    def large_size(self, depth: int = 0, *, fractions: Sequence[Any] | None = None) -> LargeSize:
        """The expansion for large size, from its leading power through size^(−depth).

        Several classes grow together as D_c = rho_c D; ``fractions`` gives values to the rho_c.
        """
        if self._unevaluated:
            raise InputError(
                f"cannot tell how {self._unevaluated[0]} grows with the size; give its value "
                "with subs first"
            )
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
        code: str = exporter("engine.export.code").numpy_code(self, name)
        return code

    def mathematica(self) -> str:
        """The formula in Mathematica's syntax."""
        code: str = exporter("engine.export.code").mathematica(self)
        return code

    def __repr__(self) -> str:
        where = ", ".join(f"{symbol} = {value}" for symbol, value in self._abbreviations.items())
        text = f"{self._compact}   where {where}" if where else str(self._compact)
        return f"{text}   ({self._caveat})" if self._caveat else text


def _refuse_namesakes(symbols: Collection[sympy.Symbol]) -> None:
    """SymPy keeps N and a positive N apart, so a limit would hold one of them fixed."""
    for name, count in Counter(symbol.name for symbol in symbols).items():
        if count > 1:
            raise InputError(
                f"two different symbols are both called {name}; make them with the same "
                "assumptions, or rename one"
            )
