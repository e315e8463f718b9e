"""The record of a learning curve."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn.curves.comparison import Comparison, Estimate, column, plain
from feyncalc_nn.errors import InputError

__all__ = ["Curve", "Estimate"]


@dataclass(frozen=True, eq=False)
class Curve(Comparison):
    """An observable against the size of the training set: theories beside simulation.

    Attributes:
        settings: Everything that the numbers depend on.
        sizes: The numbers of training points, or multiples of ``settings["size_unit"]``.
        theory: One array per theory. ``"n"`` is the series summed through order n. An entry is
            NaN only where that theory has no answer, and then ``notes`` gives the reason.
        valid: Whether the highest order of the series can be trusted, if there is a series.
        simulation: The simulated values and their standard errors, if trials were run.
        limits: Finite values at D → ∞. A key of ``theory`` holds the limit of that theory, and
            ``"exact"`` the true one, which a truncated series need not reach.
        notes: What a reader must know before quoting the numbers.
        extras: Further results, such as ``"counts"``, the class counts at each size.
        pool_error: By key of ``theory``, the standard error that comes from measuring the
            moments on a pool of finite size.
    """

    settings: dict[str, Any]
    sizes: NDArray[Any]
    theory: dict[str, NDArray[np.float64]]
    valid: NDArray[np.bool_] | None = None
    simulation: Estimate | None = None
    limits: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    extras: dict[str, Any] = field(default_factory=dict)
    pool_error: dict[str, NDArray[np.float64]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        sizes = column("sizes", self.sizes, None, dtype=None)
        if not np.all(np.isfinite(sizes) & (sizes >= 0)):
            raise InputError("sizes must be finite and not negative")
        self._freeze(len(sizes))
        errors = {
            key: column(f"pool_error {key}", values, len(sizes))
            for key, values in self.pool_error.items()
        }
        for key, depth in (("counts", 2), ("alphas", 1)):
            shape = np.shape(self.extras.get(key, ()))
            if key in self.extras and (len(shape), shape[:1]) != (depth, sizes.shape):
                raise InputError(f"{key} must have one entry for each size")
        limits = {key: float(value) for key, value in self.limits.items() if np.isfinite(value)}
        object.__setattr__(self, "sizes", sizes)
        object.__setattr__(self, "limits", limits)
        object.__setattr__(self, "extras", plain(self.extras))
        object.__setattr__(self, "pool_error", errors)

    def to_dict(self) -> dict[str, Any]:
        """The record that ``--json`` prints and :func:`load_curve` reads."""
        more = {"limits": self.limits, "pool_error": self.pool_error, **self.extras}
        return self._record({"sizes": self.sizes}, more)
