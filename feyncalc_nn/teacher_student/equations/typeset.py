"""Worked derivations, such as those of the spectral and replica theories, as LaTeX and Markdown."""

from collections.abc import Iterable

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE

from feyncalc_nn.teacher_student.equations import Step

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


def _formula(step: Step) -> str:
    printer = _Printer({"ln_notation": True, "inv_trig_style": "full"})
    # Only the source's own equations carry a number, so that the text's references are plain.
    tag = rf" \tag{{{step.name[1:-1]}}}" if step.name.startswith("(") else ""
    return f"{printer.doprint(step.left)} = {printer.doprint(step.right)}{tag}"


def latex(title: str, steps: Iterable[Step], *, standalone: bool) -> str:
    """The equations with their reasons."""
    body = f"\\section*{{{title}}}\n" + "".join(
        f"{step.reason}\n\\begin{{equation*}}\n{_formula(step)}\n\\end{{equation*}}\n"
        for step in steps
    )
    return f"{_PREAMBLE}\\begin{{document}}\n{body}\\end{{document}}\n" if standalone else body


def markdown(title: str, steps: Iterable[Step]) -> str:
    """The same for a notebook."""
    return "\n\n".join([f"**{title}**", *(f"{s.reason}\n\n$${_formula(s)}$$" for s in steps)])
