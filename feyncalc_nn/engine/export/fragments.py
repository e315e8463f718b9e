"""Each object as LaTeX to paste into a manuscript. It needs amsmath, and pictures need tikz."""

import itertools
from collections.abc import Sequence
from typing import Any

from feyncalc_nn.engine.diagrams.diagram import (
    Diagram,
    is_static,
    lines_of,
)
from feyncalc_nn.engine.export import diagram_tikz
from feyncalc_nn.engine.export.drawing import layout
from feyncalc_nn.engine.export.drawing.picture import CENTIMETRES_PER_UNIT, Picture
from feyncalc_nn.engine.export.typeset import indexed, ranges, statements
from feyncalc_nn.engine.export.typeset.breaking import Piece
from feyncalc_nn.engine.export.typeset.dialects import Equation, Latex
from feyncalc_nn.engine.export.typeset.integrand import integrand
from feyncalc_nn.engine.export.typeset.notation import Notation, Renamings
from feyncalc_nn.engine.export.typeset.text import escape
from feyncalc_nn.engine.export.typeset.vocabulary import vocabulary
from feyncalc_nn.engine.fields.action import Action, AveragedAction, has_jumps, terms_of
from feyncalc_nn.engine.fields.rules import FeynmanRules, is_noise, role
from feyncalc_nn.engine.formulas.asymptotics import LargeSize
from feyncalc_nn.engine.formulas.closed_form import ClosedForm
from feyncalc_nn.engine.series.derivation import Derivation, SeriesTerm

WIDTH = 34.0
"""In em: the text width of a standard article."""

_EM_PER_CENTIMETRE = 2.845
_GUTTER = 1.5

Rule = tuple[str, Picture, list[Equation]]
"""The name of a Feynman rule, its picture and its value."""


def latex(item: Any, symbols: Renamings = None) -> str:
    notation = Notation(Latex(WIDTH), vocabulary(item), symbols)
    if isinstance(item, FeynmanRules):
        return "\n".join(beside(*rule, notation) for rule in rules(item, notation))
    if isinstance(item, Derivation):
        notation.refuse_unused()
    return notation.dialect.display(equations(item, notation))


def equations(item: Any, notation: Notation) -> list[Equation]:
    """The item's formula, and then the definition of whatever it abbreviates."""
    match item:
        case Action() if has_jumps(item):
            return [indexed.action_with_jumps(item, notation)]
        case Action():
            terms = terms_of(item)
            return [indexed.action("S", terms, notation), *ranges.shapes(terms, notation)]
        case AveragedAction():
            return [indexed.action(r"\bar{S}", item.terms, notation)]
        case Diagram():
            lines = [line.propagator for line in lines_of(item)]
            if is_static(item) or item.pruned:
                return [value(item, notation), *indexed.matrices(lines, notation)]
            defined = (indexed.propagator(line, notation) for line in dict.fromkeys(lines))
            return [value(item, notation), *itertools.chain(*defined)]
        case ClosedForm():
            formula = Equation("", notation.writer.expression(item.compact))
            return [formula, *caveat(item), *statements.abbreviations([item], notation)]
        case LargeSize():
            series = Equation("", statements.series(item, notation))
            listed = (notation.writer.expression(condition) for condition in item.conditions)
            return [series, *caveat(item), *(_not_zero(pieces) for pieces in listed)]
        case SeriesTerm() | Derivation():
            orders = item.terms if isinstance(item, Derivation) else [item]
            rows = [
                e for t in orders for e in (statements.result(t, notation), *caveat(t.closed_form))
            ]
            return rows + statements.abbreviations((t.closed_form for t in orders), notation)
    raise TypeError(f"{type(item).__name__} has no LaTeX form")


def remark(text: str) -> Equation:
    return Equation("", [Piece(rf"\text{{({escape(text)})}}")])


def value(diagram: Diagram, notation: Notation) -> Equation:
    """The contraction, or the integral over time, unless the diagram is pruned."""
    if diagram.pruned:
        return remark("pruned: " + diagram.pruned.partition(":")[0])
    return Equation(
        "", (indexed.contraction if is_static(diagram) else integrand)(diagram, notation)
    )


def caveat(form: ClosedForm | LargeSize) -> list[Equation]:
    return [remark(form.caveat)] if form.caveat else []


def _not_zero(pieces: Sequence[Piece]) -> Equation:
    last = pieces[-1]._replace(text=pieces[-1].text + r" \neq 0")
    return Equation(r"\text{provided }", [*pieces[:-1], last], relation="")


def rules(feynman: FeynmanRules, notation: Notation) -> list[Rule]:
    listed: list[Rule] = [
        (
            "retarded propagator" if line.retarded else "propagator",
            layout.of_propagator(line, notation),
            indexed.propagator(line, notation),
        )
        for line in feynman.propagators
    ]
    for vertex in sorted(feynman.vertices, key=lambda v: (v.order, not v.sources)):
        name = "noise" if all(map(is_noise, vertex.nodes)) else role(*vertex.nodes)
        name += f" of order {vertex.order}" if vertex.order else ""
        formula = Equation("", indexed.vertex(vertex, notation))
        listed.append((name, layout.of_vertex(vertex, notation), [formula]))
    return listed


def beside(caption: str, picture: Picture, formulas: Sequence[Equation], notation: Notation) -> str:
    """A picture on the left, with its caption and formulas on the right."""
    width = notation.dialect.width
    low, high = picture.bounds()
    natural = (high - low).real * CENTIMETRES_PER_UNIT * _EM_PER_CENTIMETRE
    left = 0.4 * width if natural < 0.5 * width else 0.52 * width
    right = width - left - _GUTTER
    return "\n".join(
        [
            rf"\par\bigskip\noindent\begin{{minipage}}{{{left:.1f}em}}",
            diagram_tikz.code(picture, (left - 0.2) / _EM_PER_CENTIMETRE),
            rf"\end{{minipage}}\hfill\begin{{minipage}}{{{right:.1f}em}}\raggedright",
            rf"\textit{{{escape(caption)}}}\\[0.5ex]",
            Latex(right).inline(formulas),
            r"\end{minipage}\par",
        ]
    )
