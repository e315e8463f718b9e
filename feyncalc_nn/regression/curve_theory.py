"""Every theory's answer to one question: the series, the cavity theory, and their limits.

Each theory has inputs that it cannot answer. It then gives NaN and its reason, and the others are
reported all the same.
"""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn import __version__, _checks
from feyncalc_nn._arrays import Floats
from feyncalc_nn._progress import progress
from feyncalc_nn.curves.comparison import Estimate
from feyncalc_nn.data.hints import hints
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.task import VALUES
from feyncalc_nn.errors import InputError, ReliabilityWarning
from feyncalc_nn.kernels.protocol import Kernel, input_form
from feyncalc_nn.regression.audit import needs_audit
from feyncalc_nn.regression.cavity.limit import exact_limit
from feyncalc_nn.regression.cavity.report import CavityCurve
from feyncalc_nn.regression.cavity.subsamples import check_memory
from feyncalc_nn.regression.definition import (
    Regression,
    check_observable,
    check_observable_in_time,
    scalar_parts,
)
from feyncalc_nn.regression.moments.base import KernelMoments, jackknife_error
from feyncalc_nn.regression.moments.kernel import kernel_moments
from feyncalc_nn.regression.moments.measured import too_few_points
from feyncalc_nn.regression.series.perturbative import (
    MAX_NUMERIC_ORDER,
    series_limits,
    series_terms,
)
from feyncalc_nn.regression.training_time.resummed import curves_in_time
from feyncalc_nn.regression.training_time.series import terms_in_time
from feyncalc_nn.regression.trust import Flags, Verdict, judge
from feyncalc_nn.regression.validity import is_valid, validity_warnings

FLAT_KERNEL = 1e-12
MAX_SUMMED_WORK, MAX_JACKKNIFED_WORK = 4000, 600
"""Bounds on parts × classes³, where the series is a sum over outputs or test classes. At first
order a thousand take about half a second, and the jackknife repeats that ten times."""


@dataclass
class Remarks:
    """The notes of a result, each once and in order, and which of them deserve a warning."""

    urgent: dict[str, bool] = field(default_factory=dict)

    def note(self, *texts: str) -> None:
        for text in texts:
            self.urgent.setdefault(text, False)

    def warn(self, *texts: str) -> None:
        self.urgent.update(dict.fromkeys(texts, True))

    @property
    def warnings(self) -> list[str]:
        return [text for text, urgent in self.urgent.items() if urgent]

    def publish(self) -> tuple[str, ...]:
        """Raise the warnings at the line of the user's call, and return all the notes."""
        for text in self.warnings:
            warnings.warn(text, ReliabilityWarning, stacklevel=3)
        return tuple(self.urgent)


@dataclass
class TheoryValues:
    """The theories of one regression, at each size."""

    theory: dict[str, Floats] = field(default_factory=dict)
    valid: NDArray[np.bool_] | None = None
    """Where the series agrees with the cavity theory, whether or not that is to be trusted."""
    settings: dict[str, Any] = field(default_factory=dict)
    pool_error: dict[str, Floats] = field(default_factory=dict)
    cavities: list[CavityCurve] = field(default_factory=list)


