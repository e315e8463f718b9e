"""Whether the cavity theory can be relied on: where a simulation confirms it.

Near-copies, tight clusters and outliers break the theory, and nothing in its own solution shows
that. Few points, few pixels or few flips do so on the synthetic task. So a value is trusted on the
evidence of trials, and without it only where `audit.presumed` says.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn._arrays import Floats
from feyncalc_nn.curves.comparison import Estimate
from feyncalc_nn.data.hints import row_hints
from feyncalc_nn.data.pool import target_scale
from feyncalc_nn.data.task import Task
from feyncalc_nn.regression.audit import (
    FEWEST_TRIALS,
    FIRST_TRIALS,
    Audit,
    budget,
    needs_audit,
    presumed,
)
from feyncalc_nn.regression.cavity.report import CavityCurve
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.trials.tally import Tally

Flags = NDArray[np.bool_]

TOLERANCE = 0.01
"""In units of the targets' scale, or of its square for a loss or a variance."""
RELATIVE_TOLERANCE = 0.2
"""A small loss or variance must also be right to this share of itself."""
POSTERIOR_TOLERANCE = 0.02
"""The posterior variance has the kernel's units, so it has only a share."""
GROSS = 5
"""So many tolerances must be ruled out by three standard errors."""
REGRESSION_LOSS_TOLERANCE = 0.05
"""A continuous, one-hot or early-stopped loss must be within this share, by two standard errors."""
SLACK = 0.5
"""The standard errors by which a measured gap may exceed the tolerance."""
DECISIVE_TRIALS = 200
"""Fewer may not have met the rare training sets that carry a heavy tail."""
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Standard:
    """What it takes to confirm or to refute some values of the theory."""

    theory: Floats
    observable: str
    task: Task
    stops_early: bool = False

    @property
    def tolerance(self) -> Floats:
        scale = target_scale(self.task)
        if self.observable in ("mean", "error"):
            return np.full(
                self.theory.shape, TOLERANCE * (scale if self.observable == "mean" else 1)
            )
        if self.observable == "posterior-variance":
            return POSTERIOR_TOLERANCE * self.theory
        relative = RELATIVE_TOLERANCE * self.theory + _ROUNDING * scale**2
        return np.minimum(TOLERANCE * scale**2, relative)

    def refuted(self, found: Estimate) -> Flags:
        return abs(found.value - self.theory) > self.tolerance + 3 * found.error

    def confirmed(self, found: Estimate, slack: float = SLACK) -> Flags:
        gap, error, tolerance = abs(found.value - self.theory), found.error, self.tolerance
        close = (gap <= tolerance + slack * error) & (gap + 3 * error <= GROSS * tolerance)
        if self.observable == "loss" and (self.stops_early or isinstance(self.task.targets, str)):
            close &= self.within_share(found)
        return close

    def within_share(self, found: Estimate) -> Flags:
        gap = abs(found.value - self.theory)
        return gap + 2 * found.error <= REGRESSION_LOSS_TOLERANCE * found.value

    def settled(self, found: Estimate) -> Flags:
        """Where more trials would hardly change the verdict."""
        clear = self.confirmed(found, slack=-2.5) | (found.error <= self.tolerance / 12)
        enough = (found.trials or 0) >= DECISIVE_TRIALS
        return (enough & (clear | self.refuted(found))) | np.isnan(self.theory)


class SyntheticStandard(Standard):
    """The synthetic task's curves are cheap, so a clear agreement ends their audit early.

    Its losses are small, so each must be right to the share that a regression's is.
    """

    @property
    def tolerance(self) -> Floats:
        if self.observable != "loss":
            return super().tolerance
        share = REGRESSION_LOSS_TOLERANCE * self.theory + _ROUNDING * target_scale(self.task) ** 2
        return np.minimum(super().tolerance, share)

    def differs(self, found: Estimate) -> Flags:
        return abs(found.value - self.theory) > 3 * found.error

    def within_share(self, found: Estimate) -> Flags:
        exact = abs(found.value - self.theory) <= _ROUNDING * target_scale(self.task) ** 2
        return super().within_share(found) | ~self.differs(found) | exact

    def settled(self, found: Estimate) -> Flags:
        enough = (found.trials or 0) >= FIRST_TRIALS
        return super().settled(found) | (enough & self.confirmed(found, slack=-2.5))


