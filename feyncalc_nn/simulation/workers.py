"""Where batches of trials run: in this process, in local processes, or on a Dask cluster.

Each way yields the rows of the batches in order, and holds only a few batches at a time.
"""

import functools
import itertools
import signal
import warnings
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from feyncalc_nn.errors import InputError
from feyncalc_nn.simulation.experiment import Experiment

CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 120

Rows = Generator[np.ndarray, None, None]


class WorkersLostError(InputError):
    """The workers failed, through no fault of the trials that have finished."""


def generator(seed: int, trial: int) -> np.random.Generator:
    """The random stream of one trial. It depends on nothing else, so neither does the trial."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(trial,)))


def in_this_process(experiment: Experiment, seed: int, batches: Iterable[range]) -> Rows:
    """Run the batches one after the other."""
    prepared = _prepare(experiment)
    for batch in batches:
        yield _run(prepared, seed, batch)


def in_processes(experiment: Experiment, seed: int, batches: Iterable[range], jobs: int) -> Rows:
    """Run the batches with joblib, whose workers share large arrays by mapping one file."""
    from joblib import Parallel, delayed, parallel_config

    prepared = _prepare(experiment)
    with parallel_config("loky", inner_max_num_threads=1, initializer=_ignore_ctrl_c):
        parallel = Parallel(jobs, return_as="generator", batch_size=1)
    results = parallel(delayed(_run)(prepared, seed, batch) for batch in batches)
    try:
        # Not ``yield from``, which would close the results before the warning is silenced.
        for rows in results:  # noqa: UP028
            yield rows
    except BrokenExecutor:
        raise WorkersLostError(
            f"a worker process died, perhaps for lack of memory: try fewer jobs than {jobs}"
        ) from None
    finally:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*tasks", UserWarning)  # stopping early is meant
            results.close()


def on_cluster(experiment: Experiment, seed: int, batches: Iterable[range], address: str) -> Rows:
    """Run the batches on the workers of a Dask scheduler. A lost batch is run again."""
    with _connect(address) as client:
        from distributed import KilledWorker

        try:
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"scheduler {address} has no workers") from None
        with warnings.catch_warnings():
            # Dask advises scattering large data, but those die with the worker that holds them.
            warnings.filterwarnings("ignore", "Sending large graph")
            prepared = client.submit(_prepare, experiment, pure=False)
        futures = (client.submit(_run, prepared, seed, batch, pure=False) for batch in batches)
        pending: deque[Any] = deque()
        try:
            while True:
                # Workers come and go, so the number in flight is set anew in each round.
                ahead = 4 * max(1, sum(client.nthreads().values()))
                for _ in range(ahead):
                    pending.extend(itertools.islice(futures, max(0, ahead - len(pending))))
                    if not pending:
                        return
                    yield pending.popleft().result()
        except (KilledWorker, CancelledError, OSError) as error:
            raise WorkersLostError(f"the cluster at {address} failed: {error}") from None


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("scheduler needs Dask: pip install 'feyncalc-nn[cluster]'") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(f"cannot reach the scheduler {address}: {error}") from None


def _prepare(experiment: Experiment) -> Experiment:
    with _blas().limit(limits=1):
        return experiment.prepare()


def _run(experiment: Experiment, seed: int, batch: range) -> np.ndarray:
    # One BLAS thread a worker: more would compete for the cores, and would round differently.
    with _blas().limit(limits=1):
        return experiment.run([generator(seed, trial) for trial in batch])


@functools.cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, seen only once loaded)

    return ThreadpoolController()


def _ignore_ctrl_c() -> None:
    """A terminal signals every process. Only the parent should answer, and it ends the rest."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
