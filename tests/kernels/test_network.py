import dataclasses
import json
import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp

import feyncalc_nn as fc
from feyncalc_nn.kernels import gram
from feyncalc_nn.kernels import network as network_module

X = np.random.default_rng(0).normal(size=(6, 5)) * np.linspace(0.5, 1.5, 6)[:, None]


def test_depth_zero_is_linear_regression():
    network = fc.Network(sigma_v2=3, sigma_b2=0.5)
    assert network.gram(X, X[:2]) == pytest.approx(3 * X @ X[:2].T / 5 + 0.5)
    assert network.affine == (3, 0.5)


def test_a_deep_linear_network_is_affine():
    network = fc.Network(3, "linear", sigma_v2=2, sigma_w2=3, sigma_u2=5)
    assert network.affine == (90, 0)
    assert network.replace(kernel="ntk").affine == (4 * 90, 0)
    assert network.replace(activation="relu").affine is None


def test_erf_diagonal_is_equation_52():
    norms = np.array([0.1, 1.0, 7.0])
    assert fc.Network(1).diagonal(norms) == pytest.approx(
        4 / np.pi * np.arctan(np.sqrt(1 + 4 * norms)) - 1
    )


def test_erf_with_unequal_diagonals_corrects_equation_53():
    z, w = np.polynomial.hermite_e.hermegauss(120)
    erf = np.vectorize(math.erf)
    c, p, q = 0.5, 0.4, 1.6
    u = math.sqrt(p) * z[:, None]
    average = w @ (erf(u) * erf(c / p * u + math.sqrt(q - c * c / p) * z)) @ w / (2 * np.pi)
    assert fc.Network(1).kernel_map(c, p, q) == pytest.approx(average, abs=1e-12)
    assert abs(2 / np.pi * np.arcsin(2 * c / (1 + 2 * p)) - average) > 0.1


@pytest.mark.parametrize("gain", [1e-4, 0.1, 1.0, 10.0, 1e4])
def test_depth_50_erf_keeps_its_relative_accuracy(gain):
    with mpmath.workdps(40):
        a, b = mpmath.mpf(1), mpmath.mpf(0.36)
        for weight in [gain] * 49 + [1]:
            a, b = (weight * 2 / mpmath.pi * mpmath.asin(2 * x / (1 + 2 * a)) for x in (a, b))
    network = fc.Network(50, sigma_w2=gain)
    assert network.diagonal(1.0) == pytest.approx(float(a), rel=1e-12, abs=0)
    assert network.kernel_map(0.36, 1, 1) == pytest.approx(float(b), rel=1e-12, abs=0)


@pytest.mark.parametrize("kernel", ["nngp", "ntk"])
@pytest.mark.parametrize("gain", [0.01, 100.0])
@pytest.mark.parametrize("activation", ["linear", "erf", "relu", "tanh", "gelu"])
def test_depth_50_gives_a_finite_positive_kernel(activation, gain, kernel):
    inputs = np.vstack([X[:2], X[0], np.zeros(5)])
    gram = fc.Network(50, activation, sigma_w2=gain, kernel=kernel).gram(inputs)
    assert np.isfinite(gram).all()
    assert gram[0, 0] > 0
    assert np.linalg.eigvalsh(gram / gram.max()).min() > -1e-9
    assert gram[0, 2] == pytest.approx(gram[0, 0], rel=1e-12, abs=0)
    assert not gram[3].any()


def test_chaos_does_not_amplify_the_rounding_of_a_self_overlap():
    network = fc.Network(200, sigma_w2=10)
    nearly = math.nextafter(1.3, 0)
    expected = float(network.diagonal(1.3))
    assert network.kernel_map([nearly, -nearly], 1.3, 1.3).tolist() == [expected, -expected]


@pytest.mark.parametrize("activation", ["relu", "gelu", "linear"])
def test_overflow_is_refused(activation):
    with pytest.raises(fc.InputError, match="overflows"):
        fc.Network(50, activation, sigma_w2=1e9).gram(X[:2])


def test_underflow_warns_but_a_true_zero_does_not(recwarn):
    assert fc.Network(3).kernel_map(0, 1, 1) == 0
    assert fc.Network(3, sigma_w2=0).diagonal(1) == 0
    assert not recwarn
    with pytest.warns(fc.ReliabilityWarning, match="underflows"):
        fc.Network(50, sigma_w2=1e-8).gram(X)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_gram_is_the_same_in_tiles_and_entry_by_entry(monkeypatch, activation):
    network = fc.Network(2, activation, kernel="ntk", sigma_b2=0.1)
    single = [[network.kernel_map(a @ b / 5, a @ a / 5, b @ b / 5) for b in X] for a in X]
    monkeypatch.setattr(gram, "MOST_ENTRIES", 50)
    monkeypatch.setattr(network_module, "_BLOCK", 9)
    assert network.gram(X) == pytest.approx(np.array(single), abs=1e-12)
    assert network.gram(X[:5], X) == pytest.approx(np.array(single)[:5], abs=1e-12)
    assert network.gram(X[:0], X).shape == (0, 6)


