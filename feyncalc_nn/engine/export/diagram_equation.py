"""Equations of diagrams: result = picture + ½ picture + ⋯."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import sympy

from feyncalc_nn.engine.diagrams.diagram import Diagram
from feyncalc_nn.engine.export import diagram_tikz
from feyncalc_nn.engine.export.drawing import layout
from feyncalc_nn.engine.export.drawing.picture import Picture
from feyncalc_nn.engine.export.typeset.dialects import Equation
from feyncalc_nn.engine.export.typeset.notation import Notation
from feyncalc_nn.engine.series.derivation import SeriesTerm

MAX_IN_EQUATION = 60
DOTS = r"\cdots"

Summand = tuple[sympy.Expr, Picture]


class PictureSum(NamedTuple):
    """``left`` equals the sum of weighted pictures, and of ``rest``: the LaTeX for any others."""

    left: str | Picture
    summands: Sequence[Summand]
    rest: str = ""
    relation: str = "="

    def equation(self, notation: Notation) -> Equation:
        """For LaTeX, with TikZ."""
        width = notation.dialect.width
        return self.with_pictures(notation, lambda picture: diagram_tikz.in_formula(picture, width))

    def with_pictures(self, notation: Notation, drawn: Callable[[Picture], str]) -> Equation:
        products = [(weight, [drawn(picture)]) for weight, picture in self.summands]
        products += [(sympy.S.One, [self.rest])] * bool(self.rest)
        left = self.left if isinstance(self.left, str) else drawn(self.left)
        return Equation(left, notation.writer.sum(products), self.relation)


def factor_of(diagram: Diagram) -> sympy.Expr:
    """What stands before the picture: the weight, and the factor that the observable gives."""
    return diagram.scale * diagram.weight


def summands(diagrams: Iterable[Diagram], notation: Notation) -> list[Summand]:
    return [(factor_of(diagram), layout.of_diagram(diagram, notation)) for diagram in diagrams]


def of_term(term: SeriesTerm, notation: Notation, most: int = MAX_IN_EQUATION) -> PictureSum:
    hidden = len(term.diagrams[most:])
    rest = rf"\text{{{hidden:,} more}}" if hidden else ""
    return PictureSum(
        notation.observable(term.order), summands(term.diagrams[:most], notation), rest
    )


def first_orders(terms: Sequence[SeriesTerm], most: int = MAX_IN_EQUATION) -> list[SeriesTerm]:
    """As many whole orders as have at most this many diagrams together."""
    for n, term in enumerate(terms):
        if term.diagram_count is None or (most := most - term.diagram_count) < 0:
            return list(terms[:n])
    return list(terms)


def of_series(diagrams: Iterable[Diagram], notation: Notation, relation: str = "=") -> PictureSum:
    """The observable as the diagrams of its first orders, and dots."""
    return PictureSum(notation.observable(), summands(diagrams, notation), DOTS, relation)
