import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad
from scipy.stats import norm

import feyncalc_nn as fc
from feyncalc_nn.kernels.activations import hermite

pytestmark = pytest.mark.filterwarnings("error::feyncalc_nn.errors.ReliabilityWarning")

CORRELATIONS = np.array([-1, -0.99999, -0.9, -0.3, 0, 0.2, 0.9, 0.99, 0.999, 0.999999, 1])


@pytest.mark.parametrize("kernel", ["nngp", "ntk"])
@pytest.mark.parametrize(("p", "q"), [(1e-30, 2e-30), (1, 1), (0.3, 2), (30, 50), (1e4, 2e4)])
@pytest.mark.parametrize(("expression", "name"), [("erf(x)", "erf"), ("Max(x, 0)", "relu")])
def test_quadrature_reproduces_the_closed_forms(expression, name, p, q, kernel):
    integrated, closed = (fc.Network(1, f, kernel=kernel) for f in (expression, name))
    overlaps = CORRELATIONS * np.sqrt(p * q)
    expected = closed.kernel_map(overlaps, p, q)
    assert np.abs(integrated.kernel_map(overlaps, p, q) - expected).max() < 1e-10 * expected.max()
    assert integrated.diagonal([p, q]) == pytest.approx(closed.diagonal([p, q]), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("expression", "dual"),
    [
        ("sign(x)", lambda c, p, q: 2 / np.pi * np.arcsin(np.clip(c / np.sqrt(p * q), -1, 1))),
        (sp.sin, lambda c, p, q: np.exp(-(p + q) / 2) * np.sinh(c)),
        ("exp(x)", lambda c, p, q: np.exp((p + q) / 2 + c)),
        ("x^3", lambda c, p, q: 9 * p * q * c + 6 * c**3),
    ],
)
def test_known_duals(expression, dual):
    overlaps = CORRELATIONS[1:-1] * np.sqrt(6)
    expected = dual(overlaps, 2, 3)
    kernel = fc.Network(1, expression).kernel_map(overlaps, 2, 3)
    assert kernel == pytest.approx(expected, abs=1e-10 * expected.max())


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0.5, 0.6), (0, 6)])
def test_kinks_that_move_with_the_variance(low, high):
    def expected(rho, p, q):
        spread = np.sqrt(q * (1 - rho**2))

        def ramp(mean):
            return mean * norm.cdf(mean / spread) + spread * norm.pdf(mean / spread)

        def integrand(z):
            mean = np.sqrt(q) * rho * z
            clipped = low + ramp(mean - low) - ramp(mean - high)
            return norm.pdf(z) * np.clip(np.sqrt(p) * z, low, high) * clipped

        points = np.clip(np.outer([low, high], [p**-0.5, q**-0.5 / rho]).ravel(), -9, 9)
        return quad(integrand, -10, 10, points=points, epsabs=1e-12, epsrel=1e-12, limit=200)[0]

    cases = [(0.5, 0.01, 2.0), (-0.8, 3.0, 400.0), (0.9995, 1.0, 1.5)]
    rho, p, q = np.transpose(cases)
    kernel = fc.Network(1, f"Max({low}, Min({high}, x))").kernel_map(rho * np.sqrt(p * q), p, q)
    assert kernel == pytest.approx([expected(*case) for case in cases], abs=1e-10)


def test_a_gram_matrix_with_near_duplicates():
    rng = np.random.default_rng(0)
    inputs = (rng.normal(size=(200, 20)) + 0.5) * rng.uniform(0.1, 3, size=(200, 1))
    inputs[:5] = inputs[5:10] + np.geomspace(1e-3, 0.3, 5)[:, None] * rng.normal(size=(5, 20))
    expected = fc.Network(2, "relu").gram(inputs)
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert np.abs((fc.Network(2, "Max(x, 0)").gram(inputs) - expected) / scale).max() < 2e-10


def test_more_variances_than_fit_at_once(monkeypatch):
    monkeypatch.setattr(hermite, "_VARIANCES_AT_ONCE", 8)
    inputs = np.random.default_rng(0).normal(size=(18, 6))
    assert fc.Network(1, "erf(x)").gram(inputs) == pytest.approx(
        fc.Network(1).gram(inputs), abs=1e-12
    )


def test_too_many_slow_entries_give_a_warning_with_a_true_bound():
    overlaps = 1 - np.geomspace(1e-8, 1e-3, hermite.MAX_DIRECT + 1)
    with pytest.warns(fc.ReliabilityWarning, match="relative error of 1e-5"):
        kernel = fc.Network(1, "Max(x, 0)").kernel_map(overlaps, 1, 1)
    assert kernel == pytest.approx(fc.Network(1, "relu").kernel_map(overlaps, 1, 1), rel=1e-5)


@pytest.mark.parametrize(("expression", "variance"), [("1/x", 1), ("sin(x)", 1e7), ("exp(x)", 60)])
def test_what_quadrature_cannot_resolve_gives_a_warning(expression, variance):
    with pytest.warns(fc.ReliabilityWarning, match="too fast for quadrature"):
        fc.Network(1, expression).diagonal(variance)


def test_the_nested_rule_is_not_trusted_beyond_its_resolution():
    with pytest.warns(fc.ReliabilityWarning, match="entries of the kernel"):
        fc.Network(1, "sin(x)").kernel_map(1499, 1500, 1500)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("log(x)", "finite real number"),
        ("floor(x)", "cannot evaluate"),
        ("Abs(sin(x))", "finitely many"),
        ("3", "one variable"),
        ("x +", "one variable"),
        ("print(x)", "one variable"),
        ("x.conjugate()", "one variable"),
        (sp.Symbol("x") * sp.Symbol("y"), "one variable"),
        (sp.Symbol("x") + sp.oo, "finite real number"),
    ],
)
def test_bad_expressions_are_refused(expression, message):
    with pytest.raises(fc.InputError, match=message):
        fc.Activation(expression)


def test_a_jump_has_no_ntk():
    with pytest.raises(fc.InputError, match="jumps"):
        fc.Network(1, "x + Heaviside(x - 1)/1000", kernel="ntk")


def test_rounded_self_overlaps_are_not_slow_entries():
    norms = np.linspace(0.5, 2, 2 * hermite.MAX_DIRECT)
    kernel = fc.Network(2, "Max(x, 0)").kernel_map(norms * (1 - 3e-15), norms, norms)
    assert kernel == pytest.approx(norms / 4, rel=1e-12)
