"""A Dyson equation in LaTeX, and the leading family of diagrams on a sheet."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy

from feyncalc_nn._files import PathLike, suffix_of
from feyncalc_nn.engine.diagrams.diagram import Diagram
from feyncalc_nn.engine.export import fragments
from feyncalc_nn.engine.export.drawing import layout
from feyncalc_nn.engine.export.typeset import page, statements
from feyncalc_nn.engine.export.typeset.dialects import Equation, Latex, environment
from feyncalc_nn.engine.export.typeset.notation import Notation, Renamings
from feyncalc_nn.engine.export.typeset.vocabulary import vocabulary
from feyncalc_nn.engine.formulas.closed_form import context_of
from feyncalc_nn.engine.series.derivation import Derivation
from feyncalc_nn.errors import InputError


def _equation(
    series: Derivation,
    equation: sympy.Eq,
    unknown: sympy.Symbol,
    dialect: Latex,
    symbols: Renamings,
) -> Equation:
    """One side is G or 0, and comes first. A fit is written by falling powers of G."""
    words = vocabulary(equation.lhs, equation.rhs)
    words.glossary |= context_of(series.terms[-1].closed_form).glossary
    notation = Notation(dialect, words, symbols)
    notation.refuse_unused()
    name, solved = notation.symbols[unknown], equation.lhs == unknown
    parts = sympy.Add.make_args(equation.rhs if solved else equation.lhs)
    terms = sorted((part.as_coeff_exponent(unknown) for part in parts), key=lambda term: term[1])
    products = [
        (value, [notation.dialect.power(name, int(power)) if power > 1 else name] * bool(power))
        for value, power in (terms if solved else reversed(terms))
    ]
    return Equation(name if solved else "0", notation.writer.sum(products))


def latex(
    series: Derivation,
    equation: sympy.Eq,
    unknown: sympy.Symbol,
    symbols: Renamings,
    width: Any,
    label: Any,
) -> str:
    dialect = page.dialect_for(width)
    written = _equation(series, equation, unknown, dialect, symbols)
    caveat = series.terms[-1].closed_form.caveat
    remarks = [fragments.remark(caveat, dialect)] if caveat else []
    return dialect.display(page.Labels(label).first_of([written, *remarks]))


def markdown(series: Derivation, equation: sympy.Eq, unknown: sympy.Symbol) -> str:
    dialect = page.dialect_for(None)
    rows = dialect.rows([_equation(series, equation, unknown, dialect, None)])
    return "$$" + environment("aligned", rows).replace("\n", " ") + "$$"


def save_family(
    series: Derivation, family: Callable[[int], Sequence[Diagram]], last: int, path: PathLike
) -> None:
    """Diagrams keep the numbers that they have in the series' report."""
    from feyncalc_nn.engine.export import diagram_plot, diagram_sheet  # They import matplotlib.

    suffix_of(path, diagram_plot.PICTURE_SUFFIXES)
    terms, most = series.terms[: last + 1], diagram_sheet.MAX_ON_SHEET
    for term in terms:
        if term.diagram_count is None or term.diagram_count > most:
            raise InputError(
                f"order {term.order} has more than {most} diagrams to sort; pass a lower order"
            )
    notation = Notation(Latex(0), vocabulary(series.rules))
    sections: list[diagram_plot.Section] = []
    # From the top, so that an order that is too large is refused before any work is done.
    for term in reversed(terms):
        leading = family(term.order)
        entries = [
            (layout.of_diagram(d, notation), f"{term.order}.{number}: {statements.weight(d)}")
            for number, d in enumerate(term.diagrams, start=1)
            if d in leading
        ]
        heading = f"{len(leading)} of {statements.counted(len(term.diagrams), 'diagram')}"
        sections.insert(0, (f"Order {term.order} (leading: {heading})", entries))
    diagram_plot.save_figure(diagram_plot.sheet(sections), path)
