"""The kernels against sampled networks, with explicit weights and backpropagation."""

import numpy as np
import pytest
from scipy.special import erf, ndtr

import feyncalc_nn as fc

X = np.array([[1.0, 0.2, -0.5], [0.4, 0.9, -1.5], [-1.3, 0.1, 0.3]])
FUNCTIONS = {
    "linear": lambda h: h,
    "erf": erf,
    "relu": lambda h: np.maximum(h, 0),
    "tanh": np.tanh,
    "gelu": lambda h: h * ndtr(h),
    "Max(-1, Min(2, x))": lambda h: np.clip(h, -1, 2),
}


def sampled_kernels(network, width, rng):
    """The NNGP kernel given the hidden weights, and the NTK, of one network."""
    phi, bias, skip = (
        FUNCTIONS[network.settings()["activation"]],
        network.sigma_b2,
        network.residual,
    )

    def slope(h):
        return (phi(h + 1e-7) - phi(h - 1e-7)) / 2e-7

    def dense(inputs, gain):
        weights = rng.normal(size=(inputs.shape[1], width)) * np.sqrt(gain / inputs.shape[1])
        return inputs @ weights + np.sqrt(bias) * rng.normal(size=width), weights

    def kernel(inputs, gain):
        return gain * inputs @ inputs.T / inputs.shape[1] + bias

    h, trail = dense(X, network.sigma_v2)[0], []
    for _ in range(network.depth - 1):
        branch, weights = dense(phi(h), network.sigma_w2)
        trail.append((h, weights))
        h = skip * h + branch
    nngp = kernel(phi(h), network.sigma_u2)

    ntk = nngp.copy()
    gradient = slope(h) * rng.normal(size=width) * np.sqrt(network.sigma_u2 / width)
    for h, weights in reversed(trail):
        ntk += gradient @ gradient.T * kernel(phi(h), network.sigma_w2)
        gradient = skip * gradient + slope(h) * (gradient @ weights.T)
    ntk += gradient @ gradient.T * kernel(X, network.sigma_v2)
    return np.array([nngp, ntk])


def limits(network):
    return np.array([network.gram(X), network.replace(kernel="ntk").gram(X)])


@pytest.mark.parametrize("residual", [0, 0.7])
@pytest.mark.parametrize("activation", FUNCTIONS)
def test_wide_networks_have_the_kernels_on_average(activation, residual):
    network = fc.Network(
        3, activation, sigma_v2=1.3, sigma_w2=1.6, sigma_u2=0.8, sigma_b2=0.2, residual=residual
    )
    rng, draws = np.random.default_rng(0), 120
    samples = np.array([sampled_kernels(network, 256, rng) for _ in range(draws)])
    error = samples.std(axis=0) / np.sqrt(draws)
    assert np.all(np.abs(samples.mean(axis=0) - limits(network)) < 4.5 * error)
    assert error.max() < 0.03 * limits(network).max()


def test_one_network_approaches_the_kernels_as_the_root_of_its_width():
    network, rng = fc.Network(2, "erf", sigma_w2=1.5, sigma_b2=0.1), np.random.default_rng(0)
    exact, widths = limits(network), [16, 64, 256]
    squares = [
        np.mean([(sampled_kernels(network, width, rng) - exact) ** 2 for _ in range(150)])
        for width in widths
    ]
    assert np.polyfit(np.log(widths), np.log(squares), 1)[0] == pytest.approx(-1, abs=0.2)
