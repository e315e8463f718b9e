"""Every theory's answer to one question: the series, its resummation, and their limits.

Each theory has inputs that it cannot answer. It then gives NaN and its reason, and the others are
reported all the same.
"""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn import __version__, _checks
from feyncalc_nn._arrays import Floats
from feyncalc_nn._progress import progress
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError, ReliabilityWarning
from feyncalc_nn.kernels.network import Network
from feyncalc_nn.regression.cavity.curve import (
    OBSERVABLES,
    Resummed,
    check_memory,
    check_task,
    resummed_curve,
)
from feyncalc_nn.regression.cavity.limit import exact_limit
from feyncalc_nn.regression.moments.kernel import KernelMoments, kernel_moments
from feyncalc_nn.regression.series.perturbative import MAX_ORDER, series_limits, series_terms
from feyncalc_nn.regression.validity import trusted

FLAT_KERNEL = 1e-12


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
class Prediction:
    """The theories of one network and ridge, at each size."""

    theory: dict[str, Floats] = field(default_factory=dict)
    valid: NDArray[np.bool_] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    pool_error: dict[str, Floats] = field(default_factory=dict)


class Theories:
    """The theories of one observable on one task, for any network, ridge and size."""

    def __init__(
        self,
        task: Task,
        *,
        observable: str,
        order: int,
        disorder: str,
        mean_shift: bool,
        resummed: bool,
        seed: int,
        memory: int,
    ) -> None:
        self.task = check_task(task)
        self.observable = _checks.choice("observable", observable, OBSERVABLES)
        self.order = _checks.integer("order", order, maximum=MAX_ORDER)
        self.disorder = _checks.choice("disorder", disorder, ("all", "gaussian"))
        self.mean_shift = check_switch("mean_shift", mean_shift)
        self.resummed = check_switch("resummed", resummed)
        self.seed = _checks.integer("seed", seed)
        self.memory = check_memory(memory)
        self.has_series = observable != "error"
        self.remarks = Remarks()
        self._last_moments: tuple[Network, KernelMoments] | None = None
        self._remark_on_options()

    def _remark_on_options(self) -> None:
        if not self.has_series:
            self.remarks.note("The classification error has no series; only its resummation.")
        elif self.disorder == "gaussian" and self.order >= 2:
            self.remarks.warn(
                "With Gaussian disorder the series is incomplete from order 2 on: the higher "
                "cumulants that it leaves out are as large as the terms that it keeps."
            )

    def settings(self) -> dict[str, Any]:
        """The options that the numbers depend on."""
        series = {"order": self.order, "disorder": self.disorder, "mean_shift": self.mean_shift}
        return {
            "observable": self.observable,
            **(series if self.has_series else {}),
            "seed": self.seed,
            "version": __version__,
        }

    def predict(self, network: Network, ridge: float, sizes: Sequence[int]) -> Prediction:
        """The partial sums of the series, the resummed value, and whether the two agree."""
        prediction = Prediction()
        if self.has_series:
            sums = self.series(network, ridge, sizes)
            prediction.theory = {str(n): row for n, row in enumerate(sums)}
            prediction.settings["moments"] = self.moments(network).settings()
        if self.resummed:
            resummed = self.resum(network, ridge, sizes)
            prediction.theory["resummed"] = resummed.value
            prediction.settings["resummed"] = resummed.settings
            if resummed.pool_error.any():
                prediction.pool_error["resummed"] = resummed.pool_error
            prediction.valid = (
                trusted(sums[-1], resummed, observable=self.observable, task=self.task)
                if self.has_series
                else resummed.converged
            )
        return prediction

    def doubted(self, prediction: Prediction, points: Sequence[Any]) -> list[Any]:
        """The points at which the series has a value that the resummation does not confirm."""
        if not self.has_series or prediction.valid is None:
            return []
        answered = np.isfinite(prediction.theory[str(self.order)])
        return list(compress(points, answered & ~prediction.valid))

    def moments(self, network: Network) -> KernelMoments:
        """The kernel's cumulants. The last are kept, since a pool's take long to measure."""
        if self._last_moments is None or self._last_moments[0] != network:
            found = kernel_moments(self.task, network, order=self.order, mean_shift=self.mean_shift)
            self._last_moments = network, found
            if _is_flat(found):
                self.remarks.warn(
                    "The kernel is constant to 12 digits, so rounding enters the series: its "
                    "variances, its limits, and any value at a tiny ridge. Standardise the inputs, "
                    "or lower the bias or the depth."
                )
        return self._last_moments[1]

    def series(self, network: Network, ridge: float, sizes: Sequence[int]) -> Floats:
        """Row n is the sum through order n."""
        sums, refusals = self._partial_sums(self.moments(network), ridge, sizes)
        for reason, refused in refusals.items():
            self.remarks.warn(f"The series has no value at D = {_listed(refused)}: {reason}.")
        return sums

    def resum(self, network: Network, ridge: float, sizes: Sequence[int]) -> Resummed:
        """The self-consistent theory's record."""
        resummed = resummed_curve(
            self.task,
            network,
            ridge=ridge,
            sizes=sizes,
            observable=self.observable,
            seed=self.seed,
            memory=self.memory,
        )
        self.remarks.note(*resummed.notes)
        self.remarks.warn(*resummed.warnings)
        return resummed

    def pool_error(self, network: Network, ridge: float, sizes: Sequence[int]) -> dict[str, Floats]:
        """The jackknife's standard error of each partial sum: √((g−1)/g · Σ (θ_i − θ̄)²)."""
        replicates = self.moments(network).replicates() if self.has_series else ()
        if len(replicates) < 2:
            return {}
        sums = []
        with progress("Uncertainty from the pool", len(replicates)) as advance:
            for moments in replicates:
                sums.append(self._partial_sums(moments, ridge, sizes)[0])
                advance()
        spread = np.array(sums) - np.mean(sums, axis=0)
        # hypot adds the squares without overflow or underflow.
        errors = np.hypot.reduce(spread, axis=0) * np.sqrt(1 - 1 / len(sums))
        return {str(n): row for n, row in enumerate(errors)}

    def limits(self, network: Network, ridge: float, prediction: Prediction) -> dict[str, float]:
        """D → ∞ at fixed class fractions: each partial sum that converges, and the true value."""
        exists = self.has_series and np.isfinite(prediction.theory["0"]).any()
        limits = self._series_limits(network, ridge) if exists else {}
        exact = exact_limit(self.task, network, ridge=ridge, observable=self.observable)
        return limits if exact is None else limits | {"exact": exact}

    def _series_limits(self, network: Network, ridge: float) -> dict[str, float]:
        try:
            terms = series_limits(
                self.moments(network), fractions=self.task.fractions, **self._question(ridge)
            )
        except InputError as error:
            self.remarks.note(f"The series has no limit for D → ∞: {error}.")
            return {}
        finite = int(np.cumprod(np.isfinite(terms)).sum())
        if finite < len(terms):
            fate = "grows without bound" if np.isinf(terms[finite]) else "has no clear limit"
            self.remarks.note(f"The term of order {finite} {fate} as D → ∞.")
        return {str(n): float(value) for n, value in enumerate(np.cumsum(terms[:finite]))}

    def _question(self, ridge: float) -> dict[str, Any]:
        return {
            "targets": self.task.targets,
            "test_index": self.task.test_index,
            "ridge": ridge,
            "observable": self.observable,
            "order": self.order,
            "disorder": self.disorder,
        }

    def _partial_sums(
        self, moments: KernelMoments, ridge: float, sizes: Sequence[int]
    ) -> tuple[Floats, dict[str, list[int]]]:
        """The sums, and by reason the sizes that have none."""
        question = self._question(ridge)

        def terms(sizes: Sequence[int], **changes: Any) -> Floats:
            counts = [self.task.counts(size) for size in sizes]
            return series_terms(moments, counts=counts, **question | changes)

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

    def refuse_if_silent(self, theory: dict[str, Floats]) -> None:
        """Without a simulation, a result with no number in it is an error."""
        if not theory:
            raise InputError("nothing to compute: the error needs the resummation or trials")
        if not any(np.isfinite(values).any() for values in theory.values()):
            raise InputError(" ".join(["no theory has an answer.", *self.remarks.warnings]))


def check_switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _is_flat(moments: KernelMoments) -> bool:
    """Whether the mean entries differ by little more than rounding. Exact ones have none."""
    every = range(moments.n_classes)
    means = [moments.cumulant(((0, 0),), (c,))[0] for c in every]
    means += [moments.cumulant(((0, 1),), (c, k))[0] for c in every for k in every]
    rounded = any(isinstance(mean, float) for mean in means)
    return rounded and max(means) - min(means) < FLAT_KERNEL * max(means)


def _listed(sizes: Iterable[int]) -> str:
    return ", ".join(map(str, sizes))
