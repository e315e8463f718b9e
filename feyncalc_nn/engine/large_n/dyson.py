"""The self-consistent equation of a series at large N: its solution and its singularities."""

import itertools
import numbers
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import flint
import numpy as np
import sympy

from feyncalc_nn import _checks
from feyncalc_nn._exact import simplest_ratio
from feyncalc_nn.engine.large_n import branches, doubts
from feyncalc_nn.engine.large_n.algebraic import Curve, PowerSeries
from feyncalc_nn.engine.large_n.skeletons import Leading, SkeletonSums
from feyncalc_nn.errors import InputError, ReliabilityWarning


class DysonEquation:
    """An algebraic equation that a series obeys as far as it is known. `dyson_equation` finds it.

    Attributes:
        equation: The equation, as a SymPy ``Eq``.
        unknown: Its symbol G for the observable over its leading power of the size.
        checked_through: The highest order on which it was tested. That is evidence, not a proof.
        method: "skeleton" if the skeleton series stopped, and otherwise "fit".

    >>> x, (g, j) = fc.Field("x", 0), sympy.symbols("g j")
    >>> xt = fc.Field("xt", 0, response_to=x)
    >>> action = fc.Action(xt[()] * (x[()] - 1 - g * x[()] ** 2) + j * x[()], sources=[j])
    >>> dyson = fc.dyson_equation(fc.derive(fc.Observable.cumulant(j), action=action, order=8))
    >>> dyson.equation, dyson.solve(g=-2), dyson.branch_points()
    (Eq(G**2*g - G + 1, 0), 0.5, (0.25,))
    """

    def __init__(
        self,
        part: Leading,
        terms: PowerSeries,
        curve: Curve,
        method: str,
        known: set[Any],
        sums: SkeletonSums,
    ) -> None:
        series, self._part, self._sums = part.series, part, sums
        self._series, self._terms, self._curve = series, terms.terms, curve
        self._symbols = sympy.Tuple(*curve.values(), *self._terms).free_symbols
        self._known = {symbol.name for symbol in known}
        names = ("G" + "p" * n for n in itertools.count())
        self.unknown = sympy.Symbol(next(name for name in names if name not in self._known))
        self.method, self.checked_through = method, len(series.terms) - 1
        self._doubt = doubts.unseen_interactions(series)
        if self._doubt:
            message = f"{self._doubt}, so the equation leaves it out; derive more orders"
            warnings.warn(message, ReliabilityWarning, stacklevel=3)
        powers: dict[int, sympy.Expr] = {}
        for (power, _), value in curve.items():
            powers[power] = powers.get(power, 0) + value
        if method == "skeleton":
            rest = (-value * self.unknown**a for (a, b), value in curve.items() if (a, b) != (1, 0))
            self.equation = sympy.Eq(self.unknown, sympy.Add(*rest), evaluate=False)
        else:
            sign = -1 if sympy.factor(powers[max(powers)]).could_extract_minus_sign() else 1
            parts = (sympy.factor(sign * value) * self.unknown**a for a, value in powers.items())
            self.equation = sympy.Eq(sympy.Add(*parts), 0, evaluate=False)

    def solve(self, /, **values: Any) -> Any:
        """The root that continues the series, at ``values`` for the symbols. Arrays broadcast.

        The term of order n is scaled by tⁿ, and the root is followed from t = 0 to 1. A branch
        point or pole on that way is refused. Complex values pass beside it, and give the cut:
        for a resolvent, the density of eigenvalues is ``-solve(z=x + 1e-9j).imag / pi``.
        If an observed field has a negative bare variance, a warning says that the series is one
        about a maximum. Its root is then seldom the physical one.
        """
        symbols = self._named(values, free=0)
        try:
            arrays = np.broadcast_arrays(*(np.asarray(values[s.name], object) for s in symbols))
        except ValueError:
            raise InputError("the shapes of the values do not broadcast together") from None
        shape = arrays[0].shape if arrays else ()
        points = [
            {s: _number(s.name, array[at]) for s, array in zip(symbols, arrays, strict=True)}
            for at in np.ndindex(shape)
        ]
        found = np.array([self._solved(point) for point in points]).reshape(shape)
        if unstable := doubts.unstable_fields(self._part, points):
            warnings.warn(
                f"the quadratic term of {' and '.join(sorted(unstable))} has the unstable sign, so "
                "this root continues a series about a maximum. Another root of the equation may be "
                "the physical one",
                ReliabilityWarning,
                stacklevel=2,
            )
        return found if shape else found.item()

    def _solved(self, point: dict[sympy.Symbol, sympy.Expr]) -> float | complex:
        value, singularity = self._follow(point)
        if value is not None:
            return _plain(value)
        assert singularity is not None
        where = ", ".join(f"{symbol} = {_shown(complex(x))}" for symbol, x in point.items())
        if len(point) == 1 and (known := self.branch_points()):
            place = f"which is at {next(iter(point))} = {' and '.join(map(_shown, known))}"
        else:
            place = "which branch_points finds if one symbol is left out"
        raise InputError(
            f"{where or 'the sum'} is {'at' if singularity.at == 1 else 'past'} a "
            f"{singularity.kind} of the series, {place}. The branch that continues the series "
            "does not reach this value"
        )

    def branch_points(self, /, **values: Any) -> tuple[float | complex, ...]:
        """Where the solution is singular, in the one symbol that has none of the ``values``.

        They are the branch points and poles of that branch, the nearest to 0 first. Those on its
        cut are among them, such as the lower edge of a spectrum. Those of other roots are not.
        """
        given = {s: _number(s.name, values[s.name]) for s in self._named(values, free=1)}
        (free,) = self._symbols - given.keys()
        whole = sympy.together((self.equation.lhs - self.equation.rhs).xreplace(given))
        if not whole.is_rational_function(free) or whole.has(sympy.zoo, sympy.nan):
            raise InputError(f"at these values the equation is not a rational function of {free}")
        coefficients = sympy.Poly(sympy.numer(whole), self.unknown, free).as_dict()
        rounded = {powers: branches.exact(value) for powers, value in coefficients.items()}
        polynomial = sympy.Poly.from_dict(rounded, self.unknown, free).sqf_part()
        resultant = sympy.Poly(polynomial.resultant(polynomial.diff(self.unknown)), free)
        with flint.ctx.workprec(branches.BITS):
            candidates = [branches.as_number(zero) for zero in branches.zeros(resultant)]
        found = []
        for candidate in candidates:
            try:
                _, singularity = self._follow(given | {free: candidate}, beside=True)
            except InputError:
                continue  # The terms themselves are infinite there.
            if singularity and abs(singularity.at - 1) < 1e-12:
                found.append(_plain(complex(candidate)))
        return tuple(sorted(found, key=lambda z: (round(abs(z), 12), z.real, z.imag)))

    def _named(self, values: Mapping[str, Any], free: int) -> list[sympy.Symbol]:
        for name in values:
            _checks.choice("a symbol of the equation", name, sorted(self._known))
        symbols = sorted(self._symbols, key=str)
        missing = [symbol.name for symbol in symbols if symbol.name not in values]
        if len(missing) != free:
            wanted = "all its symbols but one" if free else "each of its symbols"
            raise InputError(
                f"the equation needs a value for {wanted}; it has {symbols}, and "
                + (f"none was given for {', '.join(missing)}" if missing else "none is left free")
            )
        return [symbol for symbol in symbols if symbol.name in values]

    def _follow(
        self, point: dict[sympy.Symbol, Any], *, beside: bool = False
    ) -> tuple[Any, branches.Singularity | None]:
        curve = {powers: value.xreplace(point) for powers, value in self._curve.items()}
        terms = [term.xreplace(point) for term in self._terms]
        if sympy.Tuple(*terms, *curve.values()).has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo):
            raise InputError("a denominator of the series vanishes at these values")
        with flint.ctx.workprec(branches.BITS):
            return branches.SeriesBranch(curve, terms).follow(beside=beside)

    def latex(
        self,
        symbols: Mapping[Any, str] | None = None,
        *,
        width: str | float | None = None,
        label: str | None = None,
        diagrams: bool = False,
    ) -> str:
        r"""The equation in LaTeX. ``symbols`` renames symbols, as in ``{"G": r"\kappa"}``.

        ``width`` and ``label`` are those of `ClosedForm.latex`. With ``diagrams``, a propagator's
        equation G = G₀ + G₀ Σ G is drawn: its skeletons, with dressed lines on a grey band, and
        dots if they do not stop. Any other observable is drawn as its first leading diagrams.
        The sign ≃ says that of each picture only the leading power of the size counts.
        """
        from feyncalc_nn.engine.large_n import output

        formula = partial(self._formula, symbols=symbols)
        return output.latex(self._part, formula, self._sums, symbols, width, label, diagrams)

    def _formula(self, dialect: Any, symbols: Mapping[Any, str] | None = None) -> Any:
        from feyncalc_nn.engine.large_n import output

        return output.dyson_formula(self._series, self.equation, self.unknown, dialect, symbols)

    @property
    def _status(self) -> str:
        how = "from skeletons" if self.method == "skeleton" else "fitted"
        caveats = filter(None, [self._series.terms[-1].closed_form.caveat, self._doubt])
        return "; ".join([f"{how}, checked through order {self.checked_through}", *caveats])

    def _repr_markdown_(self) -> str:
        from feyncalc_nn.engine.large_n import output

        return f"{output.markdown(self._part, self._formula, self._sums)}\n\n*{self._status}*"

    def __repr__(self) -> str:
        return f"{self.equation.lhs} = {self.equation.rhs}   ({self._status})"


def _number(name: str, value: Any) -> sympy.Expr:
    if isinstance(value, sympy.Expr) and value.is_number and value.is_finite:
        return branches.exact(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Complex):
        raise InputError(f"{name} must be a number, not {value!r}")
    if isinstance(value, numbers.Rational):
        return sympy.Rational(int(value.numerator), int(value.denominator))
    if not np.isfinite(complex(value)):
        raise InputError(f"{name} must be finite, not {value!r}")
    real, imaginary = (sympy.Rational(simplest_ratio(float(x))) for x in (value.real, value.imag))
    return real + sympy.I * imaginary


def _plain(value: complex) -> float | complex:
    return value.real if abs(value.imag) <= 1e-20 * abs(value) else value


def _shown(value: complex) -> str:
    return f"{_plain(complex(value)):.6g}"
