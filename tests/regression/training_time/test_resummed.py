from dataclasses import replace

import numpy as np
import pytest

import feyncalc_nn as fc
from feyncalc_nn.regression.cavity.copies import Occupation
from feyncalc_nn.regression.cavity.symmetric import symmetric_root
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.regression.simulation.simulate import Simulator
from feyncalc_nn.regression.training_time.contour import hyperbola, parabola
from feyncalc_nn.regression.training_time.resummed import SETTLED, curves_in_time
from feyncalc_nn.trials.schedule import Schedule


def resummed(regression, observable, size, times):
    curves = curves_in_time(regression, observable, times=times, sizes=[size])
    return np.array([curves[time].value[0] for time in times])


@pytest.fixture(scope="module")
def pool():
    """Three classes, of which the first has five rows six times each."""
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], 50)
    inputs = rng.normal(size=(150, 20)) + 0.6 * rng.normal(size=(3, 20))[labels]
    inputs[:30] = inputs[np.arange(30) % 5]
    return fc.Pool(inputs, labels, targets="one-hot")


@pytest.mark.parametrize("times", [[2.0], np.geomspace(0.01, 100, 20)])
def test_a_rule_learns_every_mode_and_every_product_of_two(times):
    rule, rates = hyperbola(np.array(times), 1e-4), np.geomspace(1e-9, 1e9, 401)
    exact = -np.expm1(-np.outer(times, rates)) / rates
    poles = 1 / (rates + rule.nodes[:, None])
    assert (rule.weights @ poles).real == pytest.approx(exact, rel=1.1e-4, abs=0)
    assert len(rule.nodes) <= 22
    products = sum(
        np.outer(weight, poles[j] * (poles[k].conj() if conjugate else poles[k]))
        for j, k, conjugate, weight in rule.pairs()
    )
    assert products.real == pytest.approx(exact**2, rel=2.2e-4, abs=0)


@pytest.mark.parametrize(("count", "error"), [(6, 2e-5), (12, 1e-10), (16, 1e-13)])
def test_the_parabola_converges_geometrically(count, error):
    rule, rates = parabola(3, count), np.geomspace(1e-6, 1e6, 99)
    learnt = (rule.weights[0] @ (rates / (rates + rule.nodes[:, None]))).real
    assert learnt == pytest.approx(-np.expm1(-3 * rates), abs=error)


def test_a_complex_symmetric_root_conjugates_nothing():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(40, 70))
    matrix = np.eye(70) + features.T * np.exp(-2.2j * rng.random(40)) @ features
    root = symmetric_root(matrix.copy())
    assert root @ root.T == pytest.approx(matrix, abs=1e-11)
    assert not np.triu(root, 1).any()


def test_the_amplitudes_of_copies_add_up_to_their_scattering():
    occupation = Occupation(np.array([1, 6, 3]), *np.array([[10.0], [4], [9]]).repeat(3, axis=1))
    ridge, kappa = -0.2 + 0.3j, np.array([0.5 + 0.1j, 0.2 + 0.4j, 1 + 1j])
    sites, *amplitudes = occupation.amplitudes(ridge, kappa)
    found = [[(x[sites == site] ** 2).sum() for site in range(3)] for x in amplitudes]
    expected = occupation.scattering(ridge, kappa)
    assert np.array(found) == pytest.approx(np.array([expected.scatter, expected.exposure]))


@pytest.mark.parametrize(
    ("p", "ridge", "size", "times", "means", "losses"),
    [
        (0.8, 0.8, 20, [0.1, 1], [0.47743, 0.81232], [0.28199, 0.06234]),
        (
            0.6,
            0.01,
            50,
            [0.7, 10, np.inf],
            [0.50167, 0.62381, 0.64168],
            [0.44341, 0.80815, 1.71955],
        ),
    ],
)
def test_reference_values(p, ridge, size, times, means, losses):
    regression = Regression(fc.SyntheticTask(p, 50), fc.Network(), ridge)
    assert -resummed(regression, "mean", size, times) == pytest.approx(means, abs=6e-6)
    assert resummed(regression, "loss", size, times) == pytest.approx(losses, abs=6e-6)


@pytest.mark.parametrize(
    "observable", ["mean", "variance", "training-variance", "loss", "training-loss", "error"]
)
@pytest.mark.parametrize("on_pool", [False, True])
def test_the_flow_ends_at_the_static_theory(pool, on_pool, observable):
    task = pool if on_pool else fc.SyntheticTask(0.7, 12, targets="one-hot")
    regression = Regression(task, fc.Network(1), 0.1, label_noise=0.2)
    late, static = resummed(regression, observable, 15, [0.9 * SETTLED / 0.1, np.inf])
    assert late != static
    assert late == pytest.approx(static, rel=1e-3 if on_pool else 1e-6)


@pytest.mark.parametrize(
    ("observable", "tolerance"),
    [("mean", 0.01), ("loss", 0.01), ("training-loss", 0.02), ("error", 0.01)],
)
def test_on_the_way_it_follows_the_simulation(pool, observable, tolerance):
    regression, times = Regression(pool, fc.Network(1), 0.0, label_noise=0.1), [0, 0.3, 3]
    cases = [replace(regression, time=time) for time in times]
    runs = Simulator(cases, [30], observable, Schedule(500, 0, 1)).run()
    for value, run in zip(resummed(regression, observable, 30, times), runs, strict=True):
        assert abs(value - run.value[0]) < tolerance + 3 * run.error[0]


def test_a_short_time_keeps_its_digits_beside_long_ones(pool):
    regression = Regression(pool, fc.Network(1), 0.0)
    shared = resummed(regression, "variance", 30, [1e-6, 1e-2, 10])
    alone = [resummed(regression, "variance", 30, [time])[0] for time in (1e-6, 1e-2, 10)]
    assert shared == pytest.approx(alone, rel=1e-3, abs=0)


@pytest.mark.parametrize("on_pool", [False, True])
def test_a_time_at_which_the_peak_diverges_has_no_value_and_spoils_no_other(on_pool):
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 50)
    inputs = rng.normal(size=(100, 15)) + 0.4 * rng.normal(size=(2, 15))[labels]
    task, size = (fc.Pool(inputs, labels), 14) if on_pool else (fc.SyntheticTask(0.6, 50), 50)
    regression = Regression(task, fc.Network(), 0.0)
    early, *late = resummed(regression, "loss", size, [30, 1e5, 1e9])
    assert np.isnan(late).all()
    beside_late = resummed(regression, "loss", size, [30, 1e5])[0]
    assert [early, beside_late] == pytest.approx([*resummed(regression, "loss", size, [30])] * 2)


@pytest.mark.parametrize("observable", ["variance", "training-variance"])
def test_the_variance_and_its_parts_follow_the_simulation_of_an_ntk(pool, observable):
    task = pool.replace(targets=[1, -2, 0.5], fractions=[0.5, 0.3, 0.2], test_class=1)
    regression, times = Regression(task, fc.Network(2, "relu", kernel="ntk"), 0.01), [0.2, 3]
    cases = [replace(regression, time=time) for time in times]
    runs = Simulator(cases, [30], observable, Schedule(1000, 0, 1)).run()
    for value, run in zip(resummed(regression, observable, 30, times), runs, strict=True):
        assert abs(value - run.value[0]) < 0.05 * value + 3 * run.error[0]
