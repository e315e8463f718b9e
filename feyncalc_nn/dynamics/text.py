"""An evaluation as plain text for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from feyncalc_nn.curves.labels import number
from feyncalc_nn.dynamics.equations import EquationsOfMotion
from feyncalc_nn.dynamics.quantity import Quantity
from feyncalc_nn.dynamics.simulation.run import Simulated
from feyncalc_nn.dynamics.sums import SeriesValues
from feyncalc_nn.engine.export.derivation_text import terminal_width
from feyncalc_nn.engine.export.typeset.dialects import Equation, Plain
from feyncalc_nn.engine.export.typeset.notation import Notation
from feyncalc_nn.engine.export.typeset.vocabulary import vocabulary
from feyncalc_nn.engine.series.derivation import Derivation

_MOST_COLUMNS = 4
"""The partial sums of a function that are tabled: the first, and the last few."""


def as_text(
    equations: EquationsOfMotion,
    quantity: Quantity,
    derivation: Derivation,
    at: np.ndarray | None,
    sums: SeriesValues | None,
    simulation: Simulated | None,
    notes: Sequence[str],
) -> str:
    width = terminal_width()
    title = f"{derivation.observable.name} through order {len(derivation.terms) - 1}"
    title += f" in {equations.expand}" * (equations.expand is not None)
    if values := ", ".join(f"{symbol} = {value}" for symbol, value in equations.values.items()):
        title += f", with {values}"
    forms = [term.closed_form for term in derivation.terms]
    notation = Notation(Plain(width), vocabulary(*forms))
    written = (notation.writer.expression(form.compact) for form in forms)
    rows = (notation.dialect.display([Equation(f"order {n}", x)]) for n, x in enumerate(written))
    blocks = [textwrap.fill(title, width), "\n".join(rows)]
    if sums is not None and at is None:
        blocks.append(_by_order(sums, simulation))
    elif sums is not None and at is not None:
        blocks += _by_point(str(quantity.argument), at, sums, simulation)
    remarks = [*([_method(simulation)] if simulation else []), *notes]
    return "\n\n".join([*blocks, *(textwrap.fill(remark, width) for remark in remarks)])


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.rjust, row, widths)) for row in rows)
    return "\n".join(f"  {line}".rstrip() for line in lines)


def pade_name(sums: SeriesValues) -> str | None:
    """None if there are too few terms for a denominator."""
    return "Padé [{}/{}]".format(*sums.degrees) if sums.degrees[1] else None


def _by_order(sums: SeriesValues, simulation: Simulated | None) -> str:
    terms = sums.terms[:, 0]
    rows = [["order", "term", "partial sum", ""]]
    rows += [[str(n), number(terms[n]), number(x), ""] for n, x in enumerate(terms.cumsum())]
    if name := pade_name(sums):
        rows.append([name, "", number(sums.pade[0]), ""])
    if simulation is not None:
        rows.append(["simulation", "", number(simulation.value), f"± {simulation.error:.2g}"])
    return _table(rows)


def _by_point(
    argument: str, at: np.ndarray, sums: SeriesValues, simulation: Simulated | None
) -> Iterator[str]:
    totals = sums.terms.cumsum(axis=0)
    orders = sorted({0, *range(len(totals))[1 - _MOST_COLUMNS :]})
    columns: dict[str, Any] = {f"to order {n}" if n else "order 0": totals[n] for n in orders}
    if name := pade_name(sums):
        columns[name] = sums.pade
    if simulation is not None:
        columns |= {"simulation": simulation.value, "error": simulation.error}
    parts: dict[str, Any] = {"": np.real}
    if any(map(np.iscomplexobj, columns.values())):
        parts = {"Real part\n": np.real, "Imaginary part\n": np.imag}
    for heading, part in parts.items():
        cells = (
            [f"{x:.2g}" if key == "error" else number(x) for x in part(values)]
            for key, values in columns.items()
        )
        rows = zip([f"{x:g}" for x in at], *cells, strict=True)
        yield heading + _table([[argument, *columns], *rows])


def _method(simulation: Simulated) -> str:
    text = f"The standard error is from {simulation.trials:,} independent trials"
    if simulation.step is None:
        return f"{text}. The jumps are simulated exactly, without a time step."
    bias = np.max(abs(simulation.step_bias))
    return (
        f"{text}. The finest time step is at most {simulation.step:.3g}, and the measured step "
        f"bias is {'at most ' * bool(np.ndim(simulation.value))}{bias:.1g}."
    )
