"""The shortcuts of the teacher simulation against a plain loop."""

import numpy as np
import pytest

import feyncalc_nn as fc
from feyncalc_nn.teacher_student.simulation import teacher
from feyncalc_nn.teacher_student.simulation.gp_trials import (
    NETWORK_TEACHERS,
    TEST_POINTS,
    TeacherTrials,
)

GAIN, DIM, SIZES = 3.0, 6, (25, 4, 12)
NETWORK = fc.Network(1, "erf", sigma_v2=GAIN / 2)


def trial(units, true_noise):
    experiment = TeacherTrials(NETWORK, "gaussian", DIM, SIZES, 0.2, true_noise, units, GAIN)
    return experiment.run([np.random.default_rng(0)])[0]


def plain_errors(points, truth, labels):
    """One solve for each size; ``truth`` and ``labels`` have one column for each teacher."""
    test, train, errors = points[:TEST_POINTS], points[TEST_POINTS:], []
    for size in SIZES:
        fit = np.linalg.solve(NETWORK.gram(train[:size]) + 0.2 * np.eye(size), labels[:size])
        errors.append(np.mean((NETWORK.gram(test, train[:size]) @ fit - truth) ** 2, axis=0))
    return np.array(errors)


@pytest.mark.parametrize("true_noise", [0.2, 0.01, 0.6])
def test_the_exact_average_is_that_over_sampled_gp_teachers(true_noise):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((25 + TEST_POINTS, DIM))
    values = rng.multivariate_normal(np.zeros(len(points)), NETWORK.gram(points), 4000).T
    labels = rng.normal(values[TEST_POINTS:], true_noise**0.5)
    errors = true_noise + plain_errors(points, values[:TEST_POINTS], labels)
    gaps = np.abs(trial(None, true_noise) - errors.mean(axis=1))
    assert np.all(gaps < 4 * errors.std(axis=1) / 4000**0.5)


def test_one_factor_serves_every_size_of_a_network_teacher():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((25 + TEST_POINTS, DIM))
    teachers = [teacher.draw_weights(rng, 3, DIM, GAIN) for _ in range(NETWORK_TEACHERS)]
    values = np.column_stack([teacher.output(weights, points) for weights in teachers])
    errors = plain_errors(points, values[:TEST_POINTS], rng.normal(values[TEST_POINTS:], 0.1))
    assert trial(3, 0.01) == pytest.approx(0.01 + errors.mean(axis=1), rel=1e-10)


def test_a_network_teacher_has_the_covariance_of_the_papers_kernel():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((3, DIM))
    units = teacher.transfer(points @ teacher.draw_weights(rng, 200_000, DIM, GAIN).T)
    assert units @ units.T / 200_000 == pytest.approx(NETWORK.gram(points), abs=4 / 200_000**0.5)


@pytest.mark.parametrize("inputs", ["gaussian", "sphere", "hypercube"])
def test_inputs_are_white_and_lie_where_they_should(inputs):
    points = teacher.draw_inputs(np.random.default_rng(0), inputs, 20_000, 3)
    assert points.T @ points / 20_000 == pytest.approx(np.eye(3), abs=0.04)
    assert np.allclose(np.sum(points**2, axis=1), 3) == (inputs != "gaussian")
    assert np.allclose(np.abs(points), 1) == (inputs == "hypercube")


def test_repeated_points_without_noise_give_the_limit_of_a_small_ridge():
    def errors(noise, units):
        experiment = TeacherTrials(NETWORK, "hypercube", 4, SIZES, noise, 0.1, units, GAIN)
        return experiment.run([np.random.default_rng(0)])

    for units in (None, 3):
        assert errors(0, units) == pytest.approx(errors(1e-8, units), rel=1e-5)
