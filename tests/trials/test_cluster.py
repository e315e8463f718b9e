"""A real Dask scheduler and two workers, each in a process of its own, all on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.experiments import BlasThreads, Fatal, Normals

import feyncalc_nn as fc
from feyncalc_nn.trials import workers
from feyncalc_nn.trials.runner import Schedule, run_trials

# Dask opens a status port even without a dashboard, on every interface unless it is told otherwise.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    environment |= {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    processes, record = [], tmp_path / "scheduler.json"

    def start(role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *LOOPBACK]
        processes.append(subprocess.Popen(command, env=environment, cwd=tmp_path))

    def add_worker():
        start("worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)

    try:
        start("scheduler", "--port", "0", "--scheduler-file", record)
        while not (record.exists() and record.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads(record.read_text())["address"]
        yield SimpleNamespace(address=address, processes=processes, add_worker=add_worker)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_bits_though_a_worker_dies(cluster, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(workers, "WAIT_FOR_WORKER_SECONDS", 0.1)
        with pytest.raises(fc.InputError, match="has no workers"):
            run_trials(Normals(), Schedule(scheduler=cluster.address))
    cluster.add_worker()
    cluster.add_worker()

    pool = fc.SyntheticTask().draw_pool(100)
    options = {"ridge": 0.5, "sizes": [4, 120], "trials": 50, "tolerance": 1e-3}
    local = fc.simulate(pool, fc.Network(2), **options)
    remote = fc.simulate(pool, fc.Network(2), scheduler=cluster.address, **options)
    assert np.array_equal([local.value, local.error], [remote.value, remote.error])
    assert run_trials(BlasThreads(), Schedule(scheduler=cluster.address)).value == 1

    survived = run_trials(Fatal(tmp_path / "died"), Schedule(trials=600, scheduler=cluster.address))
    dead = int((tmp_path / "died").read_text())
    assert [process.wait(60) for process in cluster.processes if process.pid == dead] == [1]
    unbroken = run_trials(Normals(), Schedule(trials=600))
    assert np.array_equal([survived.value, survived.error], [unbroken.value, unbroken.error])


def test_a_lost_scheduler_loses_no_finished_trial(cluster, tmp_path, monkeypatch):
    class Outage(Normals):
        def needed(self, unfinished):  # runs in this process, after the first 200 trials
            cluster.processes[0].kill()

        def __reduce__(self):
            return Normals, ()

    cluster.add_worker()
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 3)
    saved = tmp_path / "run.json"
    with pytest.raises(fc.InputError, match=r"cluster at .* failed.* 200 finished trials are in"):
        run_trials(Outage(), Schedule(tolerance=0.1, scheduler=cluster.address, checkpoint=saved))
    resumed = run_trials(Normals(), Schedule(tolerance=0.1, resume=saved))
    assert np.array_equal(resumed.value, run_trials(Normals(), Schedule(tolerance=0.1)).value)


def test_an_address_where_no_scheduler_listens(monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(fc.InputError, match="cannot reach the scheduler"):
            run_trials(Normals(), Schedule(scheduler=address))


def test_without_dask_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(fc.InputError, match=r"feyncalc-nn\[cluster\]"):
        run_trials(Normals(), Schedule(scheduler="not an address"))
