"""A worked derivation: named SymPy equations, each with the sentence that leads to it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE

from feyncalc_nn._files import PathLike, write_text
from feyncalc_nn.engine.export.typeset import page
from feyncalc_nn.engine.export.typeset.breaking import Piece
from feyncalc_nn.engine.export.typeset.dialects import Equation, Latex, environment

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath}
\setlength{\parindent}{0pt}
"""


class _Printer(LatexPrinter):
    """Writes as on a blackboard: sums without limits, ∂_v, c′, and 1 − q rather than −q + 1."""

    def _print_Sum(self, expr: sympy.Sum) -> str:
        return rf"\sum_{{{self._print(expr.variables[0])}}} {self._print(expr.function)}"

    def _print_Derivative(self, expr: sympy.Derivative) -> str:
        inner = self.parenthesize(expr.expr, PRECEDENCE["Mul"])
        return rf"\partial_{{{self._print(expr.variables[0])}}} {inner}"

    def _hprint_Function(self, name: str) -> str:
        return name if name.endswith("'") else super()._hprint_Function(name)

    def _as_ordered_terms(self, expr: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        return sorted(
            expr.as_ordered_terms(),
            key=lambda term: (term.could_extract_minus_sign(), sympy.count_ops(term)),
        )


@dataclass(frozen=True)
class Stage:
    """One equation. Its ``reason`` is LaTeX text, with mathematics between dollar signs."""

    name: str
    reason: str
    left: sympy.Expr
    right: sympy.Expr

    def latex(self, dialect: Latex | None = None) -> str:
        """On one line, or broken between the terms on the right to the width of ``dialect``."""
        printer = _Printer({"ln_notation": True, "inv_trig_style": "full"})
        # Only the source's own equations carry a number, so that the text's references are plain.
        tag = rf" \tag{{{self.name[1:-1]}}}" if self.name.startswith("(") else ""
        left, right = printer.doprint(self.left), printer.doprint(self.right)
        if dialect and self.right.is_Add:
            first, *rest = map(printer.doprint, printer._as_ordered_terms(self.right))
            terms = [Piece(first), *(Piece(x if x[0] == "-" else f"+ {x}") for x in rest)]
            if len(rows := dialect.rows([Equation(left, terms)])) > 1:
                return environment("split", rows) + tag
        return f"{left} = {right}{tag}"


class Equations(Mapping[str, sympy.Eq]):
    """The equations of a derivation by name, in the order in which they follow.

    >>> fc.ReplicaTheory().equations()["kernel"]
    Eq(c(z), 2*asin(T*z/(T + 1))/pi)
    """

    def __init__(self, title: str, *steps: Stage) -> None:
        self._title = title
        self._steps = {step.name: step for step in steps}

    def __getitem__(self, name: str) -> sympy.Eq:
        return sympy.Eq(self._steps[name].left, self._steps[name].right, evaluate=False)

    def __iter__(self) -> Iterator[str]:
        return iter(self._steps)

    def __len__(self) -> int:
        return len(self._steps)

    def __repr__(self) -> str:
        return "\n".join(f"{s.name}: {s.left} = {s.right}" for s in self._steps.values())

    def latex(
        self,
        *,
        standalone: bool = False,
        width: str | float | None = None,
        label: str | None = None,
    ) -> str:
        """Return LaTeX for amsmath: a fragment or, if ``standalone``, a whole document.

        ``width`` is that of `ClosedForm.latex`, but lines break only between whole terms. With
        ``label="eq"``, the equation "kernel" gets a number and the key eq:kernel. One that is
        named by its number in the source, such as "(9)", keeps that number.
        """
        dialect = None if width is None else page.dialect_for(width)
        label = page.checked_label(label)
        body = f"\\section*{{{self._title}}}\n"
        for step in self._steps.values():
            kind, key = (
                ("equation", rf" \label{{{label}:{step.name}}}") if label else ("equation*", "")
            )
            body += f"{step.reason}\n{environment(kind, [step.latex(dialect) + key])}\n"
        return f"{_PREAMBLE}\\begin{{document}}\n{body}\\end{{document}}\n" if standalone else body

    def save(self, path: PathLike) -> None:
        """Write to ``path`` a LaTeX document that pdflatex compiles."""
        write_text(path, self.latex(standalone=True))

    def _repr_markdown_(self) -> str:
        steps = (f"{step.reason}\n\n$${step.latex()}$$" for step in self._steps.values())
        return "\n\n".join([f"**{self._title}**", *steps])
