"""The record of a verification: three checks of one formula, each with its own verdict."""

from dataclasses import asdict, dataclass
from typing import Any

import sympy

from feyncalc_nn._display import exporter

FORMAT = 1


@dataclass(frozen=True)
class DenseCheck:
    """Exact equality at random integer entries.

    At ``points`` small sizes the reference is a dense evaluation. At ``large_points`` sizes that
    no dense tensor could hold, it is the derived form. ``mismatch`` describes the first failure.
    """

    passed: bool
    points: int
    large_points: int
    mismatch: str | None


@dataclass(frozen=True)
class ScalingCheck:
    """The residual against exact enumeration at ``size`` points falls as N_dim^−``exponent``."""

    passed: bool
    size: int
    dims: tuple[int, ...]
    residuals: tuple[float, ...]
    exponent: float
    expected: int


@dataclass(frozen=True)
class SimulatedPoint:
    """Theory beside simulation at one size. ``passed`` is None where it cannot decide."""

    size: int
    theory: float
    value: float
    error: float
    deviation: float
    truncation: float
    tolerance: float
    passed: bool | None


@dataclass(frozen=True)
class SimulationCheck:
    """``passed`` is None if no size could decide."""

    passed: bool | None
    trials: int
    points: tuple[SimulatedPoint, ...]


@dataclass(frozen=True, repr=False)
class Verification:
    """``passed`` is True if no check failed. ``simulation`` is None if it was skipped."""

    formula: sympy.Expr
    dense: DenseCheck
    scaling: ScalingCheck
    simulation: SimulationCheck | None
    settings: dict[str, Any]
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        simulated = self.simulation is None or self.simulation.passed is not False
        return self.dense.passed and self.scaling.passed and simulated

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """The record that ``verify --json`` prints."""
        return {
            "format": FORMAT,
            "settings": self.settings,
            "passed": self.passed,
            "formula": str(self.formula),
            "dense": asdict(self.dense),
            "scaling": asdict(self.scaling),
            "simulation": asdict(self.simulation) if self.simulation else None,
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        text: str = exporter("regression.verify.text").text(self)
        return text