@pytest.mark.parametrize(
    ("network", "odd"),
    [
        (fc.Network(0, "relu"), True),
        (fc.Network(3, "erf", residual=0.5, kernel="ntk"), True),
        (fc.Network(2, "Max(-1, Min(1, x))"), True),
        (fc.Network(2, "erf", sigma_b2=0.1), False),
        (fc.Network(2, "gelu"), False),
        (fc.Network(2, "Max(x, x/10)"), False),
    ],
)
def test_is_odd_says_how_the_kernel_behaves(network, odd):
    assert network.is_odd is odd
    assert np.allclose(network.gram(-X[:2], X[2:]), -network.gram(X[:2], X[2:])) is odd


def test_the_constructor_is_a_stack_of_layers():
    phi = fc.Activation("relu")
    block = fc.Residual(phi, fc.Dense(3, 0.1), skip=0.5)
    stacked = fc.Network.from_layers(fc.Dense(2, 0.1), block, block, phi, fc.Dense(4, 0.1))
    plain = fc.Network(3, "relu", sigma_v2=2, sigma_w2=3, sigma_u2=4, sigma_b2=0.1, residual=0.5)
    assert stacked.layers == plain.layers
    assert stacked.depth == 3
    assert stacked.replace(kernel="ntk").gram(X) == pytest.approx(
        plain.replace(kernel="ntk").gram(X)
    )
    assert json.loads(json.dumps(stacked.settings()))["layers"][1]["skip"] == 0.5
    with pytest.raises(fc.InputError, match="has no sigma_w2"):
        stacked.replace(sigma_w2=2)


@pytest.mark.parametrize(
    "activation", ["ReLU", "tanh", sp.Max(0.1 * sp.Symbol("h"), sp.Symbol("h"))]
)
def test_a_network_survives_pickling_and_its_settings(activation):
    network = fc.Network(2, activation, sigma_w2=1.5, kernel="ntk")
    gram = network.gram(X)
    rebuilt = fc.Network(**json.loads(json.dumps(network.settings())))
    for copy in (pickle.loads(pickle.dumps(network)), rebuilt):
        assert copy == network
        assert hash(copy) == hash(network)
        assert copy.gram(X) == pytest.approx(gram, abs=1e-14)
    assert network != network.replace(depth=3)
    with pytest.raises(dataclasses.FrozenInstanceError):
        network.depth = 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.Network(-1), "depth"),
        (lambda: fc.Network(1.5), "depth"),
        (lambda: fc.Network(10**9), "depth must be at most"),
        (lambda: fc.Network(1, "rellu"), "activation must be one of"),
        (lambda: fc.Network(1, np.tanh), "activation must be one of"),
        (lambda: fc.Network(1, sigma_w2=-1), "sigma_w2"),
        (lambda: fc.Network(1, sigma_u2=math.nan), "sigma_u2"),
        (lambda: fc.Network(1, kernel="rbf"), "kernel"),
        (lambda: fc.Network().replace(gain=2), "has no gain"),
        (lambda: fc.Network.from_layers(), "end in a Dense"),
        (lambda: fc.Network.from_layers(fc.Dense(), fc.Activation()), "end in a Dense"),
        (lambda: fc.Network.from_layers(fc.Activation(), fc.Dense()), "Gaussian input"),
        (
            lambda: fc.Network.from_layers(fc.Residual(fc.Dense()), fc.Activation(), fc.Dense()),
            "Gaussian input",
        ),
        (lambda: fc.Network.from_layers("erf"), "each layer"),
        (lambda: fc.Residual(fc.Dense(), fc.Activation()), "end in a Dense"),
        (lambda: fc.Network(1).kernel_map(2, 1, 1), "overlap exceeds"),
        (lambda: fc.Network(1).kernel_map(0, -1, 1), "norm_a"),
        (lambda: fc.Network(1).kernel_map(math.nan, 1, 1), "overlap must be finite"),
        (lambda: fc.Network(1).kernel_map([0, 0], [1, 1, 1], 1), "shapes"),
        (lambda: fc.Network(1).gram(X[0]), "samples, features"),
        (lambda: fc.Network(1).gram(X, X.T), "features"),
        (lambda: fc.Network(1).gram(X * 1j), "real numbers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(fc.InputError, match=message):
        call()
