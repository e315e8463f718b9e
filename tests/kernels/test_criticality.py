import math

import pytest

import feyncalc_nn as fc


@pytest.mark.parametrize(
    ("activation", "gain"),
    [
        ("erf", math.pi / 4),
        ("erf(sqrt(pi)*x/2)", 1),
        ("tanh", 1),
        ("linear", 1),
        ("relu", 2),
        ("Max(x, x/10)", 2 / 1.01),
    ],
)
def test_critical_gains_without_biases(activation, gain):
    assert fc.critical_gain(activation) == pytest.approx(gain, rel=1e-12)
    assert fc.critical_gain(fc.Network(5, activation, residual=0.6)) == pytest.approx(0.64 * gain)


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "erf", "sigma_b2": 0.05},
        {"activation": "erf", "sigma_b2": 2, "residual": 0.5},
        {"activation": "tanh", "sigma_b2": 0.05},
        {"activation": "1/(1 + exp(-x))"},
    ],
    ids=str,
)
def test_a_small_distance_shrinks_below_the_gain_and_grows_above_it(settings):
    def growth(gain):
        networks = (fc.Network(depth, sigma_w2=gain, **settings) for depth in (15, 20))
        before, after = (n.diagonal(1) - n.kernel_map(1 - 1e-5, 1, 1) for n in networks)
        return after / before

    gain = fc.critical_gain(fc.Network(**settings))
    assert growth(0.99 * gain) < 1 < growth(1.01 * gain)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ("gelu", "no critical gain"),
        ("log(1 + exp(x))", "no critical gain"),
        ("x**3", "no critical gain"),
        ("sign(x)", "chaotic at every gain"),
        (fc.Network(residual=1), "residual must be below 1"),
        (fc.Network.from_layers(fc.Dense()), "built from layers"),
        (3, "activation must be"),
    ],
)
def test_refusals(network, message):
    with pytest.raises(fc.InputError, match=message):
        fc.critical_gain(network)
