"""The sampler of finite networks, against importance sampling and the exact linear posterior."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf, softmax

import feyncalc_nn as fc
from feyncalc_nn.kernels.perceptron import Perceptron
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.regression.simulation.bayesian import shifts
from feyncalc_nn.regression.simulation.bayesian_posterior import Overlaps, Posterior

TASK = fc.SyntheticTask(p=0.8, dim=20)
POINTS = np.random.default_rng(0).normal(size=(5, 3))
TARGETS, RIDGE = np.array([2.0, -1.0, 1.5, -2.0]), 0.3


def overlaps(copies):
    """The last of the points is the test point."""
    gram = np.tile(POINTS @ POINTS.T / 3, (copies, 1, 1))
    return Overlaps(gram[:, :4, :4], gram[:, 4:, :4], gram[:, 4, 4:])


def importance_sampled(phi, depth, width, bias, draws=100_000):
    """The posterior mean and variance from networks whose weights are drawn from the prior."""
    rng, x = np.random.default_rng(1), POINTS
    for _ in range(depth):
        weights = rng.normal(size=(draws, x.shape[-1], width)) / np.sqrt(x.shape[-1])
        x = phi(x @ weights + np.sqrt(bias) * rng.normal(size=(draws, 1, width)))
    kernel = x @ x.mT / width + bias + RIDGE * np.eye(5)
    inverse, cross = np.linalg.inv(kernel[:, :4, :4]), kernel[:, 4, :4]
    weights = softmax((np.linalg.slogdet(inverse)[1] - TARGETS @ inverse @ TARGETS) / 2)
    means = (cross * (inverse @ TARGETS)).sum(axis=1)
    variances = kernel[:, 4, 4] - np.einsum("bi,bij,bj->b", cross, inverse, cross)
    mean = weights @ means
    return {"mean": mean, "posterior-variance": weights @ (variances + (means - mean) ** 2)}


@pytest.mark.parametrize(
    ("name", "phi", "depth", "width", "bias"),
    [
        ("erf", erf, 1, 2, 0.0),
        ("relu", lambda h: np.maximum(h, 0), 2, 4, 0.2),
        ("tanh", np.tanh, 2, 9, 0.1),
        ("linear", lambda h: h, 2, 3, 0.0),
    ],
)
def test_the_posterior_is_that_of_importance_sampling(name, phi, depth, width, bias):
    network, chains = fc.Network(depth, name, sigma_b2=bias), 120
    regression = Regression(fc.Pool(POINTS, [0, 1, 0, 1, 0]), network, RIDGE, width=width)
    kernel = network.gram(POINTS) + RIDGE * np.eye(5)
    solved = np.linalg.solve(kernel[:4, :4], kernel[4, :4])
    infinite = {
        "mean": solved @ TARGETS,
        "posterior-variance": kernel[4, 4] - solved @ kernel[4, :4],
    }
    for observable, expected in importance_sampled(phi, depth, width, bias).items():
        rngs = np.random.default_rng(2).spawn(chains)
        found = shifts(regression, observable, TARGETS, overlaps(chains), np.ones(1), rngs)[:, 0]
        # Importance sampling has an error of up to 0.003 itself.
        error = np.hypot(found.std() / np.sqrt(chains), 0.003)
        assert found.mean() + infinite[observable] == pytest.approx(expected, abs=3.5 * error)


@pytest.mark.parametrize("width", [2, 6, 9])
def test_the_gradient_is_that_of_the_potential(width):
    """Narrower than the data, wider, and so wide that Cholesky factors stand for the weights."""
    network = Perceptron.of(fc.Network(3, "gelu", sigma_w2=2, sigma_b2=0.1), width)
    posterior = Posterior.of(network, RIDGE, TARGETS, overlaps(2), dim=3)
    z, direction = np.random.default_rng(0).normal(size=(2, 2, posterior.dimension))
    ahead, behind = (posterior.potential(z + s * 1e-6 * direction)[0] for s in (1, -1))
    slope = (posterior.potential(z)[1] * direction).sum(axis=1)
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)


def test_chains_agree_with_the_exact_integral_of_a_linear_network():
    """An activation given as an expression is not known to be linear, and so is sampled."""
    task = TASK.replace(test_class="all", targets=[0, 2], fractions=[0.75, 0.25])
    options = {"ridge": 0.5, "sizes": [8], "width": 3, "trials": 100}
    exact, sampled = (fc.simulate(task, fc.Network(2, name), **options) for name in ("linear", "x"))
    assert sampled.value == pytest.approx(exact.value, abs=3 * sampled.error[0])


def test_a_resumed_run_has_the_trials_of_an_unbroken_one(tmp_path):
    options = {"ridge": 0.5, "sizes": [2, 5], "width": 6}
    whole = fc.simulate(TASK, fc.Network(1), trials=7, **options)
    fc.simulate(TASK, fc.Network(1), trials=3, checkpoint=tmp_path / "a", **options)
    resumed = fc.simulate(TASK, fc.Network(1), trials=7, resume=tmp_path / "a", **options)
    assert resumed.value == pytest.approx(whole.value, rel=1e-9)
    for width in (7, None):
        with pytest.raises(fc.InputError, match="widths"):
            fc.simulate(TASK, fc.Network(1), resume=tmp_path / "a", **options | {"width": width})


def test_a_checkpoint_of_format_1_still_resumes(tmp_path):
    saved = shutil.copy(Path(__file__).parent / "samples/width-trials-format-1.json", tmp_path)
    options = {"ridge": 0.5, "sizes": [2, 5], "width": 6, "trials": 5}
    whole, resumed = (fc.simulate(TASK, fc.Network(1), resume=r, **options) for r in (None, saved))
    assert resumed.value == pytest.approx(whole.value, rel=1e-6)


def test_chains_that_have_not_mixed_warn():
    options = {"ridge": 1e-6, "sizes": [8], "width": 3, "trials": 6}
    with pytest.warns(fc.ReliabilityWarning, match="D = 8 and width 3 the chains have not mixed"):
        fc.simulate(TASK, fc.Network(1), **options)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ridge": 0}, "must be positive"),
        ({"ridge": 1e-12}, "ridge must be at least"),
        ({"observable": "loss"}, "mean or posterior-variance"),
        ({"label_noise": 0.1}, "label_noise"),
        ({"time": 3}, "time and width"),
        ({"task": TASK.replace(targets="one-hot")}, "one-hot"),
        ({"network": fc.Network(1, "sign(x)")}, "jumps"),
        ({"width": 10**6}, "too large to sample"),
        ({"sizes": [3000]}, "the limit is 2,000"),
    ],
)
def test_what_cannot_be_sampled_is_refused(changes, cause):
    options = {"task": TASK, "network": fc.Network(1), "ridge": 0.5, "sizes": [4], "width": 8}
    with pytest.raises(fc.InputError, match=cause):
        fc.simulate(**options | changes)
