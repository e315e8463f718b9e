"""A small simulation that checks the cavity theory, within a budget of predicted time.

It is cheap just where that theory is weak: at small sizes. Its trials depend on the seed and the
sizes alone, and are independent of those of the simulation that a user asks for.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn.data.synthetic import SyntheticTask
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.regression.simulation.cost import setup_seconds, trial_seconds
from feyncalc_nn.regression.simulation.problem import MAX_SIZES
from feyncalc_nn.regression.simulation.simulate import Simulator
from feyncalc_nn.regression.simulation.trials import RegressionTrials
from feyncalc_nn.trials.schedule import Schedule
from feyncalc_nn.trials.tally import Tally

SECONDS = 1.2
"""The least budget. It leaves the prediction room to be wrong within 2 s."""
THEORY_SECONDS = 4e-8
"""About the least that the cavity theory takes for each unit of its ``work``."""
FEWEST_TRIALS, FIRST_TRIALS, MOST_TRIALS = 10, 64, 2**14
"""With fewer than the first, a standard error says little."""
MANY_FLIPS, MANY_PIXELS = 30, 50


def needs_audit(regression: Regression) -> bool:
    """Whether no value stands unchecked. The synthetic task has no copies, clusters or outliers."""
    return not isinstance(regression.task, SyntheticTask)


def presumed(task: Task, sizes: Sequence[int], observable: str) -> NDArray[np.bool_]:
    """Where a value stands if an audit is too dear to decide.

    On the synthetic task the theory's errors shrink as the trials grow dear, with two exceptions:
    the training variance with few pixels, and few flips both in each point and of each pixel.
    """
    if not isinstance(task, SyntheticTask):
        return np.zeros(len(sizes), dtype=bool)
    flips = np.maximum(sizes, task.dim) * min(task.p, 1 - task.p)
    sparse = (flips > 0) & (flips < MANY_FLIPS)
    return ~sparse & (observable != "training-variance" or task.dim >= MANY_PIXELS)


def budget(work: int) -> float:
    """The seconds for the audit of a cavity curve of so much ``work``."""
    return max(SECONDS, THEORY_SECONDS * work)


class Audit:
    """Trials of some regressions on one task, at those of the ``sizes`` that can be simulated.

    Attributes:
        sizes: Those, in ascending order.
        seconds: What is left of the budget.
        refusal: Why the last size that was refused cannot be simulated.
    """

    def __init__(
        self,
        regressions: Sequence[Regression],
        sizes: Sequence[int],
        observable: str,
        *,
        seed: int,
        memory: int,
        seconds: float,
    ) -> None:
        self.sizes, self.seconds = sorted(set(sizes))[:MAX_SIZES], seconds
        self.cases, self.seed, self.refusal = len(regressions), seed, ""

        def planned(trials: int) -> RegressionTrials:
            schedule = Schedule(trials, seed)
            return Simulator(regressions, self.sizes, observable, schedule, memory).experiment

        while self.sizes:
            try:
                self._planned = planned(MOST_TRIALS)
            except InputError as error:
                self.refusal = str(error)
                self.sizes.pop()
                continue
            if setup_seconds(self._planned) > seconds / 2:
                self._planned = planned(0)
            self.seconds -= setup_seconds(self._planned)
            break

    @cached_property
    def _experiment(self) -> RegressionTrials:
        return self._planned.prepare()

    def run(
        self,
        sizes: Sequence[int],
        seconds: float,
        settled: Callable[[Tally], bool] | None = None,
        fewest: int = 0,
    ) -> Tally | None:
        """Double the trials until they are ``settled``, or have had their ``seconds``.

        The tally is of (regressions, sizes). There is none if the sizes are refused, or too dear.
        ``fewest`` trials are run whatever they cost.
        """
        columns = np.searchsorted(self.sizes, sizes)
        entries = np.zeros((self.cases, len(self.sizes) + 1), dtype=bool)
        entries[:, columns] = True
        cost = trial_seconds(self._planned.only(entries))
        most = max(min(int(seconds / cost), MOST_TRIALS), fewest)
        if most < FEWEST_TRIALS:
            return None
        rng = np.random.default_rng([self.seed, *sizes])
        tally, done, goal = None, 0, min(FIRST_TRIALS, most)
        try:
            experiment = self._experiment.only(entries)
            while done < goal:
                with np.errstate(over="ignore", invalid="ignore"):
                    rows = experiment.run([rng] * min(experiment.batch, goal - done))[:, :, columns]
                if not np.isfinite(rows).all():
                    raise InputError("a trial gave a number that is not finite")
                tally = Tally.of(rows) if tally is None else tally.add(rows)
                done, self.seconds = done + len(rows), self.seconds - cost * len(rows)
                if done == goal and not (settled and settled(tally)):
                    goal = min(2 * goal, most)
        except InputError as error:
            self.refusal = str(error)
            return None
        return tally
