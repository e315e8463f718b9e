"""What the engine's objects ask of ``export/``, which imports them and so cannot be imported."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

from feyncalc_nn._files import PathLike


class Exporter(Protocol):
    def latex(self, item: Any, symbols: Mapping[Any, str] | None) -> str: ...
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

    def latex(self, symbols: Mapping[Any, str] | None = None) -> str:
        r"""A LaTeX fragment. ``symbols`` renames symbols, as in ``{"g": r"\lambda"}``."""
        return exporter().latex(self, symbols)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, Any]:
        return exporter().display(self)
