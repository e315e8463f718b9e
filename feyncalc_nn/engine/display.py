"""What the engine's objects ask of ``export/``, which imports them and so cannot be imported."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from feyncalc_nn._files import PathLike


class Exporter(Protocol):
    def latex(
        self, item: Any, symbols: Any, *, width: Any, label: Any, abbreviations: Any, diagrams: Any
    ) -> str: ...
    def text(self, item: Any) -> str: ...
    def display(self, item: Any) -> dict[str, Any]: ...
    def tikz(self, diagram: Any) -> str: ...
    def draw(self, diagram: Any, ax: Any) -> Any: ...
    def save_diagram(self, diagram: Any, path: PathLike) -> None: ...
    def numpy_code(self, form: Any, name: str) -> str: ...
    def mathematica(self, form: Any) -> str: ...
    def record(self, derivation: Any, depth: int | None) -> dict[str, Any]: ...
    def save_report(self, derivation: Any, path: PathLike, symbols: Any) -> Path: ...


_load: Callable[[], Exporter]


def register(load: Callable[[], Exporter]) -> None:
    global _load
    _load = load


def exporter() -> Exporter:
    """The exporter, imported on first use."""
    return _load()


class Typeset:
    """An object that writes itself as LaTeX, and shows itself in a notebook."""

    def latex(
        self,
        symbols: Mapping[Any, str] | None = None,
        *,
        width: str | float | None = None,
        label: str | None = None,
        abbreviations: bool | Sequence[Any] = True,
        diagrams: bool = False,
    ) -> str:
        r"""LaTeX to paste into a manuscript. It needs amsmath, and tikz if it holds pictures.

        Args:
            symbols: Other LaTeX for some names, as in ``{"g": r"\lambda"}``. A key is a symbol, an
                abbreviation, a tensor, a field or the observable. Where a symbol and a tensor
                share a name, "K[]" is the tensor, and ``sympy.Symbol("K")`` always the symbol.
                LaTeX such as "p + q" is put in brackets. A renaming that makes two symbols alike is
                refused; of two that are alike by themselves, one gets a prime. A derivation
                refuses a name that it does not hold, and its parts ignore it.
            width: "column" for one column of a two-column page (229 pt), or a number of points,
                at least 150. By default, the text of a standard article. Widths are those of
                10-point type, so for 11-point type give 10/11 of the line.
            label: Numbers the equation, and is its key for ``\eqref``. Further orders of a
                derivation, or further rules, get label:1, label:2 and so on.
            abbreviations: False leaves their definitions out. A list of other formulas adds
                theirs, so that one "where" serves them all.
            diagrams: Sets a term or a derivation as the sum of its pictures, each with its weight.
                At most 60 are drawn: a term counts the others, and a derivation ends in dots.

        Returns:
            Displayed equations, broken into lines. A long one may continue in the next column.

        >>> print(fc.derive(order=0).terms[0].latex(label="eq:mean", abbreviations=False))
        \begin{align}
        \langle y_* \rangle_{0} &= \frac{D\,b\,y}{\lambda} \label{eq:mean}
        \end{align}
        """
        return exporter().latex(
            self, symbols, width=width, label=label, abbreviations=abbreviations, diagrams=diagrams
        )

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, Any]:
        return exporter().display(self)
