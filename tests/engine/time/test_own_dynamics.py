"""Own actions with time integrals, and the inverse Laplace transform."""

import pytest
import sympy
from sympy import I, exp

import feyncalc_nn as fc
from feyncalc_nn.engine.time.transforms import inverse_laplace

g, m, T, j, h, s, t, a, b = sympy.symbols("g m T j h s t a b")
FIELD = fc.Field("x", 0)
x, xt = FIELD[()], fc.Field("xt", 0, response_to=FIELD)[()]
DERIVATIVE = -I * fc.omega
RELAXING = xt * (DERIVATIVE + m) * x + T * xt**2 + j * x
VARIANCE = fc.Observable.cumulant(j, j)


def series(S, observable, order, couplings=None):
    action = fc.Action(S, sources=[z for z in (j, h) if S.has(z)], couplings=couplings)
    return [term.expression for term in fc.derive(observable, action=action, order=order).terms]


def test_noise_is_of_order_one_unless_the_couplings_say_otherwise():
    S, loop = RELAXING + g * xt * x**3, -3 * g * T**2 / m**3
    assert series(S, VARIANCE, 3) == [0, T / m, 0, loop]
    for couplings in ({T: 0}, {g: 1}, {g: 1, T: 0}):
        assert series(S, VARIANCE, 1, couplings) == [T / m, loop]


def test_inertia_as_a_second_derivative_keeps_the_boltzmann_weight():
    S = xt * ((a * DERIVATIVE**2 + b * DERIVATIVE + m) * x + g * x**3) + b * T * xt**2 + j * x
    assert series(S, VARIANCE, 1, {g: 1}) == [T / m, -3 * g * T**2 / m**3]


@pytest.mark.parametrize(("inertia", "conditions"), [(0, "m/b > 0"), (1, "b > 0, m > 0")])
def test_the_conditions_for_stability_are_noted(inertia, conditions):
    S = xt * (inertia * DERIVATIVE**2 + b * DERIVATIVE + m) * x + T * xt**2 + j * x
    derivation = fc.derive(VARIANCE, action=fc.Action(S, sources=[j], couplings={T: 0}), order=0)
    assert derivation.notes == (f"The terms hold where the linear part is stable: {conditions}.",)


@pytest.mark.parametrize("factor", [a, I, -1])
def test_the_scale_of_the_response_field_does_not_matter(factor):
    S = (RELAXING + g * xt * x**3).subs(xt, factor * xt)
    assert series(S, VARIANCE, 1, {g: 1}) == [T / m, -3 * g * T**2 / m**3]


def test_a_constant_input_and_a_static_field():
    """The source h is on at all times, and the field φ is a frozen Gaussian input of variance a."""
    phi = fc.Field("phi", 0)[()]
    S = RELAXING - h * xt - g * xt * phi - phi**2 / (2 * a)
    assert series(S, fc.Observable.moment(j, j, h, h), 0, {g: 1}) == [2 / m**2]
    found = series(S, fc.Observable.correlation(j, j), 2, {g: 1})
    assert found == [T * exp(-m * t) / m, 0, a * g**2 / m**2]


def test_a_gaussian_start():
    S = RELAXING + sympy.DiracDelta(t) * (b * xt**2 / 2 - a * xt)
    (found,) = series(S, fc.Observable.moment(j, j).transient(), 0, {T: 0})
    assert sympy.expand(found - T / m - (a**2 + b - T / m) * exp(-2 * m * t)) == 0


@pytest.mark.parametrize(
    ("S", "observable", "cause"),
    [
        (RELAXING.subs(m, -1), VARIANCE, "unstable: a mode grows at the rate 1"),
        (xt * (DERIVATIVE**2 + 1) * x + T * xt**2 + j * x, VARIANCE, "marginal"),
        (RELAXING - sympy.DiracDelta(t) * xt, VARIANCE, "transient"),
        (RELAXING - sympy.DiracDelta(t - 1) * xt, VARIANCE.transient(), "DiracDelta may appear"),
        (RELAXING - t * xt, VARIANCE.transient(), "t is the time"),
        (RELAXING + exp(x) * xt, VARIANCE, "not a polynomial"),
        (RELAXING + x + x * xt**2, VARIANCE, "the term in x alone"),
        (-(x**2) + j * x, fc.Observable.spectrum(j, j), "needs equations of motion"),
    ],
)
def test_refusals(S, observable, cause):
    with pytest.raises(fc.InputError, match=cause):
        series(S, observable, 1, {T: 0})


def test_observables_at_different_times_do_not_add():
    with pytest.raises(fc.InputError, match="cannot add"):
        VARIANCE + VARIANCE.transient()


def test_the_opposite_sign_of_omega_is_pointed_out():
    with pytest.warns(fc.ReliabilityWarning, match="holds only where -m > 0"):
        series(RELAXING.subs(fc.omega, -fc.omega), VARIANCE, 0, {T: 0})


@pytest.mark.parametrize(
    "transform",
    [
        (s + b) / (s * (s + a) ** 3),
        s**2 / ((s**2 + 2 * s + 5) ** 2 * (2 * s + 1)),
        1 / (s**2 + 3 * s + 1) ** 2,
        1 / ((s + a) ** 2 + b**2) / (s + b),
        (s + 1) / ((s**3 + 2 * s**2 + 3 * s + a) ** 2 * (s + 2)),
    ],
)
def test_the_inverse_laplace_transform_against_talbots_contour(transform):
    import mpmath

    values = {a: sympy.Rational(3, 2), b: 2}
    known = mpmath.invertlaplace(sympy.lambdify(s, transform.subs(values), "mpmath"), 0.8)
    found = inverse_laplace(transform, s, t).xreplace(values | {t: sympy.Rational(4, 5)})
    assert complex(found.evalf(20)) == pytest.approx(complex(known), rel=1e-10)


def test_two_variables_are_inverted_in_turn():
    later = sympy.Symbol("later")
    once = inverse_laplace(1 / (s * b * (s + m) * (b + m) ** 2), s, t)
    known = (1 - exp(-m * t)) * (1 - (1 + m * later) * exp(-m * later)) / m**3
    assert sympy.expand(inverse_laplace(once, b, later) - known) == 0


@pytest.mark.parametrize(("transform", "cause"), [(s / (s + 1), "δ"), (exp(-s) / s, "rational")])
def test_what_is_no_sum_of_exponentials_is_refused(transform, cause):
    with pytest.raises(fc.InputError, match=cause):
        inverse_laplace(transform, s, t)
