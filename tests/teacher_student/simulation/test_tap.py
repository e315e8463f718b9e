"""The TAP algorithm against reference values, quadrature, ridge regression and sampling."""

import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import erf

import feyncalc_nn as fc
from feyncalc_nn.teacher_student.simulation.tap_iteration import label_law


def committee(weights, inputs):
    return erf(inputs @ weights.T / math.sqrt(2)).sum(axis=-1) / math.sqrt(len(weights))


def task(size, *, dim=30, units=5, gain=1.0, noise=0.01):
    rng = np.random.default_rng(0)
    teacher = rng.standard_normal((units, dim)) * math.sqrt(gain / dim)
    inputs = rng.standard_normal((size, dim))
    labels = committee(teacher, inputs) + math.sqrt(noise) * rng.standard_normal(size)
    return teacher, inputs, labels


def test_reference_values_of_one_label():
    label = label_law(np.array([[0.3, -0.5, 1, 0, -0.2]]), 0.6 * np.eye(5) - 0.1, 0.01)
    found = [label.mean[0], label.variance[0], *label.score(np.array([0.4]))[0, [0, 2]]]
    assert found == pytest.approx([0.148771, 0.055678, 1.275762, 0.941963], abs=6e-7)


def test_the_law_of_a_label_is_exact_for_independent_units():
    nodes, weights = np.polynomial.hermite_e.hermegauss(120)
    weights /= weights.sum()
    means, variances = np.array([0.7, -1.2]), np.array([0.4, 1.5])
    outputs = erf((means + np.outer(nodes, np.sqrt(variances))) / math.sqrt(2)) / math.sqrt(2)
    label = label_law(means[None], np.diag(variances), 0.1)
    assert label.mean == pytest.approx((weights @ outputs).sum(), rel=1e-10)
    spread = weights @ outputs**2 - (weights @ outputs) ** 2
    assert label.variance == pytest.approx(0.1 + spread.sum(), rel=1e-10)


@pytest.mark.parametrize(
    ("size", "cavity", "error"),
    [(75, True, 0.036015), (900, True, 0.012162), (75, False, 0.037940), (900, False, 0.012140)],
)
def test_reference_errors_whatever_the_start(size, cavity, error):
    teacher, inputs, labels = task(size)
    for seed in range(3):
        model = fc.TapRegressor(5, cavity=cavity, tolerance=1e-9, max_sweeps=5000, seed=seed)
        model.fit(inputs, labels)
        assert model.converged_
        assert 0.01 + model.excess_error(teacher) == pytest.approx(error, abs=6e-7)


def test_a_small_gain_gives_ridge_regression():
    _, inputs, labels = task(60, gain=1e-3, noise=1e-4)
    model = fc.TapRegressor(5, gain=1e-3, noise=1e-4).fit(inputs, labels)
    penalty = math.pi * 30 * 1e-4 / 2e-3
    ridge = np.linalg.solve(inputs.T @ inputs + penalty * np.eye(30), inputs.T @ labels)
    found = math.sqrt(2 / (5 * math.pi)) * model.weights_.sum(axis=0)
    assert np.linalg.norm(found - ridge) < 5e-4 * np.linalg.norm(ridge)


def test_units_are_alike_below_the_transition_and_specialise_above_it():
    teacher, inputs, labels = task(900)
    early = fc.TapRegressor(5).fit(inputs[:75], labels[:75])
    assert np.ptp(early.weights_, axis=0).max() < 1e-3
    assert abs(early.specialisation(teacher)) < 1e-3
    assert early.specialisation() < 1e-3
    assert np.sum(early.weights_[0] ** 2) == pytest.approx(1 / 5, rel=0.5)
    late = fc.TapRegressor(5).fit(inputs, labels)
    assert late.specialisation(teacher) > 0.8
    assert late.specialisation(teacher[::-1]) == pytest.approx(late.specialisation(teacher))
    assert late.specialisation() == pytest.approx(late.specialisation(teacher), abs=0.1)


