"""What learning curves and scans share: theory beside simulation, along one axis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feyncalc_nn import _files
from feyncalc_nn._display import exporter
from feyncalc_nn.errors import InputError

FORMAT = 1
"""The version of the JSON and CSV layouts."""

DATA_SUFFIXES = (".json", ".csv")
PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def column(name: str, values: ArrayLike, length: int | None, dtype: Any = float) -> NDArray[Any]:
    """A read-only copy with one entry per point. ``None`` becomes NaN among floats."""
    try:
        array = np.array(values, dtype=dtype)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a list of numbers") from None
    if array.ndim != 1 or not array.size or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a list of numbers")
    if length is not None and len(array) != length:
        raise InputError(f"{name} has {len(array)} entries where {length} are expected")
    array.flags.writeable = False
    return array


def plain(value: Any) -> Any:
    """``value`` in the types of strict JSON, with ``None`` for any number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True, eq=False)
class Estimate:
    """Simulated values with their standard errors.

    ``trials`` counts the finished trials; ``interrupted`` says that Ctrl-C ended them early.
    """

    value: NDArray[np.float64]
    error: NDArray[np.float64]
    trials: int | None = None
    interrupted: bool = False

    def __post_init__(self) -> None:
        value = column("the simulated value", self.value, None)
        object.__setattr__(self, "value", value)
        object.__setattr__(self, "error", column("the simulated error", self.error, len(value)))


class Comparison:
    """The checks, export and display of a frozen record with the attributes below."""

    settings: dict[str, Any]
    theory: dict[str, NDArray[np.float64]]
    valid: NDArray[np.bool_] | None
    simulation: Estimate | None
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The record in the types of strict JSON."""
        raise NotImplementedError

    def save(self, path: _files.PathLike) -> None:
        """Write the numbers (``.json``, ``.csv``) or the plot (``.png``, ``.pdf``, ``.svg``)."""
        if _files.suffix_of(path, DATA_SUFFIXES + PLOT_SUFFIXES) in PLOT_SUFFIXES:
            exporter("curves.plot").save_plot(self, path)
        else:
            exporter("curves.files").save_numbers(self, path)

    def plot(
        self,
        ax: Any = None,
        *,
        theories: Sequence[str] | None = None,
        residuals: bool = True,
        limits: bool = True,
        color: Any = None,
        label: str | None = None,
        title: str | None = None,
    ) -> Any:
        """Draw theory as lines and simulation with error bars, and return the main axes.

        Args:
            ax: Matplotlib axes, or a pair whose second takes the residuals. By default, a new
                pyplot figure.
            theories: The keys of ``theory`` to draw; by default, all.
            residuals: Whether a new figure gets a panel of theory minus simulation.
            limits: Whether to mark the values at D → ∞, or the optimum of a scan.
            color: One colour for everything, to lay several results on the same axes.
            label: One legend entry for everything. It is shown as typed.
            title: A title, shown as typed.
        """
        return exporter("curves.plot").plot(
            self,
            ax,
            theories=theories,
            residuals=residuals,
            limits=limits,
            color=color,
            label=label,
            title=title,
        )

    def __str__(self) -> str:
        return str(exporter("curves.table").as_text(self))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return str(exporter("curves.table").as_html(self))

    def _freeze(self, length: int) -> None:
        """Copy the shared attributes, and check that each has one entry per point."""
        theory = {
            str(key): column(f"theory {key}", values, length) for key, values in self.theory.items()
        }
        object.__setattr__(self, "theory", theory)
        object.__setattr__(self, "settings", plain(self.settings))
        object.__setattr__(self, "notes", tuple(self.notes))
        if self.valid is not None:
            object.__setattr__(self, "valid", column("valid", self.valid, length, bool))
        if self.simulation is not None:
            column("the simulated value", self.simulation.value, length)

    def _record(self, axis: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
        return plain(
            {
                "format": FORMAT,
                "settings": self.settings,
                **axis,
                "theory": self.theory,
                "valid": self.valid,
                "simulation": None if self.simulation is None else vars(self.simulation),
                **more,
                "notes": self.notes,
            }
        )
