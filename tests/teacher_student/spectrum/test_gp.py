"""Equations (9) and (10) of Winther (2000)."""

import math
import warnings

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import feyncalc_nn as fc
from feyncalc_nn.teacher_student.spectrum import gp

SPECTRUM = fc.Spectrum([0.3, 0.02, 1e-4], [1, 10, 400])


def with_two_modes(expression):
    """The sums written out for two modes."""
    (modes,) = [symbol for symbol in expression.free_symbols if symbol.name == "M"]
    return expression.subs(modes, 2).doit()


def test_nine_follows_from_six_and_seven_for_averages_integrated_directly():
    equations = fc.Spectrum.equations()
    six, nine = (with_two_modes(equations[name].rhs) for name in ("(6)", "(9)"))
    named = {symbol.name: symbol for symbol in nine.free_symbols}
    v, size, w = named["v"], named["N"], sympy.Symbol("w", real=True)
    levels, amplitudes = [sympy.Rational(1, 3), sympy.Rational(1, 7)], [2, sympy.Rational(1, 2)]
    variances = []
    for level in levels:
        measure = sympy.exp(-(1 + v * level) * w**2 / 2)
        moments = [sympy.integrate(w**k * measure, (w, -sympy.oo, sympy.oo)) for k in (2, 0)]
        variances.append(moments[0] / moments[1])
    norm = sum(level * variance for level, variance in zip(levels, variances, strict=True))
    overlap = sum((x * a) ** 2 * s for x, a, s in zip(levels, amplitudes, variances, strict=True))
    values = {size: v * (named["sigma^2"] + norm)}
    for p in range(2):
        values[sympy.IndexedBase("lambda")[p + 1]] = levels[p]
        values[sympy.IndexedBase("a")[p + 1]] = amplitudes[p]
    six = six.subs({equations["G"].lhs: norm, equations["H"].lhs: overlap}).doit()
    assert sympy.simplify((six - nine).subs(values)) == 0


def test_the_derived_equations_are_those_printed_in_the_paper():
    equations = fc.Spectrum.equations()
    nine, ten = (with_two_modes(equations[name].rhs) for name in ("(9)", "(10)"))
    named = {symbol.name: symbol for symbol in nine.free_symbols}
    size, v, noise, true_noise = (named[name] for name in ("N", "v", "sigma^2", "sigma_*^2"))
    modes = [(sympy.IndexedBase("lambda")[p], sympy.IndexedBase("a")[p]) for p in (1, 2)]
    above = true_noise + sum(x * a**2 / (1 + v * x) ** 2 for x, a in modes)
    below = noise + sum(x / (1 + v * x) ** 2 for x, _ in modes)
    assert nine == size / v * above / below
    assert ten == size / (noise + sum(x / (1 + v * x) for x, _ in modes))
    assert equations["bayes-optimal"].rhs == size / v


def test_a_fixed_teacher_obeys_the_eigenlearning_formula():
    values, counts, teacher = SPECTRUM.eigenvalues, SPECTRUM.degeneracies, np.array([0.1, 0, 0.3])
    found = gp.solve(values, counts, teacher, size=30, noise=0.2, teacher_noise=0.05)
    learnt = 30 * values / (found.kappa + 30 * values)
    expected = (0.05 + (1 - learnt) ** 2 @ teacher) / (1 - counts @ learnt**2 / 30)
    assert found.error == pytest.approx(expected, rel=1e-13)


def test_the_bayes_optimal_error_is_the_effective_ridge():
    (error,) = SPECTRUM.learning_curve(30, noise=0.2)
    unlearnt = SPECTRUM.eigenvalues / (1 + 30 / error * SPECTRUM.eigenvalues)
    assert error == pytest.approx(0.2 + SPECTRUM.degeneracies @ unlearnt, rel=1e-13)


def test_a_fixed_teacher_and_misjudged_noise_agree_with_ridge_regression():
    rng = np.random.default_rng(0)
    values = 1 / np.arange(1, 121) ** 1.5
    teacher = rng.standard_normal(120) / np.arange(1, 121)
    errors = []
    for _ in range(300):
        modes = rng.standard_normal((60, 120))
        labels = modes @ teacher + 0.3 * rng.standard_normal(60)
        gram = (modes * values) @ modes.T + 0.5 * np.eye(60)
        student = values * (modes.T @ np.linalg.solve(gram, labels))
        errors.append(0.09 + np.sum((student - teacher) ** 2))
    theory = fc.Spectrum(values).learning_curve(
        60, noise=0.5, teacher_noise=0.09, teacher=teacher**2
    )
    assert theory == pytest.approx(np.mean(errors), rel=0.03)


def test_without_noise_the_curve_is_that_of_least_squares():
    linear = fc.Spectrum([1 / 50], [50])
    assert linear.learning_curve([10, 50, 80], noise=0) == pytest.approx([0.8, 0, 0])
    fitted = linear.learning_curve([25, 100], noise=0, teacher_noise=0.1)
    assert fitted == pytest.approx([0.5 + 0.1 * 2, 0.1 * 2])
    assert linear.learning_curve(100, noise=1e-14, teacher_noise=0.1) == pytest.approx(0.2)
    with pytest.raises(fc.InputError, match="diverges at size 50"):
        linear.learning_curve(50, noise=0, teacher_noise=0.1)


def test_a_truncated_spectrum_warns_once_the_omitted_modes_matter():
    cut = fc.Spectrum([0.3, 0.02, 1e-4], [1, 10, 1], missing_trace=399e-4)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        early = cut.learning_curve(10, noise=0.01)
    assert early == pytest.approx(SPECTRUM.learning_curve(10, noise=0.01), rel=0.01)
    with pytest.warns(fc.ReliabilityWarning, match="From size 1,000 on"):
        cut.learning_curve([10, 1000], noise=0.01)


powers = st.floats(-60, 60).map(lambda power: 10.0**power)


@given(
    levels=st.lists(st.tuples(powers, st.integers(1, 10**20)), min_size=1, max_size=4),
    noise=powers,
    size=st.integers(1, 10**14),
)
def test_any_bayes_optimal_curve_falls_from_the_trace_to_the_noise(levels, noise, size):
    spectrum = fc.Spectrum(*zip(*levels, strict=True))
    first, later = spectrum.learning_curve([size, 2 * size], noise=noise)
    slack = 1 + 1e-11
    assert noise <= later * slack <= first * slack**2 <= (noise + spectrum.trace) * slack**3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sizes": [0]}, "sizes"),
        ({"sizes": [2.5]}, "sizes"),
        ({"noise": -1}, "noise"),
        ({"noise": math.nan}, "noise"),
        ({"teacher_noise": math.inf}, "teacher_noise"),
        ({"teacher": [1, 2]}, "teacher must be 3 numbers"),
        ({"teacher": [1, -2, 0]}, "teacher must not be negative"),
        ({"teacher": {1: 0.5}}, "no degrees"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(fc.InputError, match=message):
        SPECTRUM.learning_curve(**{"sizes": [10], "noise": 0.1, **arguments})
