"""Theory beside simulation at the settings of Figure 1 of Winther (2000)."""

import math

import numpy as np
import pytest

import feyncalc_nn as fc
from feyncalc_nn.teacher_student.simulation.gp_trials import TeacherTrials

SMALL = {"inputs": "hypercube", "dim": 12, "sizes": [5, 20]}


@pytest.mark.parametrize(
    ("inputs", "published"),
    [("sphere", [0.226, 0.129, 0.0770, 0.0497]), ("gaussian", [0.214, 0.122, 0.0733, 0.0481])],
)
def test_the_exact_spectrum_is_within_three_percent_of_simulation(inputs, published):
    curves = [
        fc.spectral_curve(inputs=inputs, sizes=[10, 20, 50, 100], trials=100),
        fc.spectral_curve(inputs=inputs, sizes=[500, 2000], trials=4),
    ]
    for curve in curves:
        assert curve.theory["finite-d"] == pytest.approx(curve.simulation.value, rel=0.03)
    simulated = np.concatenate([curves[0].simulation.value[1::2], curves[1].simulation.value])
    assert simulated == pytest.approx(published, rel=0.03)
    # The paper's own spectra miss by far more, from either side.
    assert np.all(curve.theory["large-d"] > 1.2 * curve.simulation.value)
    assert np.all(curve.theory["large-d-binomial"] < 0.5 * curve.simulation.value)


def test_a_crowded_hypercube_departs_from_theory_and_says_so():
    with pytest.warns(fc.ReliabilityWarning, match="1,024 corners. From size 100 on"):
        curve = fc.spectral_curve(inputs="hypercube", sizes=[20, 100, 500], trials=40)
    assert curve.simulation.value == pytest.approx([0.219, 0.104, 0.0387], rel=0.04)
    assert "corners" in curve.notes[0]


@pytest.mark.parametrize("units", [1, 30])
def test_the_curve_does_not_depend_on_the_width_of_the_teacher(units):
    curve = fc.spectral_curve(sizes=[20, 100], teacher_units=units, trials=150)
    assert curve.simulation.value == pytest.approx(curve.theory["finite-d"], rel=0.04)


def test_a_deep_network_with_misjudged_noise_agrees_with_simulation():
    network = fc.Network(3, "relu", sigma_w2=2, sigma_b2=0.1)
    noises = {"noise": 0.2, "teacher_noise": 0.02}
    curve = fc.spectral_curve(
        network, sizes=[10, 100], inputs="sphere", dim=15, trials=30, **noises
    )
    assert curve.theory["finite-d"] == pytest.approx(curve.simulation.value, rel=0.03)


def test_a_linear_kernel_without_noise_is_least_squares():
    curve = fc.spectral_curve(
        fc.Network(), dim=10, sizes=[5, 40], noise=0, teacher_noise=0.1, trials=150
    )
    # The means of the inverse Wishart law.
    exact = [0.1 + 0.5 + 0.1 * 5 / (10 - 5 - 1), 0.1 + 0.1 * 10 / (40 - 10 - 1)]
    assert np.all(np.abs(curve.simulation.value - exact) < 4 * curve.simulation.error)


def test_workers_do_not_change_the_trials():
    alone, shared = (fc.spectral_curve(**SMALL, trials=12, jobs=jobs) for jobs in (1, 2))
    assert alone.to_dict() == shared.to_dict()
    other = fc.spectral_curve(**SMALL, trials=12, seed=1)
    assert np.all(other.simulation.value != alone.simulation.value)


def test_a_tolerance_is_reached():
    curve = fc.spectral_curve(**SMALL, trials=2, tolerance=0.001)
    assert curve.simulation.error.max() <= 0.001
    assert curve.extras["trials_per_size"] == [50, curve.simulation.trials]
    assert curve.simulation.value == pytest.approx(curve.theory["finite-d"], rel=0.03)


def test_a_heavy_tail_at_the_interpolation_peak_warns():
    peak = {"inputs": "sphere", "dim": 6, "sizes": [6], "noise": 1e-10, "teacher_noise": 1}
    with pytest.warns(fc.ReliabilityWarning, match="At size 6 one trial dominates"):
        fc.spectral_curve(fc.Network(), **peak, trials=100)


def test_an_interrupted_run_resumes_to_the_unbroken_result(tmp_path, monkeypatch):
    unbroken, run, calls = fc.spectral_curve(**SMALL, trials=20), TeacherTrials.run, []

    def interrupting(self, rngs):
        calls.append(len(rngs))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return run(self, rngs)

    monkeypatch.setattr(TeacherTrials, "run", interrupting)
    partial = fc.spectral_curve(**SMALL, trials=20, checkpoint=tmp_path / "trials")
    assert partial.simulation.interrupted
    assert partial.simulation.trials == sum(calls[:2])
    resumed = fc.spectral_curve(**SMALL, trials=20, resume=tmp_path / "trials")
    assert resumed.to_dict() == unbroken.to_dict()
    with pytest.raises(fc.InputError, match="noise"):
        fc.spectral_curve(**SMALL, trials=20, noise=0.5, resume=tmp_path / "trials")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gain": 0}, "gain"),
        ({"gain": math.inf}, "gain"),
        ({"noise": -1}, "noise"),
        ({"teacher_noise": math.nan}, "teacher_noise"),
        ({"teacher_units": 0}, "teacher_units"),
        ({"teacher_units": 10**9}, "too large to simulate"),
        ({"network": fc.Network(2), "teacher_units": 3}, "teacher_units belongs"),
        ({"network": fc.Network(2), "gain": 3}, "gain belongs"),
        ({"network": "erf"}, "network"),
        ({"inputs": "ball"}, "inputs"),
        ({"dim": 2.5}, "dim"),
        ({"sizes": [10**6]}, "cannot be simulated"),
        ({"trials": -1}, "trials"),
        ({"trials": 0, "tolerance": 0.1}, "tolerance belongs to the simulation"),
        ({"noise": 0, "dim": 1, "inputs": "gaussian", "gain": 1}, "singular at noise 0"),
    ],
)
@pytest.mark.filterwarnings("ignore::feyncalc_nn.ReliabilityWarning")
def test_bad_input_is_named(arguments, message):
    with pytest.raises(fc.InputError, match=message):
        fc.spectral_curve(**{**SMALL, **arguments})
