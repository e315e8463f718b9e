"""A quantity's series with its numbers, and the JSON that holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from feyncalc_nn import _files
from feyncalc_nn.curves.comparison import PLOT_SUFFIXES, plain
from feyncalc_nn.dynamics import text
from feyncalc_nn.dynamics.equations import EquationsOfMotion
from feyncalc_nn.dynamics.quantity import Quantity, without_value
from feyncalc_nn.dynamics.simulation.run import Simulated
from feyncalc_nn.dynamics.sums import SeriesValues, growing_from, sums_at
from feyncalc_nn.engine.formulas.spelling import Speller, exact
from feyncalc_nn.engine.series.derivation import Derivation
from feyncalc_nn.errors import InputError

FORMAT = 1

_PLOTTED = 129


class LoopSeries(NamedTuple):
    equations: EquationsOfMotion
    quantity: Quantity
    derivation: Derivation

    def at(self, points: np.ndarray | None) -> SeriesValues:
        values = {symbol.name: value for symbol, value in self.equations.values.items()}
        if points is None:
            return sums_at(self.derivation, [values])
        return sums_at(
            self.derivation, [{**values, str(self.quantity.argument): x} for x in points]
        )


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A series with its numbers, as `Langevin.evaluate` returns it.

    The numbers are None unless every parameter has a value.

    Attributes:
        at: The times or frequencies, with one entry of each number for each. None for a stationary
            moment or cumulant.
        simulation: Its ``value`` and standard ``error``, the measured ``step_bias``, and the
            ``step`` and ``trials`` behind them. None if none was asked for.
        notes: What a reader must know before quoting the numbers.

    >>> model = fc.Langevin({"x": "-x - g*x**3"}, {"x": 2}, expand="g", values={"g": 0.01})
    >>> model.evaluate(moment="x**2", order=2).partial_sums.round(6).tolist()
    [1.0, 0.97, 0.9724]
    """

    _series: LoopSeries
    at: np.ndarray | None
    _sums: SeriesValues | None
    simulation: Simulated | None
    notes: tuple[str, ...] = ()

    @property
    def derivation(self) -> Derivation:
        """The closed form and the diagrams of each order."""
        return self._series.derivation

    @property
    def partial_sums(self) -> Any:
        """``partial_sums[n]`` is the sum through order n."""
        return None if self._sums is None else self._shaped(self._sums.terms.cumsum(axis=0))

    @property
    def pade(self) -> Any:
        """The value of the Padé form. It is NaN where a pole lies on the way from 0."""
        return None if self._sums is None else self._shaped(self._sums.pade)

    def _shaped(self, values: np.ndarray) -> Any:
        return values[..., 0][()] if self.at is None else values

    def to_dict(self) -> dict[str, Any]:
        """The record that ``dynamics --json`` prints."""
        equations, quantity, derivation = self._series
        symbols = {symbol for x in derivation.terms for symbol in x.closed_form.symbols}
        spelled = Speller(symbols)
        terms = [{"order": x.order, "expression": spelled(x.expression)} for x in derivation.terms]
        record: dict[str, Any] = {
            "format": FORMAT,
            "settings": {
                "observable": derivation.observable.name,
                "order": len(terms) - 1,
                "expand": equations.expand and equations.expand.name,
                "argument": quantity.argument,
                "values": {symbol.name: str(value) for symbol, value in equations.values.items()},
            },
            "terms": terms,
            "srepr": [exact(x.expression) for x in derivation.terms],
            "symbols": sorted(symbol.name for symbol in symbols),
        }
        record |= {} if self.at is None else {"at": self.at}
        if self._sums is not None:
            values = self._shaped(self._sums.terms)
            for term, value, total in zip(terms, values, self.partial_sums, strict=True):
                term |= {"value": _parts(value), "partial_sum": _parts(total)}
            record["pade"] = {"degrees": self._sums.degrees, "value": _parts(self.pade)}
            record["growing_from"] = growing_from(self._sums.terms)
        if self.simulation is not None:
            record["simulation"] = {key: _parts(x) for key, x in vars(self.simulation).items()}
        result: dict[str, Any] = plain(record | {"notes": self.notes})
        return result

    def save(self, path: _files.PathLike) -> None:
        """Write the plot to a ``path`` in .png, .pdf or .svg."""
        from feyncalc_nn.curves.column import ColumnFigure

        suffix = _files.suffix_of(path, PLOT_SUFFIXES)
        figure = self._draw(ColumnFigure)
        with _files.atomic(path) as temporary:
            figure.savefig(temporary, format=suffix[1:])

    def plot(self) -> Any:
        """Draw each partial sum, the Padé value and any simulation, and return the main axes.

        The figure is a new one of pyplot's, and fits a journal's column.
        """
        from feyncalc_nn.curves.column import on_screen

        return self._draw(on_screen).axes[0]

    def _draw(self, new_figure: Callable[[], Any]) -> Any:
        from feyncalc_nn.dynamics import plot

        if self._sums is None:
            missing = ", ".join(without_value(*self._series[:2]))
            raise InputError(f"a plot needs a value for every parameter; give one to {missing}")
        label = f"${self.derivation.observable.latex}$"
        if self.at is None:
            return plot.by_order(new_figure(), self._sums, self.simulation, label)
        grid = np.linspace(self.at.min(), self.at.max(), _PLOTTED if np.ptp(self.at) else 1)
        curves = plot.Curves(str(self._series.quantity.argument), grid, self._series.at(grid))
        return plot.functions(new_figure(), curves, self.at, self.simulation, label)

    def __repr__(self) -> str:
        return text.as_text(*self._series, self.at, self._sums, self.simulation, self.notes)


def _parts(value: Any) -> Any:
    return {"real": value.real, "imag": value.imag} if np.iscomplexobj(value) else value