@dataclass(frozen=True)
class Verdict:
    """For each size of the first regression, then of the next, and so on.

    Attributes:
        trusted: Whether the cavity value can be relied on.
        evidence: The simulated value that decided it, or NaN.
        audit: The audit's own values, if it found any.
        obstacle: Why a point may have no evidence, as a clause; None if none was asked for.
    """

    standard: Standard
    trusted: Flags
    evidence: Estimate
    audit: Estimate | None
    obstacle: str | None

    def warnings(self, where: Callable[[Flags], str]) -> Iterator[str]:
        """``where`` names some points, as in "at D = 4, 10"."""
        standard, found = self.standard, self.evidence
        failed = np.isfinite(standard.theory) & ~self.trusted
        gap = abs(found.value - standard.theory)
        hint = "".join(f" {text}" for text in row_hints(standard.task)) if failed.any() else ""
        noisy = failed & (gap <= 2 * found.error) & ~standard.confirmed(found)
        if (off := failed & (gap > 2 * found.error) & ~standard.confirmed(found)).any():
            worst = np.arange(len(gap)) == np.argmax(np.where(off, gap / standard.tolerance, -1))
            (value,), (error,), (theory,) = (
                v[worst] for v in (found.value, found.error, standard.theory)
            )
            there = where(worst) if off.sum() > 1 else "there"
            audited = self.audit is not None and self.audit.value[worst] == value
            source = "the audit, a simulation of its own," if audited else "the simulation"
            yield (
                f"The resummed value is not trusted {where(off)}: it is {theory:.3g} {there}, and "
                f"{source} gives {value:.3g} ± {error:.2g}.{hint}"
            )
        if noisy.any():
            hint = "" if off.any() else hint
            yield (
                f"The resummed value is not trusted {where(noisy)}: the simulation is too noisy "
                f"to confirm it. More trials would decide.{hint}"
            )
        if self.obstacle and (unchecked := failed & np.isnan(found.value)).any():
            yield f"The resummed value is not trusted {where(unchecked)}: {self.obstacle}."


def judge(
    regressions: Sequence[Regression],
    sizes: Sequence[int],
    observable: str,
    cavities: Sequence[CavityCurve],
    simulation: Estimate | None,
    *,
    audit: bool,
    seed: int,
    memory: int,
) -> Verdict:
    """Compare each regression's cavity curve with the simulation, and audit what is left open."""
    loss_in_time = observable == "loss" and any(r.stops_early for r in regressions)
    kind = Standard if needs_audit(regressions[0]) else SyntheticStandard
    theory = np.concatenate([cavity.value for cavity in cavities])
    standard = kind(theory, observable, regressions[0].task, loss_in_time)
    nothing = np.full(len(standard.theory), np.nan)
    evidence = simulation or Estimate(nothing, nothing)
    doubted = np.concatenate([cavity.doubted for cavity in cavities]) | np.isnan(standard.theory)
    trusted = ~doubted & ~standard.refuted(evidence)
    decisive = np.full(len(theory), (evidence.trials or 0) >= DECISIVE_TRIALS)

    audited, obstacle = None, None
    unsettled = ~(standard.settled(evidence) | standard.refuted(evidence))
    if evidence.trials is not None and evidence.trials < FEWEST_TRIALS:
        # A few trials may agree by chance, and then their standard error is 0 as well.
        obstacle = f"it takes {FEWEST_TRIALS} trials to confirm a value"
        known = np.where(unsettled, np.nan, (evidence.value, evidence.error))
        evidence = replace(evidence, value=known[0], error=known[1])
    if audit and unsettled.any() and not evidence.interrupted:
        obstacle = "the audit was interrupted"
        # Ctrl-C must not cost the trials that have been finished.
        with suppress(*[KeyboardInterrupt] if simulation else []):
            wanted = np.array(sizes)[unsettled.reshape(len(regressions), -1).any(axis=0)].tolist()
            seconds = budget(sum(cavity.work for cavity in cavities))
            run = Audit(regressions, wanted, observable, seed=seed, memory=memory, seconds=seconds)
            value, error, trials = audited_values(run, standard, sizes)
            obstacle = "an audit would take longer than the theory; ask for trials to check it"
            obstacle = f"it cannot be simulated, as {run.refusal}" if run.refusal else obstacle
            audited = Estimate(value, error) if trials.any() else None
            better = unsettled & (trials > (evidence.trials or 0))
            decisive |= trials >= DECISIVE_TRIALS
            evidence = Estimate(*np.where(better, (value, error), (evidence.value, evidence.error)))
    confirmed = standard.confirmed(evidence)
    if isinstance(standard, SyntheticStandard):
        # Whoever turns the audit off takes this task's theory on trust.
        spared = np.tile(presumed(standard.task, sizes, observable), len(regressions)) | (not audit)
        confirmed |= spared & ~decisive & ~standard.differs(evidence)
    return Verdict(standard, trusted & confirmed, evidence, audited, obstacle)


def audited_values(audit: Audit, standard: Standard, sizes: Sequence[int]) -> Floats:
    """Values, errors and trials. Each size has an equal share of what the smaller ones left."""
    theory = standard.theory.reshape(audit.cases, len(sizes))
    found = np.full((3, *theory.shape), np.nan)
    found[2] = 0
    for done, size in enumerate(audit.sizes):
        own = replace(standard, theory=theory[:, sizes.index(size)])

        def settled(tally: Tally, own: Standard = own) -> bool:
            so_far = Estimate(tally.value[:, 0], tally.error[:, 0], int(tally.count.min()))
            return bool(own.settled(so_far).all())

        if tally := audit.run([size], audit.seconds / (len(audit.sizes) - done), settled):
            found[:, :, np.equal(sizes, size)] = tally.value, tally.error, tally.count
    return found.reshape(3, -1)
