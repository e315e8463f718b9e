"""Small experiments for the trial runner. They live here so that workers can import them."""

import os
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from feyncalc_nn.trials.runner import Experiment


class Normals(Experiment):
    """Two normal numbers a trial, with the means 1 and −2 and the deviations 1 and 3."""

    batch = 16

    def settings(self):
        return {"experiment": "normals"}

    def run(self, rngs):
        return np.array([rng.normal([1, -2], [1, 3]) for rng in rngs])


class BlasThreads(Normals):
    def run(self, rngs):
        return np.full((len(rngs), 1), max(pool["num_threads"] for pool in threadpool_info()))


class Fatal(Normals):
    """Ends the worker that first reaches trial 160, and leaves its process id in ``marker``."""

    def __init__(self, marker):
        self.marker, self.parent = Path(marker), os.getpid()

    def run(self, rngs):
        time.sleep(0.02)
        trial = rngs[0].bit_generator.seed_seq.spawn_key[0]
        if trial == 160 and not self.marker.exists() and os.getpid() != self.parent:
            self.marker.write_text(str(os.getpid()))
            os._exit(1)
        return super().run(rngs)


def interrupt_after(monkeypatch, kind, batches):
    """Make Ctrl-C strike once, in the batch after so many. Returns a live list of the batches."""
    run, started = kind.run, []

    def interrupted(self, rngs):
        started.append(len(rngs))
        if len(started) - 1 == batches:
            raise KeyboardInterrupt
        return run(self, rngs)

    monkeypatch.setattr(kind, "run", interrupted)
    return started
