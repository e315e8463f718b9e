import math

import mpmath as mp
import numpy as np
import pytest

import feyncalc_nn as fc
from feyncalc_nn.kernels.network import taylor

POINT = (0.4, 0.9, 1.3)
GAINS = {"sigma_v2": 1.2, "sigma_w2": 1.7, "sigma_u2": 0.8, "sigma_b2": 0.1, "residual": 0.5}


def averages(activation, c, p, q):
    """E φφ and E φ′φ′."""
    if activation == "erf":
        product = (1 + 2 * p) * (1 + 2 * q)
        return 2 / mp.pi * mp.asin(2 * c / mp.sqrt(product)), 4 / mp.pi / mp.sqrt(
            product - 4 * c**2
        )
    angle = mp.acos(min(c / mp.sqrt(p * q), 1))
    value = mp.sqrt(p * q) * (mp.sin(angle) + (mp.pi - angle) * mp.cos(angle))
    return value / (2 * mp.pi), (mp.pi - angle) / (2 * mp.pi)


def two_layers(activation, kernel, *point):
    c, p, q = (1.2 * x + 0.1 for x in point)
    tangent = c
    for gain, skip in [(1.7, 0.25), (0.8, 0)]:
        value, slope = averages(activation, c, p, q)
        tangent = skip * tangent + gain * (value + slope * tangent) + 0.1
        c = skip * c + gain * value + 0.1
        p, q = (skip * x + gain * averages(activation, x, x, x)[0] + 0.1 for x in (p, q))
    return c if kernel == "nngp" else tangent


@pytest.mark.parametrize("kernel", ["nngp", "ntk"])
@pytest.mark.parametrize("activation", ["erf", "relu"])
def test_taylor_coefficients_equal_high_precision_differences(activation, kernel):
    terms = taylor(fc.Network(2, activation, kernel=kernel, **GAINS), POINT, varied=3, degree=4)
    assert len(terms) == 35
    for powers, coefficient in terms.items():
        derivative = mp.diff(lambda *point: two_layers(activation, kernel, *point), POINT, powers)
        expected = float(derivative) / math.prod(map(math.factorial, powers))
        assert coefficient == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_the_relu_diagonal_is_smooth_where_the_cross_map_is_not():
    terms = taylor(fc.Network(2, "relu", sigma_w2=3, kernel="ntk"), (0.7,), varied=1, degree=4)
    assert list(terms.values()) == pytest.approx([0.7 * 2.25, 2.25, 0, 0, 0])


@pytest.mark.parametrize("point", [POINT, POINT[1:2]])
@pytest.mark.parametrize("kernel", ["nngp", "ntk"])
@pytest.mark.parametrize(("expression", "name"), [("erf(x)", "erf"), ("Max(x, 0)", "relu")])
def test_quadrature_has_the_derivatives_of_the_closed_forms(expression, name, kernel, point):
    integrated, closed = (
        taylor(fc.Network(3, f, kernel=kernel, **GAINS), point, varied=len(point), degree=4)
        for f in (expression, name)
    )
    assert integrated == pytest.approx(closed, abs=1e-10)


def test_derivatives_across_kinks_away_from_the_origin():
    network, step = fc.Network(2, "Max(-1, Min(2, x))", **GAINS), 1e-3
    terms = taylor(network, POINT, varied=3, degree=2)
    for axis in np.eye(3, dtype=int):
        below, at, above = (network.kernel_map(*(POINT + n * step * axis)) for n in (-1, 0, 1))
        assert terms[tuple(axis)] == pytest.approx((above - below) / (2 * step), abs=1e-6)
        assert terms[tuple(2 * axis)] == pytest.approx(
            (above - 2 * at + below) / (2 * step**2), abs=1e-6
        )


def test_unconverged_derivatives_give_a_warning():
    with pytest.warns(fc.ReliabilityWarning, match="derivatives"):
        taylor(fc.Network(1, "Abs(x)"), (0.999, 1.0, 1.0), varied=1, degree=2)
