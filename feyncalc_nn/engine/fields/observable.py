"""Observables, as derivatives of the generating function with respect to its sources."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import sympy

from feyncalc_nn.engine.fields.terms import as_scalar
from feyncalc_nn.errors import InputError

LAGGED = ("correlation", "spectrum")
"""The timings whose two sources act at different times."""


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
    timing: str = "stationary"
    """When the sources act: stationary, transient, correlation or spectrum."""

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

    @classmethod
    def correlation(cls, later: sympy.Symbol, earlier: sympy.Symbol) -> "Observable":
        """The second cumulant with the source ``later`` a time t > 0 after the ``earlier`` one.

        For the terms j·x and k·y it is ⟨x(t) y(0)⟩ − ⟨x⟩⟨y⟩. For −k·ỹ it is the response of x to a
        unit pulse in dy/dt.
        """
        return cls((Derivative(sympy.S.One, (later, earlier), True),), timing="correlation")

    @classmethod
    def spectrum(cls, later: sympy.Symbol, earlier: sympy.Symbol) -> "Observable":
        """∫ exp(iωt) C(t) dt over all t, for the `correlation` C of ``later`` and ``earlier``.

        A part of C that never decays, as quenched disorder can leave, is a δ(ω) and is left out.
        """
        return replace(cls.correlation(later, earlier), timing="spectrum")

    def transient(self) -> "Observable":
        """The same moments and cumulants at the time t, with the fields 0 before t = 0.

        The term −x₀·DiracDelta(t)·x̃ of the action starts x at x₀.
        """
        if self.timing in LAGGED:
            raise InputError(f"a {self.timing} is stationary, and has no transient")
        if not all(derivative.sources for derivative in self.derivatives):
            raise InputError("a transient needs at least one source")
        return replace(self, timing="transient")

    def named(self, name: str, latex: str) -> "Observable":
        """The same observable with a ``name``, and the ``latex`` that reports give it."""
        return replace(self, name=name, latex=latex)

    def __add__(self, other: "Observable") -> "Observable":
        if not isinstance(other, Observable):
            return NotImplemented
        if self.timing != other.timing or self.timing in LAGGED:
            raise InputError(
                f"cannot add a {self.timing} observable and a {other.timing} one; derive each"
            )
        return Observable(self.derivatives + other.derivatives, timing=self.timing)

    def __mul__(self, number: Any) -> "Observable":
        weight = as_scalar("the factor of an observable", number)
        scaled = tuple(d._replace(weight=weight * d.weight) for d in self.derivatives)
        return Observable(scaled, timing=self.timing)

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
