"""The record of a scan over one hyperparameter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn.curves.comparison import Comparison, Estimate, column


@dataclass(frozen=True)
class Optimum:
    """The best setting within a scanned range, from theory alone.

    Attributes:
        at: The value of the hyperparameter.
        value: The observable there.
        theory: The key of the theory that was optimised.
        interior: False where the best point is an end of the range, so that a wider range may
            hold a better one.
    """

    at: float
    value: float
    theory: str
    interior: bool


@dataclass(frozen=True, eq=False)
class Scan(Comparison):
    """An observable against one hyperparameter, at a fixed size of the training set.

    ``settings``, ``theory``, ``valid``, ``simulation`` and ``notes`` are as in :class:`Curve`.

    Attributes:
        parameter: The name of the hyperparameter.
        values: Its values.
        optimum: The best setting, or ``None`` if the theory singles out none.
        critical_gain: In a scan over ``sigma_w2``, the gain at the edge of chaos, if there is one.
    """

    settings: dict[str, Any]
    parameter: str
    values: NDArray[Any]
    theory: dict[str, NDArray[np.float64]]
    valid: NDArray[np.bool_] | None = None
    simulation: Estimate | None = None
    optimum: Optimum | None = None
    critical_gain: float | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", column("values", self.values, None, dtype=None))
        self._freeze(len(self.values))

    def to_dict(self) -> dict[str, Any]:
        """The record that :meth:`save` writes as JSON and :func:`load_scan` reads."""
        more = {
            "optimum": None if self.optimum is None else vars(self.optimum),
            "critical_gain": self.critical_gain,
        }
        return self._record({"parameter": self.parameter, "values": self.values}, more)