@dataclass
class Theories:
    """The theories of one observable, at any size, for the ``regressions`` and their like."""

    regressions: Sequence[Regression]
    observable: str
    order: int
    disorder: str
    mean_shift: bool
    resummed: bool
    seed: int
    memory: int
    audit: bool

    def __post_init__(self) -> None:
        check_observable(self.observable, self.regressions[0].task)
        for regression in self.regressions:
            check_observable_in_time(self.observable, regression)
        self.order = _checks.integer("order", self.order, maximum=MAX_NUMERIC_ORDER)
        _checks.choice("disorder", self.disorder, ("all", "gaussian"))
        self.mean_shift = _checks.boolean("mean_shift", self.mean_shift)
        self.resummed = _checks.boolean("resummed", self.resummed)
        self.memory = check_memory(self.memory)
        self.audit = _checks.boolean("audit", self.audit)
        self._lacking = next(filter(None, map(self._why_no_series, self.regressions)), None)
        self.has_series = self._lacking is None
        self.remarks = Remarks()
        self.remarks.note(*hints(self.regressions[0].task, self.observable))
        self._last_moments: tuple[Kernel, KernelMoments] | None = None
        if self._lacking:
            self.remarks.note(self._lacking)
        elif self.disorder == "gaussian" and self.order >= 2:
            self.remarks.warn(
                "With Gaussian disorder the series is incomplete from order 2 on: the higher "
                "cumulants that it leaves out are as large as the terms that it keeps."
            )

    def _why_no_series(self, regression: Regression) -> str | None:
        task, only = regression.task, "no series; only its resummation."
        if self.observable == "error":
            return f"The classification error has {only}"
        if self.observable == "training-loss":
            return f"The training loss has {only}"
        if task.targets == VALUES:
            return f"A continuous target has {only}"
        if regression.label_noise and self.observable not in ("mean", "posterior-variance"):
            return f"With label noise the {self.observable} has {only}"
        if input_form(regression.kernel) and not (isinstance(task, Pool) and self.mean_shift):
            return f"A kernel that cannot be expanded in the overlaps has {only}"
        if isinstance(task, Pool) and (reason := too_few_points(task, self.order)):
            return f"There is no series: {reason}."
        if self._summed_work(regression) > MAX_SUMMED_WORK:
            return (
                f"There is no series: for {len(task.classes)} classes its sum over outputs and "
                "test classes would take too long."
            )
        return None

    def _summed_work(self, regression: Regression) -> int:
        task = regression.task
        parts = len(scalar_parts(task, self.observable))
        return parts * len(task.classes) ** 3 if parts > 1 else 0

    def settings(self) -> dict[str, Any]:
        """The options that the numbers depend on."""
        series = {"order": self.order, "disorder": self.disorder, "mean_shift": self.mean_shift}
        return {
            "observable": self.observable,
            **(series if self.has_series else {}),
            "seed": self.seed,
            "version": __version__,
        }

    def predict(
        self, regression: Regression, sizes: Sequence[int], cavity: CavityCurve | None = None
    ) -> TheoryValues:
        """The series' partial sums, the ``cavity`` value if not given, and whether they agree."""
        values = TheoryValues()
        if self.has_series:
            sums = self.series(regression, sizes)
            values.theory = {str(n): row for n, row in enumerate(sums)}
            values.settings["moments"] = self.moments(regression).settings()
        if self.resummed:
            cavity = cavity or self.cavity(regression, sizes)
            values.theory["resummed"], values.cavities = cavity.value, [cavity]
            values.settings["resummed"] = cavity.settings
            if cavity.pool_error.any():
                values.pool_error["resummed"] = cavity.pool_error
            values.valid = (
                is_valid(sums[-1], cavity, observable=self.observable, task=regression.task)
                if self.has_series
                else cavity.converged
            )
        return values

    def verdict(
        self,
        values: TheoryValues,
        sizes: Sequence[int],
        simulation: Estimate | None,
        where: Callable[[Flags], str],
    ) -> Verdict | None:
        """Where the cavity theory can be trusted; elsewhere ``values`` cease to be valid.

        ``values`` are those of all the regressions, and ``where`` names some of their points.
        """
        if values.valid is None:
            return None
        options: dict[str, Any] = {"audit": self.audit, "seed": self.seed, "memory": self.memory}
        verdict = judge(
            self.regressions, sizes, self.observable, values.cavities, simulation, **options
        )
        self.remarks.warn(*verdict.warnings(where))
        values.valid = values.valid & verdict.trusted
        unasked = not self.audit and not simulation and needs_audit(self.regressions[0])
        if unasked:
            self.remarks.note("Without trials or an audit, no theory is trusted on these data.")
        elif self.has_series:
            invalid = np.isfinite(values.theory[str(self.order)]) & ~values.valid
            self.remarks.warn(*validity_warnings(self.order, invalid, verdict.trusted, where))
        return verdict

    def moments(self, regression: Regression) -> KernelMoments:
        """The kernel's cumulants. The last are kept, since a pool's take long to measure."""
        task, kernel = regression.task, regression.kernel
        if self._last_moments is None or self._last_moments[0] != kernel:
            found = kernel_moments(task, kernel, order=self.order, mean_shift=self.mean_shift)
            self._last_moments = kernel, found
            if _is_flat(found):
                self.remarks.warn(
                    "The kernel is constant to 12 digits, so rounding enters the series: its "
                    "variances, its limits, and any value at a tiny ridge. Standardise the inputs, "
                    "or lower the bias or the depth."
                )
        return self._last_moments[1]

    def series(self, regression: Regression, sizes: Sequence[int]) -> Floats:
        """Row n is the sum through order n."""
        sums, refusals = self._partial_sums(regression, self.moments(regression), sizes)
        for reason, refused in refusals.items():
            listed = ", ".join(map(str, refused))
            self.remarks.warn(f"The series has no value at D = {listed}: {reason}.")
        return sums

    def cavity(self, regression: Regression, sizes: Sequence[int]) -> CavityCurve:
        """The cavity theory's record."""
        return self.cavities(regression, sizes, [regression.time])[0]

    def cavities(
        self, regression: Regression, sizes: Sequence[int], times: Sequence[float]
    ) -> list[CavityCurve]:
        """The same at each of these times, which share their work."""
        curves = curves_in_time(
            regression,
            self.observable,
            times=times,
            sizes=sizes,
            seed=self.seed,
            memory=self.memory,
        )
        for curve in curves.values():
            self.remarks.note(*curve.notes)
            self.remarks.warn(*curve.warnings)
        return [curves[time] for time in times]

    def pool_error(self, regression: Regression, sizes: Sequence[int]) -> dict[str, Floats]:
        """The jackknife's standard error of each partial sum."""
        replicates = self.moments(regression).replicates() if self.has_series else ()
        if len(replicates) < 2:
            return {}
        if self._summed_work(regression) > MAX_JACKKNIFED_WORK:
            self.remarks.note("With so many outputs, the series' error from the pool is left out.")
            return {}
        sums = []
        with progress("Uncertainty from the pool", len(replicates)) as advance:
            for moments in replicates:
                sums.append(self._partial_sums(regression, moments, sizes)[0])
                advance()
        return {str(n): row for n, row in enumerate(jackknife_error(sums))}

    def limits(self, regression: Regression, values: TheoryValues) -> dict[str, float]:
        """D → ∞ at fixed class fractions: each partial sum that converges, and the true value.

        Every rate of a linear kernel grows with D, so the true value is the same at any time > 0.
        """
        exists = self.has_series and np.isfinite(values.theory["0"]).any()
        limits = self._series_limits(regression) if exists and not regression.stops_early else {}
        exact = exact_limit(regression, self.observable) if regression.time else None
        return limits if exact is None else limits | {"exact": exact}

    def _series_limits(self, regression: Regression) -> dict[str, float]:
        try:
            moments, fractions = self.moments(regression), regression.task.fractions
            terms = self._summed(series_limits, regression, moments, fractions=fractions)
        except InputError as error:
            self.remarks.note(f"The series has no limit for D → ∞: {error}.")
            return {}
        finite = int(np.cumprod(np.isfinite(terms)).sum())
        if finite < len(terms):
            fate = "grows without bound" if np.isinf(terms[finite]) else "has no clear limit"
            self.remarks.note(f"The term of order {finite} {fate} as D → ∞.")
        return {str(n): float(value) for n, value in enumerate(np.cumsum(terms[:finite]))}

    def _summed(
        self,
        series: Callable[..., Floats],
        regression: Regression,
        moments: KernelMoments,
        **more: Any,
    ) -> Floats:
        """A function of the series, summed over the outputs and the test classes."""
        options = {"observable": self.observable, "order": self.order, "disorder": self.disorder}
        options |= {"ridge": regression.ridge, **more}
        terms = [
            weight * series(moments, targets=part.targets, test_index=part.test_index, **options)
            for weight, part in scalar_parts(regression.task, self.observable)
        ]
        with np.errstate(invalid="ignore"):  # Limits of ±∞ leave NaN.
            return np.sum(terms, axis=0)

    def _partial_sums(
        self, regression: Regression, moments: KernelMoments, sizes: Sequence[int]
    ) -> tuple[Floats, dict[str, list[int]]]:
        """The sums, and by reason the sizes that have none."""
        in_time = partial(terms_in_time, time=regression.time)
        series = in_time if regression.stops_early else series_terms

        def terms(sizes: Sequence[int], order: int = self.order) -> Floats:
            counts = [regression.task.counts(size) for size in sizes]
            return self._summed(series, regression, moments, counts=counts, order=order)

        with suppress(InputError):
            return np.cumsum(terms(sizes), axis=0), {}
        # Order 0 tells the sizes that have no series at all. Any other failure is the order's,
        # which the user can lower, so it is raised.
        refusals: dict[str, list[int]] = {}
        for size in sizes:
            try:
                terms([size], order=0)
            except InputError as error:
                refusals.setdefault(str(error), []).append(size)
        answered = ~np.isin(sizes, list(chain(*refusals.values())))
        sums = np.full((self.order + 1, len(sizes)), np.nan)
        if answered.any():
            sums[:, answered] = np.cumsum(terms(list(compress(sizes, answered))), axis=0)
        return sums, refusals

    def require_some_result(self, theory: dict[str, Floats]) -> None:
        """Without a simulation, a result with no number in it is an error."""
        if not theory:
            raise InputError(
                f"nothing to compute: the {self.observable} needs the resummation or trials. "
                f"{self._lacking}"
            )
        if not any(np.isfinite(values).any() for values in theory.values()):
            raise InputError(" ".join(["no theory has an answer.", *self.remarks.warnings]))


def _is_flat(moments: KernelMoments) -> bool:
    """Whether the mean entries differ by little more than rounding. Exact ones have none."""
    every = range(moments.n_classes)
    means = [moments.cumulant(((0, 0),), (c,))[0] for c in every]
    means += [moments.cumulant(((0, 1),), (c, k))[0] for c in every for k in every]
    rounded = any(isinstance(mean, float) for mean in means)
    return rounded and max(means) - min(means) < FLAT_KERNEL * max(means)
