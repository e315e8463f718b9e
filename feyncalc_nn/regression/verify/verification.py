"""The record of a verification: three checks of one formula, each with its own verdict."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any

import sympy

FORMAT = 1

_VERDICTS = {True: "pass", False: "FAIL", None: "undecided"}


@dataclass(frozen=True)
class DenseCheck:
    """Exact equality at random integer entries.

    At ``points`` small sizes the reference is a dense evaluation. At ``large_points`` sizes that
    no dense tensor could hold, it is the derived form, unless that is what is being checked.
    ``mismatch`` describes the first failure.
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
    """The three checks of a formula, each with its own ``passed``.

    Attributes:
        formula: What was checked.
        dense: The comparison with dense sums. Its ``mismatch`` describes the first failure.
        scaling: The ``residuals`` against exact enumeration at the ``dims``, and the ``exponent``
            with which they fall, beside the ``expected`` one.
        simulation: Theory beside simulation, as ``points``; None if it was skipped. Its
            ``passed`` is None if it is undecided.
        settings: The arguments of `verify`.
        notes: What a reader should know about the verdict.

    >>> fc.verify("0", order=0, trials=0).dense.passed
    False
    """

    formula: sympy.Expr
    dense: DenseCheck
    scaling: ScalingCheck
    simulation: SimulationCheck | None
    settings: dict[str, Any]
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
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
        return _text(self)


def _text(result: Verification) -> str:
    settings, dense, scaling = result.settings, result.dense, result.scaling
    part = "sum through" if settings["cumulative"] else "term of"
    residuals = ", ".join(f"{residual:.2e}" for residual in scaling.residuals)
    when = f" at t = {settings['time']:g}" if "time" in settings else ""
    equal = "Exactly equal to dense Wick sums"
    if when:
        equal = "Equal, to 30 digits, to finite differences of the matrix exponential"
    large = f", and to the derived form at {dense.large_points} points of large size"
    large *= bool(dense.large_points)
    lines = [
        f"{settings['observable']}{' in time' * bool(when)}, {part} order {settings['order']}, "
        f"as {settings['source']}",
        "",
        f"1. Dense evaluation: {_VERDICTS[dense.passed]}",
        *_indented(dense.mismatch or f"{equal} at {dense.points} random points{large}."),
        f"2. Residual against exact enumeration: {_VERDICTS[scaling.passed]}",
        *_indented(
            f"At D = {scaling.size} and N_dim = {', '.join(map(str, scaling.dims))}{when} it is "
            f"{residuals}: it falls as N_dim^{-scaling.exponent:.2f}, where "
            f"N_dim^-{scaling.expected} is expected."
        ),
    ]
    if result.simulation is None:
        lines.append("3. Simulation: skipped")
    else:
        lines += [
            f"3. Simulation: {_VERDICTS[result.simulation.passed]}",
            f"   Synthetic task, p = {settings['p']:g}, N_dim = {settings['dim']}, ridge "
            f"{settings['ridge']:g}, {result.simulation.trials:,} trials{when}.",
            f"   {'D':>5} {'theory':>11} {'simulation':>11} {'error':>8} {'deviation':>10} "
            f"{'truncation':>10}",
        ]
        lines += [
            f"   {p.size:>5} {p.theory:>11.6f} {p.value:>11.6f} {p.error:>8.1e} "
            f"{p.deviation:>+10.1e} {p.truncation:>10.1e}  {_VERDICTS[p.passed]}"
            for p in result.simulation.points
        ]
    lines += ["", *(textwrap.fill(f"Note: {note}", 88) for note in result.notes)]
    lines.append("The formula passes." if result.passed else "The formula FAILS.")
    return "\n".join(lines)


def _indented(paragraph: str) -> list[str]:
    return textwrap.wrap(paragraph, 88, initial_indent="   ", subsequent_indent="   ")
