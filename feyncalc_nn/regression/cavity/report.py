"""The record of a cavity curve, and how it is put together from the subsamples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn._arrays import Floats
from feyncalc_nn.regression.cavity.subsamples import DrawnPools, Subsampling


@dataclass(frozen=True, eq=False)
class CavityCurve:
    """One observable of the cavity theory.

    Attributes:
        sizes: The numbers of training points.
        value: The observable. It is NaN where there is no answer, and ``warnings`` says why.
        pool_error: The standard error due to drawing pools, or to using part of a pool.
        notes: What a reader must know before quoting the numbers, the warnings included.
        warnings: The notes that a caller should raise as a ``ReliabilityWarning``.
        settings: How the curve was computed, as JSON.
    """

    sizes: NDArray[np.int64]
    value: Floats
    pool_error: Floats
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def converged(self) -> NDArray[np.bool_]:
        """Where there is an answer."""
        return np.isfinite(self.value)


@dataclass
class SizeRecord:
    """What the subsamples have given at one size: for each, the mean and the other observables."""

    counts: tuple[int, ...]
    plan: Subsampling | None = None
    samples: list[dict[str, float]] = field(default_factory=list)
    refusal: str | None = None
    near_peak: bool = False
    rare_inputs: bool = False
    ridgeless: bool = False

    def _column(self, observable: str) -> list[float]:
        return [sample[observable] for sample in self.samples]

    def value(self, observable: str) -> float:
        """The average over subsamples. A variance about each one's own mean lacks their scatter."""
        if self.refusal:
            return np.nan
        between = np.var(self._column("mean")) if observable in ("variance", "test-variance") else 0
        return float(np.mean(self._column(observable)) + between)

    def pool_error(self, observable: str, pools: DrawnPools | None) -> float:
        """The standard error of that average which is due to the points in no subsample."""
        if self.refusal or not pools or not self.plan or self.plan.repeats == 1:
            return 0.0
        # The 1 forgives the remainder that a split into equal parts leaves.
        used = np.min(self.plan.repeats * (np.array(self.plan.per_class) + 1) / pools.population)
        share = max(1 - used, 0) / self.plan.repeats
        return float(np.std(self._column(observable), ddof=1) * np.sqrt(share))


def report(
    pools: DrawnPools | None,
    points: dict[int, SizeRecord],
    sizes: Sequence[int],
    observable: str,
    settings: dict[str, Any],
) -> CavityCurve:
    """The curve of one observable at ``sizes``, from the solved ``points`` in ascending order."""
    errors = {n: point.pool_error(observable, pools) for n, point in points.items()}
    split: dict[Subsampling, list[int]] = {}
    for size, point in points.items():
        if point.plan and point.plan.repeats > 1 and not point.refusal:
            split.setdefault(point.plan, []).append(size)
    notes = [_sampling_note(pools, plan, at, errors) for plan, at in split.items() if pools]
    subsamples = [
        {"sizes": at, "per_class": list(plan.per_class), "count": plan.repeats}
        for plan, at in split.items()
    ]
    warnings = tuple(_warnings(points))
    return CavityCurve(
        sizes=np.array(sizes),
        value=np.array([points[size].value(observable) for size in sizes]),
        pool_error=np.array([errors[size] for size in sizes]),
        notes=(*notes, *_notes(points), *warnings),
        warnings=warnings,
        settings={**settings, "subsamples": subsamples},
    )


def _sampling_note(
    pools: DrawnPools, plan: Subsampling, sizes: list[int], errors: dict[int, float]
) -> str:
    source = f"{plan.repeats} {pools.describe(sum(plan.per_class))}"
    error = max(errors[size] for size in sizes)
    spread = f"; its standard error from that is at most {error:.2g}" if error else ""
    return f"At D = {_listed(sizes)} the resummed value is the average over {source}{spread}."


def _notes(points: dict[int, SizeRecord]) -> Iterator[str]:
    if any(point.ridgeless for point in points.values()):
        yield (
            "The ridge is 0 or lost in the kernel's rounding, so the resummed value is the limit "
            "ridge → 0: least squares of least norm."
        )
    if few := [size for size, point in points.items() if size <= 2 and not point.refusal]:
        yield (
            f"At D = {_listed(few)} the resummed theory is at its least accurate, "
            "and the first order of the series is usually closer."
        )


def _warnings(points: dict[int, SizeRecord]) -> Iterator[str]:
    refused: dict[str, list[int]] = {}
    for size, point in points.items():
        if point.refusal:
            refused.setdefault(point.refusal, []).append(size)
    for cause, sizes in refused.items():
        yield f"No resummed value at D = {_listed(sizes)}: {cause}."
    if near := [size for size, point in points.items() if point.near_peak and not point.refusal]:
        yield (
            f"D = {_listed(near)} is close to the interpolation peak, where the resummed variance, "
            "loss and error can be off by 10% or far more. Simulate, or raise the ridge."
        )
    if rare := [n for n, point in points.items() if point.rare_inputs and not point.refusal]:
        yield (
            f"At D = {_listed(rare)} a few rare inputs dominate the fit, so the resummed value is "
            "doubtful: a variance can be off severalfold. Simulate, or raise the ridge."
        )


def _listed(sizes: list[int]) -> str:
    if len(sizes) > 4:
        return f"{sizes[0]}, {sizes[1]}, …, {sizes[-1]}"
    return ", ".join(map(str, sizes))