def test_predictions_have_the_exact_error_and_a_calibrated_variance():
    teacher, inputs, labels = task(600)
    model = fc.TapRegressor(5).fit(inputs, labels)
    fresh = np.random.default_rng(1).standard_normal((40_000, 30))
    prediction = model.predict(fresh)
    squares = (prediction.mean - committee(teacher, fresh)) ** 2
    assert abs(squares.mean() - model.excess_error(teacher)) < 4 * squares.std() / 200
    assert prediction.variance.mean() == pytest.approx(0.01 + squares.mean(), rel=0.15)


def test_the_papers_algorithm_has_its_covariance_and_specialises():
    teacher, inputs, labels = task(1200)
    model = fc.TapRegressor(5, covariance="paper", cavity=False).fit(inputs, labels)
    unexplained = np.linalg.eigvalsh(np.eye(5) - model.weights_ @ model.weights_.T)
    found = np.linalg.eigvalsh(model.covariance_)
    assert found == pytest.approx(np.maximum(unexplained, 1e-3), abs=1e-4)
    assert model.specialisation(teacher) > 0.5


def test_a_fit_that_does_not_converge_is_flagged_and_kept():
    teacher, inputs, labels = task(150)
    with pytest.warns(fc.ReliabilityWarning, match="did not converge in 20 sweeps"):
        model = fc.TapRegressor(5, max_sweeps=20).fit(inputs, labels)
    assert (model.converged_, model.sweeps_) == (False, 20)
    assert model.excess_error(teacher) < 0.05


def test_inputs_of_the_wrong_scale_warn():
    _, inputs, labels = task(50)
    with pytest.warns(fc.ReliabilityWarning, match="standardise"):
        fc.TapRegressor(5).fit(inputs / 10, labels)


def decades(low, high):
    return st.integers(low, high).map(lambda power: 10.0**power)


@settings(max_examples=60)
@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 8), st.integers(1, 4)),
    scales=st.tuples(decades(-6, 6), decades(-12, 6), decades(-6, 11), decades(-6, 11)),
    cavity=st.booleans(),
    covariance=st.sampled_from(["linear-response", "paper"]),
)
def test_any_fit_is_finite_and_flagged(shape, scales, cavity, covariance):
    (size, dim, units), (gain, noise, input_scale, label_scale) = shape, scales
    _, inputs, labels = task(size, dim=dim, units=units)
    options = {"cavity": cavity, "covariance": covariance, "max_sweeps": 60}
    model = fc.TapRegressor(units, gain=gain, noise=noise, **options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", fc.ReliabilityWarning)
        model.fit(input_scale * inputs, label_scale * labels)
    prediction = model.predict(inputs)
    assert np.isfinite(prediction.mean).all()
    assert (prediction.variance >= noise).all()
    assert model.converged_ != any("did not converge" in str(w.message) for w in caught)


@pytest.mark.parametrize(
    "options",
    [
        {"units": 0},
        {"units": 10**6},
        {"gain": -1},
        {"noise": 0},
        {"noise": math.nan},
        {"cavity": "no"},
        {"covariance": "full"},
        {"damping": 1.5},
        {"tolerance": 0},
        {"max_sweeps": 0},
        {"seed": -1},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(fc.InputError, match=next(iter(options))):
        fc.TapRegressor(**{"units": 3, **options})


def test_bad_data_are_named():
    _, inputs, labels = task(10, dim=4)
    model = fc.TapRegressor(2)
    for call, message in [
        (lambda: model.predict(inputs), "call fit first"),
        (lambda: model.fit(inputs, labels[:5]), "10 rows, but y has 5"),
        (lambda: model.fit(labels, labels), "X must be a matrix"),
        (lambda: model.fit(inputs, labels * math.nan), r"y\[0\] must be finite"),
        (lambda: model.fit(inputs, labels).predict(inputs[:, :3]), "3 columns"),
    ]:
        with pytest.raises(fc.InputError, match=message):
            call()
