"""Bad arguments and excessive requests are refused before any work, and memory stays bounded."""

import math
import subprocess
import sys
import tracemalloc

import pytest

import feyncalc_nn as fc
from feyncalc_nn.regression.simulation.simulate import check_simulation, simulate_many
from feyncalc_nn.regression.simulation.trials import RegressionTrials

TASK = fc.SyntheticTask()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "mnist"}, "task must be"),
        ({"network": "erf"}, "network must be a Network"),
        ({"ridge": -1}, "ridge must be at least 0"),
        ({"ridge": math.nan}, "ridge must be finite"),
        ({"ridge": [1, 2]}, "ridge must be a real number"),
        ({"sizes": []}, "sizes must hold at least one"),
        ({"sizes": [0]}, "sizes must be at least 1"),
        ({"sizes": [2.5]}, "sizes must be an integer"),
        ({"sizes": "4,10"}, "sizes must be a list"),
        ({"observable": "median"}, "observable must be one of"),
        ({"trials": 1}, "trials must be at least 2"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"jobs": 0}, "jobs must be at least 1"),
        ({"tolerance": 0}, "tolerance must be positive"),
        ({"tolerance": math.inf}, "tolerance must be finite"),
        ({"scheduler": 8786}, "scheduler must be an address"),
        ({"memory": -1}, "memory must be at least 0"),
        ({"checkpoint": "no/such/folder/run.json"}, "cannot write"),
        ({"checkpoint": 3}, "checkpoint must be a path"),
        ({"resume": "no-such-file.json"}, "resume: .* does not exist"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(changes, message, monkeypatch):
    monkeypatch.delattr(RegressionTrials, "run")
    with pytest.raises(fc.InputError, match=message):
        fc.simulate(**{"task": TASK, "ridge": 1, "sizes": [4]} | changes)


@pytest.mark.parametrize("call", [simulate_many, check_simulation])
def test_a_scan_needs_one_ridge_for_each_network(call):
    with pytest.raises(fc.InputError, match="2 networks but 3 ridges"):
        call(TASK, [fc.Network()] * 2, ridges=[1, 2, 3], sizes=[4])
    with pytest.raises(fc.InputError, match="at least one network"):
        call(TASK, [], ridges=1, sizes=[4])


CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
import feyncalc_nn as fc
from feyncalc_nn.regression.simulation.simulate import simulate_many
for changes in [
    {"sizes": [20_001]},
    {"sizes": [10**7 + 1], "networks": [fc.Network()]},
    {"sizes": [10**7], "networks": [fc.Network()]},
    {"task": fc.SyntheticTask(dim=10**12)},
    {"sizes": range(1, 10**12)},
    {"sizes": range(1, 1001), "networks": [fc.Network()] * 101},
    {"trials": 10**9 + 1},
    {"jobs": 10**6},
]:
    arguments = {"task": fc.SyntheticTask(), "networks": [fc.Network(1)], "ridges": 1, "sizes": [4]}
    try:
        simulate_many(**arguments | changes)
    except fc.InputError as error:
        print(error)
"""


def test_limits_are_refused_under_a_cap_on_memory_and_time():
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], capture_output=True, text=True, check=True
    )
    limits = ["20,000", "10,000,000", "268,435,456", "268,435,456", "1,000 sizes", "100,000"]
    limits += ["1,000,000,000", "1,024"]
    for line, limit in zip(done.stdout.splitlines(), limits, strict=True):
        assert limit in line


def peak_bytes(task, **options):
    tracemalloc.start()
    try:
        fc.simulate(task, fc.Network(1), ridge=1, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_trials(monkeypatch):
    monkeypatch.setenv("FEYNCALC_NN_PROGRESS", "0")  # showing it would import a library
    few, many = (peak_bytes(TASK, sizes=[10, 120], trials=n) for n in (120, 1200))
    assert many < 1.1 * few


def test_the_kernel_of_a_pool_is_kept_only_within_the_budget():
    pool, options = TASK.draw_pool(1000), {"sizes": [300], "trials": 50}
    matrix = 8 * len(pool) ** 2
    assert peak_bytes(pool, memory=matrix - 1, **options) < matrix < peak_bytes(pool, **options)
