"""The theories of a curve at finite width, and where each of them holds.

From order 1 on, the series holds the term in 1/n. A linear network also has the renormalised
curve, which results list as "resummed".
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from feyncalc_nn._arrays import Floats
from feyncalc_nn.curves.comparison import Estimate
from feyncalc_nn.data.pool import target_scale
from feyncalc_nn.errors import InputError
from feyncalc_nn.regression.audit import needs_audit
from feyncalc_nn.regression.cavity.curve import cavity_curve
from feyncalc_nn.regression.cavity.report import CavityCurve
from feyncalc_nn.regression.curve_theory import Theories, TheoryValues
from feyncalc_nn.regression.definition import Regression, check_width_observable
from feyncalc_nn.regression.trust import Flags, Verdict, judge
from feyncalc_nn.regression.validity import at_sizes
from feyncalc_nn.regression.width.audit import audit
from feyncalc_nn.regression.width.confirmation import ACCURACY, GAP, confirmed, unit
from feyncalc_nn.regression.width.shifts import Shifts

MAX_SIZE = 10**5
MAX_LOAD = 0.25
"""The largest depth × D/n at which the series can be valid."""
MIN_UNITS = 16
"""The least n/depth for that. However few the points, a narrower network's kernel is far from
Gaussian."""
ROUNDING = 5e-4
"""A term in 1/n is withheld if rounding moves it by more than this many of its `unit`."""


class WidthTheories(Theories):
    """For regressions that all have a width."""

    def __post_init__(self) -> None:
        self.shifts = Shifts(check_width_observable(self.observable), self.seed)
        super().__post_init__()
        self.renormalises = all(each.perceptron.only_rescales for each in self.regressions)
        self._last_cavity: tuple[object, CavityCurve] | None = None
        if self.resummed and not self.renormalises:
            self.remarks.note(
                "At a finite width only a linear network without biases has a resummed curve. For "
                "any other, renormalising the kernel drops the activation's fourth cumulant, and "
                "is wrong already at order 1/n."
            )
        if self.has_series and self.order != 1:
            self.remarks.note(
                "Order 0 is that of infinite width. Each higher order holds the term in 1/n, and "
                "none those in 1/n² and 1/(n N_dim)."
            )

    def series(self, regression: Regression, sizes: Sequence[int]) -> Floats:
        sums = super().series(regression, sizes)
        if self.order:
            lost = self.shifts.rounding(regression, sizes) > ROUNDING * self._unit(sums[0])
            sums[1:] += np.where(lost, np.nan, self.shifts.term(regression, sizes))
            if lost.any():
                self.remarks.warn(
                    f"The term in 1/n has no value {at_sizes(sizes, lost)}: the kernel is so "
                    "nearly singular that rounding would decide it. Raise the ridge."
                )
        return sums

    def cavity(self, regression: Regression, sizes: Sequence[int]) -> CavityCurve:
        """The cavity theory at infinite width, moved by the best shift that there is."""
        infinite = self._infinite(regression, sizes)
        if not self.renormalises:
            return replace(infinite, value=infinite.value + self.shifts.term(regression, sizes))
        shift, doubted = self.shifts.renormalised(regression, sizes)
        self.remarks.note(*infinite.notes)
        self.remarks.warn(*infinite.warnings)
        if (troubled := doubted & infinite.converged).any():
            self.remarks.warn(
                f"At D = {', '.join(map(str, infinite.sizes[troubled]))} and width "
                f"{regression.width} the resummed value is doubtful or missing: the posterior "
                "reaches scales of the kernel at which the self-consistent theory fails. Simulate."
            )
        return replace(infinite, value=infinite.value + shift, doubted=infinite.doubted | doubted)

    def _infinite(self, regression: Regression, sizes: Sequence[int]) -> CavityCurve:
        """The last is kept for a scan of the width."""
        key = regression.kernel, regression.ridge, tuple(sizes)
        if self._last_cavity is None or self._last_cavity[0] != key:
            options = {"sizes": sizes, "seed": self.seed, "memory": self.memory}
            curve = cavity_curve(replace(regression, width=None), self.observable, **options)
            self._last_cavity = key, curve
        return self._last_cavity[1]

    def predict(
        self, regression: Regression, sizes: Sequence[int], cavity: CavityCurve | None = None
    ) -> TheoryValues:
        if max(sizes) > MAX_SIZE:
            raise InputError(f"sizes: with a width the limit is {MAX_SIZE:,}, not {max(sizes):,}")
        values = super().predict(regression, sizes, cavity)
        if self.has_series and self.resummed:
            series, best = values.theory[str(self.order)], values.theory["resummed"]
            values.valid = self._accurate(regression, sizes, series, best)
        if not self.renormalises:
            for part in (values.theory, values.settings, values.pool_error):
                part.pop("resummed", None)
            values.valid = values.valid if self.has_series else None
        return values

    def _accurate(
        self, regression: Regression, sizes: Sequence[int], series: Floats, best: Floats
    ) -> Flags:
        """Whether the estimated errors at infinite width and of the term in 1/n are small.

        Their sizes are added: each is only an estimate, so they may not be trusted to cancel.
        """
        network, term = regression.perceptron, self.shifts.term(regression, sizes)
        infinite = self._infinite(regression, sizes).value
        slack = GAP * self._unit(best) - abs(series - term - infinite)
        error = abs(best - infinite - term)
        if self.observable == "posterior-variance" and not self.renormalises:
            # The variance feels the kernel's shape, which `Shifts.error` holds fixed. So the next
            # term is also taken to be this one times the parameter of the expansion.
            error = abs(term) * np.maximum(_load(regression, sizes), abs(term / infinite))
        valid = (error <= slack) & _within_range(regression, sizes)
        valid &= network.width >= MIN_UNITS * network.depth
        if valid.any() and not self.renormalises:
            left = np.array(sizes)[valid].tolist()
            valid[valid.copy()] = self.shifts.error(regression, left) <= slack[valid]
        return valid

    def pool_error(self, regression: Regression, sizes: Sequence[int]) -> dict[str, Floats]:
        if errors := super().pool_error(regression, sizes):
            self.remarks.note(
                "The uncertainty from the pool is that at infinite width. It leaves out how much "
                "another pool would change the width's correction."
            )
        return errors

    def _unit(self, values: Floats) -> Any:
        return unit(values, self.observable, self.regressions[0].task)

    def verdict(
        self,
        values: TheoryValues,
        sizes: Sequence[int],
        simulation: Estimate | None,
        where: Callable[[Flags], str],
    ) -> Verdict | None:
        """Only a linear network has a resummed curve to judge. Either way ``valid`` is narrowed."""
        within = np.concatenate([_within_range(each, sizes) for each in self.regressions])
        past, verdict = f"depth × D/n is above {MAX_LOAD:g}", None
        if values.valid is None:
            if self.has_series:
                self._warn(~within, past, verdict, where)
            return None
        if self.renormalises:
            verdict = self._judge_renormalised(values, sizes, simulation)
            self.remarks.warn(*verdict.warnings(where))
            values.valid = values.valid & verdict.trusted
        if not self.audit and not simulation and needs_audit(self.regressions[0]):
            self.remarks.note("Without trials or an audit, no theory is trusted on these data.")
        if self.has_series:
            series = values.theory[str(self.order)]
            sound = values.valid & ~np.concatenate([cavity.doubted for cavity in values.cavities])
            terms = np.concatenate([self.shifts.term(each, sizes) for each in self.regressions])
            candidates = np.where(sound, series, np.nan)
            values.valid = confirmed(self, sizes, candidates, terms, simulation)
            self._warn(~within, past, verdict, where)
            unconfirmed = np.isfinite(series) & ~values.valid & within
            self._warn(unconfirmed, f"its error may exceed {self._promise}", verdict, where)
        return verdict

    def _judge_renormalised(
        self, values: TheoryValues, sizes: Sequence[int], simulation: Estimate | None
    ) -> Verdict:
        """The audit must be of the finite network."""
        audited, obstacle = None, None
        if self.audit and not simulation and needs_audit(self.regressions[0]):
            audited, obstacle = audit(
                self.regressions, sizes, self.observable, self.seed, self.memory
            )
        evidence = simulation or audited
        options: dict[str, Any] = {"audit": False, "seed": self.seed, "memory": self.memory}
        found = judge(
            self.regressions, sizes, self.observable, values.cavities, evidence, **options
        )
        return replace(found, audit=audited, obstacle=obstacle)

    def _warn(
        self, failed: Flags, reason: str, verdict: Verdict | None, where: Callable[[Flags], str]
    ) -> None:
        """The resummed curve is recommended only where it is trusted."""
        trusted = verdict.trusted if verdict else np.zeros_like(failed)
        for points, instead in (
            (failed & trusted, "Use the resummed curve or the simulation"),
            (failed & ~trusted, "Simulate"),
        ):
            if points.any():
                self.remarks.warn(
                    f"The series through order {self.order} is not reliable {where(points)}: "
                    f"{reason}. {instead} there."
                )

    @property
    def _promise(self) -> str:
        scale = target_scale(self.regressions[0].task)
        return f"{ACCURACY * scale:.2g}" if self.observable == "mean" else f"{ACCURACY:.1%}"

    def limits(self, regression: Regression, values: TheoryValues) -> dict[str, float]:
        """None: at a fixed width, D → ∞ leaves the range of every theory."""
        return {}


def theories_for(regressions: Sequence[Regression], *options: Any) -> Theories:
    """The theories that suit these regressions. The ``options`` are those of `Theories`."""
    return (WidthTheories if regressions[0].width else Theories)(regressions, *options)


def _load(regression: Regression, sizes: Sequence[int]) -> Floats:
    network = regression.perceptron
    return network.depth * np.array(sizes) / network.width


def _within_range(regression: Regression, sizes: Sequence[int]) -> Flags:
    return _load(regression, sizes) <= MAX_LOAD
