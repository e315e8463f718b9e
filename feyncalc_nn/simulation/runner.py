"""Runs the trials of any experiment: seeded, in parallel, and without losing finished work."""

import time
import warnings
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from feyncalc_nn._progress import progress
from feyncalc_nn.errors import InputError, ReliabilityWarning
from feyncalc_nn.simulation import checkpoint, workers
from feyncalc_nn.simulation.experiment import Experiment
from feyncalc_nn.simulation.schedule import MAX_TRIALS, Schedule
from feyncalc_nn.simulation.tally import Tally

__all__ = ["Experiment", "Outcome", "Schedule", "run_trials", "saved_trials"]

SAVE_SECONDS = 30.0
HEAVY_TAIL_SHARE = 0.5
HEAVY_TAIL_TRIALS = 100
"""From this many trials on, one trial with half the squared error is no longer chance."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """Estimates and their standard errors, each in the shape of one trial's row."""

    value: np.ndarray
    error: np.ndarray
    heavy_tailed: np.ndarray
    trials: int
    interrupted: bool
    notes: tuple[str, ...]
    checkpoint: Path | None


def run_trials(experiment: Experiment, schedule: Schedule, label: str = "Simulating") -> Outcome:
    """Average an experiment over its trials.

    Batches are tallied in order, so the result does not depend on the workers, and an interrupted
    run holds the first trials of the unbroken one. Ctrl-C returns and saves those; before there
    are two, from which to take a standard error, it propagates.
    """
    run = _Run(experiment, schedule)
    interrupted = False
    try:
        run.finish(label)
    except KeyboardInterrupt:
        interrupted = True
        if run.count < 2:
            raise
    except workers.WorkersLostError as error:
        raise InputError(f"{error}. {run.rescue()}" if run.count else str(error)) from None
    except BaseException:
        run.save()
        raise

    tally, notes = run.tally, []
    assert tally is not None
    if interrupted:
        notes.append(f"The simulation was interrupted. {run.rescue()}")
    else:
        run.save()
        if run.shortfall() > 1:
            notes.append(
                f"The tolerance {schedule.tolerance:g} would take more than {MAX_TRIALS:,} "
                f"trials, so the simulation stopped after {tally.count:,}."
            )
            warnings.warn(notes[-1], ReliabilityWarning, stacklevel=2)
    heavy = (tally.largest_share > HEAVY_TAIL_SHARE) & (tally.count >= HEAVY_TAIL_TRIALS)
    return Outcome(
        tally.value, tally.error, heavy, tally.count, interrupted, tuple(notes), run.store
    )


def saved_trials(experiment: Experiment, schedule: Schedule) -> Tally | None:
    """The trials to resume from. A file of other settings is refused."""
    if schedule.resume is None:
        return None
    return checkpoint.load(Path(schedule.resume), _settings(experiment, schedule))


def _settings(experiment: Experiment, schedule: Schedule) -> dict[str, Any]:
    return experiment.settings() | {"seed": schedule.seed}


class _Run:
    """The state of a run: its tally so far, and the file that keeps it."""

    def __init__(self, experiment: Experiment, schedule: Schedule) -> None:
        self.experiment, self.schedule = experiment, schedule
        self.tally = saved_trials(experiment, schedule)
        self.store = schedule.store

    @property
    def count(self) -> int:
        return 0 if self.tally is None else self.tally.count

    def finish(self, label: str) -> None:
        if self._is_done():
            return
        total = None if self.schedule.tolerance else self.schedule.trials - self.count
        saved = time.monotonic()
        with progress(label, total) as advance, closing(self._start()) as batches:
            for rows in batches:
                self._add(np.asarray(rows, dtype=float))
                advance(len(rows))
                if self.schedule.tolerance and self._is_done():
                    break
                if time.monotonic() - saved > SAVE_SECONDS:
                    self.save()
                    saved = time.monotonic()

    def shortfall(self) -> float:
        """The largest standard error in units of the tolerance."""
        if self.tally is None or self.schedule.tolerance is None:
            return 0.0
        return float(np.max(self.experiment.watched(self.tally.error))) / self.schedule.tolerance

    def save(self) -> None:
        if self.store is not None and self.tally is not None:
            checkpoint.save(self.store, _settings(self.experiment, self.schedule), self.tally)

    def rescue(self) -> str:
        """Save the trials even if no file was named, and say where they are."""
        try:
            self.store = self.store or checkpoint.unused_path(
                _settings(self.experiment, self.schedule)
            )
            self.save()
        except (InputError, OSError) as error:
            self.store = None
            return f"The {self.count:,} finished trials could not be saved: {error}."
        return f"The {self.count:,} finished trials are in {self.store}; resume from that file."

    def _is_done(self) -> bool:
        if self.count < self.schedule.trials:
            return False
        return not 1 < self.shortfall() < (MAX_TRIALS / self.count) ** 0.5

    def _start(self) -> workers.Rows:
        experiment, schedule = self.experiment, self.schedule
        batches = schedule.batches(self.count, experiment.batch)
        if schedule.scheduler is not None:
            return workers.on_cluster(experiment, schedule.seed, batches, schedule.scheduler)
        # Starting processes takes longer than one batch does.
        one_batch = not schedule.tolerance and schedule.trials - self.count <= experiment.batch
        if schedule.jobs == 1 or one_batch:
            return workers.in_this_process(experiment, schedule.seed, batches)
        return workers.in_processes(experiment, schedule.seed, batches, schedule.jobs)

    def _add(self, rows: np.ndarray) -> None:
        if not np.isfinite(rows).all():
            raise InputError(
                "a trial gave a number that is not finite: rescale the inputs, gains or targets"
            )
        if not self.experiment.with_variance:
            rows = np.stack([rows, np.zeros_like(rows)], axis=-1)
        self.tally = Tally.of(rows) if self.tally is None else self.tally.add(rows)
