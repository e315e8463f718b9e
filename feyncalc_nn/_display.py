"""The one lazy hook through which objects display and export themselves.

Objects are defined before ``export/`` in the import order, so they reach it only through here.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any


def exporter(module: str) -> Any:
    """The module ``feyncalc_nn.<module>``, imported on first use."""
    return import_module(f"feyncalc_nn.{module}")


class Typeset:
    """An object that writes itself as LaTeX, and shows itself in a notebook."""

    def latex(self, symbols: Mapping[Any, str] | None = None) -> str:
        """A LaTeX fragment. ``symbols`` renames symbols, as in ``{"K": r"\\kappa"}``."""
        fragment: str = exporter("engine.export.fragments").latex(self, symbols)
        return fragment

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, Any]:
        bundle: dict[str, Any] = exporter("engine.export.notebook").display(self)
        return bundle
