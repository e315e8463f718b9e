"""Spectra against reference values, dense diagonalisation and exact series."""

import itertools
import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
import sympy
from scipy.special import ive

import feyncalc_nn as fc
from feyncalc_nn.teacher_student.spectrum import gp

z = sympy.Symbol("z")
FIGURE_1 = fc.Network(1, "erf", sigma_v2=5)
DEEP = [
    fc.Network(3, "relu", sigma_w2=2, sigma_b2=0.1),
    fc.Network(2, "relu", kernel="ntk"),
    fc.Network(4, "erf", sigma_w2=1.5, residual=0.5),
    fc.Network(2, "tanh"),
]


@cache
def figure_1(kind):
    if kind in ("binomial", "asymptotic"):
        return fc.Spectrum.large_dim(FIGURE_1, 10, kind)
    return fc.Spectrum.exact(FIGURE_1, 10, kind)


def largest(spectrum, degree):
    return spectrum.eigenvalues[spectrum.degrees == degree].max()


@pytest.mark.parametrize(
    ("kind", "first", "third", "errors"),
    [
        ("binomial", 0.0578745, 4.78302e-4, [0.133035, 0.055737, 0.020526, 0.012582]),
        ("asymptotic", 0.0578745, 4.78302e-4, [0.261383, 0.152588, 0.096794, 0.061244]),
        ("hypercube", 0.0606481, 7.36353e-4, [0.215549, 0.099402, 0.029887, 0.013132]),
        ("sphere", 0.0602141, 3.80633e-4, [0.227275, 0.128273, 0.076492, 0.049461]),
        ("gaussian", 0.0590020, 3.60393e-4, [0.217041, 0.122335, 0.073444, 0.048050]),
    ],
)
def test_reference_values_of_figure_1(kind, first, third, errors):
    spectrum = figure_1(kind)
    assert [largest(spectrum, 1), largest(spectrum, 3)] == pytest.approx([first, third], rel=2e-6)
    found = spectrum.learning_curve([20, 100, 500, 2000], noise=0.01)
    assert found == pytest.approx(errors, abs=6e-7)


def test_reference_values_with_misjudged_noise():
    sphere, noises = figure_1("sphere"), {"noise": 0.1, "teacher_noise": 0.01}
    assert sphere.learning_curve(100, **noises) == pytest.approx(0.131797, abs=6e-7)
    linear = sphere.learning_curve(100, teacher={1: 0.7**2}, **noises)
    assert linear == pytest.approx(0.012349, abs=6e-7)
    values, counts = sphere.eigenvalues, sphere.degeneracies
    kappa = gp.solve(values, counts, values * counts, size=100, **noises).kappa
    assert 100 / kappa == pytest.approx(424.2507, abs=6e-5)


def test_a_degree_that_the_kernel_lacks_is_never_learnt():
    error = figure_1("hypercube").learning_curve(10**12, noise=0.01, teacher={1: 0.2, 2: 0.5})
    assert error == pytest.approx(0.51, rel=1e-8)


def test_plateaus_of_figure_1_in_numbers_and_in_closed_form():
    spectrum = figure_1("asymptotic")
    assert spectrum.trace == pytest.approx(0.726445, abs=6e-7)
    for degree, expected in {1: 0.157699, 3: 0.077982, 5: 0.048336}.items():
        assert spectrum.plateau(degree, noise=0.01) == pytest.approx(expected, abs=6e-7)
        formula = fc.Spectrum.plateau_formula(FIGURE_1, degree)
        assert not formula.atoms(sympy.Float)
        assert float(formula) + 0.01 == pytest.approx(expected, abs=6e-7)


