"""Observables, as derivatives of the generating function with respect to its sources."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy

from feyncalc_nn.engine.fields.terms import as_scalar
from feyncalc_nn.errors import InputError


class Derivative(NamedTuple):
    """``weight`` × the derivative by ``sources`` of ln Z if ``connected``, else of Z/Z(0)."""

    weight: sympy.Expr
    sources: tuple[sympy.Symbol, ...]
    connected: bool


@dataclass(frozen=True)
class Observable:
    """A linear combination of moments and cumulants, taken at vanishing sources.

    Build one with `moment` or `cumulant`, and combine them with ``+``, ``-`` and numbers.

    >>> j = sympy.Symbol("j")
    >>> (fc.Observable.moment(j, j) - fc.Observable.cumulant(j, j)).named("square", "m^2").name
    'square'
    """

    derivatives: tuple[Derivative, ...]
    name: str = field(default="observable", compare=False)
    latex: str = field(default=r"\mathcal{O}", compare=False)

    def __post_init__(self) -> None:
        for source in (s for derivative in self.derivatives for s in derivative.sources):
            if not isinstance(source, sympy.Symbol):
                raise InputError(f"each source must be a SymPy symbol, not {source!r}")

    @classmethod
    def moment(cls, *sources: sympy.Symbol) -> "Observable":
        """∂ⁿZ/Z: all diagrams with these ``sources``, vacuum bubbles aside."""
        if not sources:
            raise InputError("a moment needs at least one source")
        return cls((Derivative(sympy.S.One, sources, False),))

    @classmethod
    def cumulant(cls, *sources: sympy.Symbol) -> "Observable":
        """∂ⁿ ln Z: the connected diagrams with these ``sources``.

        With no source it is ln Z, less its Gaussian determinant and any term without a field.
        """
        return cls((Derivative(sympy.S.One, sources, True),))

    def named(self, name: str, latex: str) -> "Observable":
        """The same observable with a ``name``, and the ``latex`` that reports give it."""
        return Observable(self.derivatives, name, latex)

    def __add__(self, other: "Observable") -> "Observable":
        if not isinstance(other, Observable):
            return NotImplemented
        return Observable(self.derivatives + other.derivatives)

    def __mul__(self, number: Any) -> "Observable":
        weight = as_scalar("the factor of an observable", number)
        return Observable(tuple(d._replace(weight=weight * d.weight) for d in self.derivatives))

    __rmul__ = __mul__

    def __neg__(self) -> "Observable":
        return self * -1

    def __sub__(self, other: "Observable") -> "Observable":
        return self + -other


def source_powers(observable: Observable) -> Counter[sympy.Symbol]:
    """The highest power of each source that any derivative takes."""
    highest: Counter[sympy.Symbol] = Counter()
    for derivative in observable.derivatives:
        highest |= Counter(derivative.sources)
    return highest
