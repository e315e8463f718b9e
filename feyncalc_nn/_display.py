"""The one lazy hook through which objects display and export themselves.

Objects are defined before ``export/`` in the import order, so they reach it only through here.
"""

from importlib import import_module
from typing import Any


def exporter(module: str) -> Any:
    """The module ``feyncalc_nn.export.<module>``, imported on first use."""
    return import_module(f"feyncalc_nn.export.{module}")
