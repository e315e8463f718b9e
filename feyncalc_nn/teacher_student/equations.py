"""A worked derivation: named SymPy equations, each with the sentence that leads to it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import sympy

from feyncalc_nn._display import exporter
from feyncalc_nn._files import PathLike, write_text


@dataclass(frozen=True)
class Step:
    """One equation. Its ``reason`` is LaTeX text, with mathematics between dollar signs."""

    name: str
    reason: str
    left: sympy.Expr
    right: sympy.Expr

    @property
    def equation(self) -> sympy.Eq:
        return sympy.Eq(self.left, self.right, evaluate=False)


class Equations(Mapping[str, sympy.Eq]):
    """The equations of a derivation by name, in the order in which they follow."""

    def __init__(self, title: str, *steps: Step) -> None:
        self._title = title
        self._steps = {step.name: step for step in steps}

    def __getitem__(self, name: str) -> sympy.Eq:
        return self._steps[name].equation

    def __iter__(self) -> Iterator[str]:
        return iter(self._steps)

    def __len__(self) -> int:
        return len(self._steps)

    def __repr__(self) -> str:
        return "\n".join(f"{s.name}: {s.left} = {s.right}" for s in self._steps.values())

    def latex(self, *, standalone: bool = False) -> str:
        """The derivation as LaTeX for amsmath: a fragment, or a whole document."""
        return exporter("teacher_student.equations.typeset").latex(
            self._title, self._steps.values(), standalone=standalone
        )

    def save(self, path: PathLike) -> None:
        """Write a LaTeX document that pdflatex compiles."""
        write_text(path, self.latex(standalone=True))

    def _repr_markdown_(self) -> str:
        return exporter("teacher_student.equations.typeset").markdown(
            self._title, self._steps.values()
        )
