"""V and S, and the coefficient of 1/n that the engine makes of them."""

import numpy as np
import pytest
from scipy.special import erf

import feyncalc_nn as fc
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.regression.width.first_order import width_coefficients

TASK = fc.SyntheticTask(p=0.8, test_class=1)


def coefficients(network, task=TASK):
    regression, moments = Regression(task, network, 0.8), fc.width_moments(task, network)
    names = ("mean", "posterior-variance")
    return [width_coefficients(regression, moments, name, [6])[0] for name in names]


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        (fc.Network(2, "linear"), (-0.8691358, -2.4794074)),
        (fc.Network(1, "erf"), (-0.1098204, -0.2074789)),
        (fc.Network(1, "relu"), (-0.4094714, 0.0461378)),
        (fc.Network(3, "erf", sigma_w2=1.5), (-0.1396036, -0.2552448)),
        (fc.Network(2, "relu", sigma_w2=2, sigma_b2=0.1), (-0.5293068, 0.0979005)),
        (fc.Network(3, "erf(x)", sigma_w2=1.5), (-0.1396036, -0.2552448)),
        (fc.Network(2, "Max(x, 0)", sigma_w2=2, sigma_b2=0.1), (-0.5293068, 0.0979005)),
    ],
)
def test_the_coefficients_have_their_reference_values(network, expected):
    assert coefficients(network) == pytest.approx(expected, abs=5.1e-8)


def test_the_derived_formula_takes_its_values_from_the_moments():
    moments, form = (
        fc.width_moments(TASK, fc.Network(1)),
        fc.derive(width=True).terms[1].closed_form,
    )
    vertex = {s.name: moments.vertex(s.name[2:]) for s in form.symbols if s.name.startswith("V_")}
    blocks = {"a": moments.kernel("ii") + 0.8, "b": moments.kernel("ij")}
    assert form(D=6, y=1, n=1, **blocks, **vertex) == pytest.approx(-0.1098204, abs=5e-8)


def test_four_classes_match_the_kernels_of_sampled_networks():
    """Points with exactly the mean overlaps, through 40,000 networks of width 30."""
    rng, width = np.random.default_rng(0), 30
    means = rng.normal(size=(4, 5)) + 0.5
    task = fc.GaussianMixture(means, 0.3 * np.eye(5), targets=[0, 1, 2, 3])
    classes = [0, 0, 1, 2, 3]
    overlaps = means[classes] @ means[classes].T / 5 + 0.3 * np.eye(5)
    kernels = (overlaps + 0.2)[None]
    for gain in (2, 1):
        h = np.linalg.cholesky(kernels) @ rng.normal(size=(40_000, 5, width))
        kernels = gain * erf(h) @ erf(h).mT / width + 0.2
    moments = fc.width_moments(task, fc.Network(2, sigma_w2=2, sigma_b2=0.2))

    def pattern(points):
        return "".join("ijklm"[p] for p in points), [classes[p] for p in dict.fromkeys(points)]

    for a, b in [(0, 0), (0, 1), (2, 3)]:
        shift = width * (kernels[:, a, b] - moments.kernel(*pattern((a, b))))
        assert shift.mean() == pytest.approx(moments.shift(*pattern((a, b))), abs=0.03)
    for a, b, c, d in [(0, 0, 0, 0), (0, 1, 0, 1), (0, 2, 1, 3), (1, 2, 3, 4), (2, 2, 3, 4)]:
        vertex = width * np.cov(kernels[:, a, b], kernels[:, c, d])[0, 1]
        assert vertex == pytest.approx(moments.vertex(*pattern((a, b, c, d))), rel=0.08, abs=0.003)


@pytest.mark.parametrize("activation", ["relu", "erf"])
def test_points_without_variability_are_the_limit_of_little(activation):
    exact, near = (fc.SyntheticTask(p=p) for p in (1, 1 - 1e-7))
    network = fc.Network(1, activation)
    assert coefficients(network, exact) == pytest.approx(coefficients(network, near), abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("ij",), "4 letters"), (("iijj", [0]), "each of i, j"), (("iiii", [2]), "at most 1")],
)
def test_a_bad_pattern_is_refused(arguments, cause):
    with pytest.raises(fc.InputError, match=cause):
        fc.width_moments(TASK, fc.Network(1)).vertex(*arguments)