@pytest.mark.parametrize(
    "build",
    [
        lambda: fc.Spectrum.exact(FIGURE_1, 1000, max_degree=3),
        lambda: fc.Spectrum.large_dim(FIGURE_1, 1000, max_degree=3),
        lambda: fc.Spectrum.exact(FIGURE_1, 10**6, "gaussian"),
        lambda: fc.Spectrum([0.1, 0.067982], degrees=[1, 3], missing_trace=0.067982),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_plateau_beyond_the_known_degrees_warns(build):
    spectrum = build()
    assert spectrum.plateau(3) == pytest.approx(0.067982, rel=0.005)
    with pytest.warns(fc.ReliabilityWarning, match="omits modes of degree 5"):
        spectrum.plateau(5)


def test_a_teacher_in_an_omitted_degree_warns_although_little_trace_is_missing():
    spectrum = fc.Spectrum.exact(sympy.exp(z), 5, "hypercube", max_degree=4)
    assert spectrum.missing_trace < 0.001
    with pytest.warns(fc.ReliabilityWarning, match="From size 100,000 on"):
        spectrum.learning_curve([1, 10**5], noise=1, teacher={5: 1})


def test_a_plateau_keeps_the_symbols_of_its_kernel():
    rho = sympy.Symbol("rho", positive=True)
    found = fc.Spectrum.plateau_formula(2 / sympy.pi * sympy.asin(rho * z), 3)
    assert sympy.expand(found - 2 / sympy.pi * (sympy.asin(rho) - rho - rho**3 / 6)) == 0


@pytest.mark.parametrize("network", [*DEEP[:3], fc.Network(2, "erf", kernel="ntk")], ids=str)
def test_symbolic_and_numeric_taylor_expansions_agree_for_deep_networks(network):
    network = network.replace(depth=2)
    numeric = fc.Spectrum.large_dim(network, 50).plateau(2)
    assert float(fc.Spectrum.plateau_formula(network, 2)) == pytest.approx(numeric, rel=1e-10)


@pytest.mark.parametrize("inputs", ["sphere", "hypercube", "gaussian"])
def test_degree_s_is_learnt_at_d_to_the_s_examples(inputs):
    dim, plateaus = 1000, [0.736445, 0.157699, 0.077982]
    spectrum = fc.Spectrum.exact(FIGURE_1, dim, inputs)
    # Degree 3 has 1.7e8 modes and degree 5 has 8e12.
    errors = spectrum.learning_curve([1, 10**6, 10**11], noise=0.01)
    assert errors == pytest.approx(plateaus, rel=0.005)
    halfway = spectrum.learning_curve([dim // 2, dim**3 // 6], noise=0.01)
    assert np.all((np.array(plateaus[1:]) * 1.3 < halfway) & (halfway < 0.9 * errors[:2]))


def test_the_large_d_spectrum_has_the_arcsine_series():
    spectrum = fc.Spectrum.large_dim(FIGURE_1, 1000)
    for j in range(20):
        taylor = 2 / math.pi * math.comb(2 * j, j) * (10 / 11) ** (2 * j + 1) / 4**j / (2 * j + 1)
        expected = math.factorial(2 * j + 1) * taylor / 1000 ** (2 * j + 1)
        assert spectrum.eigenvalues[j] == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("network", [FIGURE_1, *DEEP], ids=str)
def test_the_hypercube_spectrum_is_that_of_the_full_gram_matrix(network):
    corners = np.array(list(itertools.product([-1.0, 1.0], repeat=7)))
    dense = np.linalg.eigvalsh(network.gram(corners) / 128)[::-1]
    spectrum = fc.Spectrum.exact(network, 7, "hypercube")
    listed = np.sort(np.repeat(spectrum.eigenvalues, spectrum.degeneracies.astype(int)))[::-1]
    assert np.pad(listed, (0, 128 - len(listed))) == pytest.approx(dense, abs=1e-13)


@pytest.mark.parametrize("network", DEEP[::2], ids=str)
def test_the_spectrum_on_a_circle_is_the_fourier_series(network):
    angles = np.arange(2**14) * 2 * np.pi / 2**14
    fourier = np.fft.rfft(network.kernel_map(np.cos(angles), 1, 1)).real / 2**14
    spectrum = fc.Spectrum.exact(network, 2, max_degree=8)
    assert spectrum.eigenvalues == pytest.approx(fourier[spectrum.degrees], abs=1e-12)
    assert spectrum.degeneracies.tolist() == [2 - (s == 0) for s in spectrum.degrees]
    assert len(spectrum.degrees) >= 4


@pytest.mark.parametrize("dim", [3, 40])
def test_the_exponential_kernel_on_the_sphere_has_bessel_eigenvalues(dim):
    spectrum = fc.Spectrum.exact(sympy.exp(3 * z), dim, max_degree=12)
    order = dim / 2 - 1
    bessel = math.gamma(dim / 2) * (2 / 3) ** order * ive(np.arange(13) + order, 3) * math.exp(3)
    assert spectrum.eigenvalues == pytest.approx(bessel, rel=1e-12, abs=0)


def test_the_hypercube_is_right_at_d_1000_where_the_sums_cancel():
    # exp(z) is a product over components, each of which contributes cosh or sinh of 1/d.
    spectrum = fc.Spectrum.exact(sympy.exp(z), 1000, "hypercube", max_degree=30)
    expected = math.cosh(1e-3) ** 1000 * math.tanh(1e-3) ** np.arange(31)
    assert spectrum.eigenvalues == pytest.approx(expected, rel=1e-12, abs=0)


def test_the_sphere_is_right_at_d_1000_where_the_sums_cancel():
    def moment(degree, extra):
        """E[z^(s + 2j) P_s], from Rodrigues' formula."""
        rising = math.prod(1000 + 2 * i for i in range(degree + extra))
        falling = Fraction(math.factorial(degree + 2 * extra), 2**extra * math.factorial(extra))
        return falling / rising

    def taylor(degree):
        j = degree // 2
        return Fraction(math.comb(2 * j, j), 4**j * degree) * Fraction(10, 11) ** degree

    spectrum = fc.Spectrum.exact(FIGURE_1, 1000, max_degree=25)
    series = [sum(taylor(s + 2 * j) * moment(s, j) for j in range(40)) for s in range(1, 26, 2)]
    expected = 2 / math.pi * np.array(series, dtype=float)
    assert spectrum.eigenvalues == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("dim", [1, 2, 1000])
def test_a_relu_kernel_has_its_sphere_spectrum_for_gaussian_inputs(dim):
    # Without biases the kernel is |x||x′| c(z), so each degree has one radial function.
    network = fc.Network(2, "relu")
    gaussian, sphere = (fc.Spectrum.exact(network, dim, law) for law in ("gaussian", "sphere"))
    shown = min(6, dim + 1)
    assert gaussian.degrees[:shown].tolist() == list(range(shown))
    assert gaussian.eigenvalues[:shown] == pytest.approx(
        sphere.eigenvalues[:shown], rel=1e-6, abs=0
    )


def test_gaussian_inputs_in_two_dimensions_match_a_dense_quadrature():
    network = fc.Network(2, "erf", sigma_v2=0.5, sigma_b2=0.2)
    nodes = 0.33 * np.arange(-19, 20)
    weights = 0.33 * np.exp(-(nodes**2) / 2)
    root = np.sqrt(np.outer(weights, weights).ravel()) / math.sqrt(2 * math.pi)
    gram = network.gram(np.array(list(itertools.product(nodes, repeat=2))))
    dense = np.linalg.eigvalsh(gram * np.outer(root, root))[::-1]
    spectrum = fc.Spectrum.exact(network, 2, "gaussian", max_degree=8)
    listed = np.sort(np.repeat(spectrum.eigenvalues, spectrum.degeneracies.astype(int)))[::-1]
    assert listed[:15] == pytest.approx(dense[:15], rel=1e-5)


@pytest.mark.parametrize(
    "kernel",
    [sympy.exp(z - 1), (1 + z / 2) ** 3, 1 / sympy.sqrt(2 - z), sympy.cosh(z), 2**z],
    ids=str,
)
def test_an_expression_is_expanded_as_sympy_expands_it(kernel):
    spectrum = fc.Spectrum.large_dim(kernel, 20, max_degree=5)
    derivatives = [float(kernel.diff(z, s).subs(z, 0)) / 20**s for s in range(6)]
    assert spectrum.eigenvalues == pytest.approx([x for x in derivatives if x], rel=1e-13, abs=0)


@pytest.mark.parametrize("size", [50, 200])
@pytest.mark.parametrize("ridge", [0, 0.1])
def test_a_measured_spectrum_predicts_the_held_out_error_on_its_data(mnist, size, ridge):
    pool = fc.load_data(mnist, classes=(4, 9)).subsample(200)
    labels = np.where(np.isin(np.arange(400), pool.members[0]), -1.0, 1.0)
    network = fc.Network(2, "relu", sigma_v2=10, sigma_w2=2)
    gram, rng, errors = network.gram(pool.inputs), np.random.default_rng(0), []
    for _ in range(200):
        train, test = np.split(rng.permutation(400), [size])
        fit = np.linalg.solve(gram[np.ix_(train, train)] + ridge * np.eye(size), labels[train])
        errors.append(np.mean((gram[np.ix_(test, train)] @ fit - labels[test]) ** 2))
    spectrum = fc.Spectrum.measure(network, pool)
    theory = spectrum.learning_curve(
        size, noise=ridge, teacher_noise=0, teacher=spectrum.label_power
    )
    assert theory == pytest.approx(np.mean(errors), rel=0.05)


def test_a_measured_spectrum_approaches_the_exact_one():
    inputs = np.random.default_rng(0).standard_normal((800, 10))
    measured = fc.Spectrum.measure(FIGURE_1, inputs)
    exact = figure_1("gaussian").learning_curve([20, 100], noise=0.01)
    assert measured.learning_curve([20, 100], noise=0.01) == pytest.approx(exact, rel=0.02)
    with pytest.warns(fc.ReliabilityWarning, match="Above size 400"):
        measured.learning_curve(500, noise=0.01)
    with pytest.raises(fc.InputError, match="below 800"):
        measured.learning_curve(800, noise=0.01)


def test_a_measured_linear_kernel_without_a_ridge_is_least_squares():
    inputs = np.random.default_rng(0).standard_normal((300, 10))
    spectrum = fc.Spectrum.measure(fc.Network(), inputs)
    assert spectrum.learning_curve(40, noise=0, teacher_noise=1) == pytest.approx(1 / (1 - 10 / 40))


def test_a_pool_counts_its_classes_by_their_fractions():
    inputs = np.random.default_rng(0).standard_normal((12, 3))
    pool = fc.Pool(inputs, [0] * 6 + [1] * 6, targets=(2, -1), fractions=(2 / 3, 1 / 3))
    weighted = fc.Spectrum.measure(FIGURE_1, pool)
    repeated = fc.Spectrum.measure(FIGURE_1, np.vstack([inputs[:6], inputs]), [2] * 12 + [-1] * 6)
    assert weighted.eigenvalues == pytest.approx(repeated.eigenvalues[:12], abs=1e-14)
    assert weighted.label_power == pytest.approx(repeated.label_power[:12], abs=1e-10)


def test_classes_that_are_used_up_at_unlike_rates_warn():
    inputs = np.random.default_rng(0).standard_normal((100, 3))
    pool = fc.Pool(inputs, [0] * 90 + [1] * 10)
    uneven = fc.Spectrum.measure(FIGURE_1, pool)
    with pytest.warns(fc.ReliabilityWarning, match="unlike rates"):
        uneven.learning_curve(8, noise=0.1)
    with pytest.raises(fc.InputError, match="below 20,"):
        uneven.learning_curve(20, noise=0.1)
    # A class that is never drawn is not among the points left over.
    first = fc.Spectrum.measure(FIGURE_1, pool.replace(fractions=(1, 0)))
    alone = fc.Spectrum.measure(FIGURE_1, inputs[:90])
    assert first.learning_curve(40, noise=0.1) == pytest.approx(alone.learning_curve(40, noise=0.1))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fc.Spectrum([1, -1]), "eigenvalues must not be negative"),
        (lambda: fc.Spectrum([1, math.nan]), r"eigenvalues\[1\] must be finite"),
        (lambda: fc.Spectrum([1, 2], [1]), "degeneracies must be 2 numbers"),
        (lambda: fc.Spectrum([1e200], [1e200]), "trace"),
        (lambda: fc.Spectrum([1], degrees=[0.5]), "degrees must be an integer"),
        (lambda: fc.Spectrum.exact("erf", 10), "kernel must be a Network"),
        (lambda: fc.Spectrum.exact(FIGURE_1, 0), "dim"),
        (lambda: fc.Spectrum.exact(FIGURE_1, 10**9), "dim must be at most"),
        (lambda: fc.Spectrum.exact(FIGURE_1, 10, "ball"), "inputs"),
        (lambda: fc.Spectrum.exact(FIGURE_1, 10, max_degree=10**6), "max_degree"),
        (lambda: fc.Spectrum.exact(FIGURE_1, 10**6, max_degree=300), "max_degree"),
        (lambda: fc.Spectrum.exact(fc.Network(501), 10), "depth"),
        (lambda: fc.Spectrum.exact(fc.Network(60, sigma_w2=1e-3), 5, "hypercube"), "gains"),
        (lambda: fc.Spectrum.exact(z, 10, "gaussian"), "must be a Network"),
        (lambda: fc.Spectrum.exact(sympy.sin(z), 5, "hypercube"), "not positive definite"),
        (lambda: fc.Spectrum.exact(sympy.sqrt(z), 5, "hypercube"), "real and finite"),
        (lambda: fc.Spectrum.exact(1 / (1 - z), 5, "hypercube"), "real and finite"),
        (lambda: fc.Spectrum.exact(z * sympy.Symbol("T"), 5), "needs a value for T"),
        (lambda: fc.Spectrum.large_dim(sympy.sin(z), 5), "degree 3 is negative"),
        (lambda: fc.Spectrum.large_dim(abs(z), 5), "cannot be expanded"),
        (lambda: fc.Spectrum.large_dim(z * sympy.Symbol("T"), 5), "needs a value for T"),
        (lambda: fc.Spectrum.plateau_formula(fc.Network(1, "tanh"), 1), "closed form"),
        (lambda: fc.Spectrum.plateau_formula(sympy.sqrt(z), 1), "derivatives"),
        (lambda: fc.Spectrum.measure(FIGURE_1, np.ones(5)), "one row for each point"),
        (lambda: fc.Spectrum.measure(FIGURE_1, np.ones((5, 2)), [1]), "y must have"),
        (lambda: fc.Spectrum.measure(FIGURE_1, np.ones((12_001, 1))), "subsample"),
        (lambda: figure_1("gaussian").learning_curve(9, noise=1, teacher={1: 1}), "an array"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(fc.InputError, match=message):
        build()


def test_a_pool_of_real_values_gives_the_spectrum_of_its_arrays():
    inputs = np.random.default_rng(0).standard_normal((12, 3))
    values = np.tanh(inputs[:, 0])
    pooled = fc.Spectrum.measure(FIGURE_1, fc.Pool(inputs, values, targets="values"))
    plain = fc.Spectrum.measure(FIGURE_1, inputs, values)
    assert pooled.label_power == pytest.approx(plain.label_power, abs=1e-12)


def test_one_hot_targets_have_no_label_power():
    inputs = np.random.default_rng(0).standard_normal((12, 3))
    with pytest.raises(fc.InputError, match="one-hot"):
        fc.Spectrum.measure(FIGURE_1, fc.Pool(inputs, [0, 1, 2] * 4, targets="one-hot"))


def test_a_long_spectrum_prints_as_a_summary():
    title, _, largest, *_, rest = lines = str(fc.Spectrum(np.arange(1.0, 501))).splitlines()
    assert "500 levels" in title
    assert largest.split() == ["500", "1"]
    assert (len(lines), rest) == (9, "  and 494 smaller levels")
