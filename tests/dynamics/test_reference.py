"""Known series, exactly: once by merged cuts, and once as the sum of the listed diagrams."""

import pytest
import sympy
from sympy import I, Rational, exp

import feyncalc_nn as fc

g, m, T, s, t = sympy.symbols("g m T s t")
omega = fc.omega


def model(drift, noise=None, jumps=None):
    return fc.Langevin(drift, noise, jumps, expand="g")


def cubic():
    return model({"x": "-x - g*x**3"}, {"x": 2})


def rotating():
    return model({"x": "-x - y - g*x**3", "y": "x - y"}, {"x": 2, "y": 4})


def reaction():
    rates = {"1": 1, "n": -1, "g*n*(n - 1)": -2}
    return model({}, jumps=[{"rate": rate, "step": {"n": step}} for rate, step in rates.items()])


def coefficients(derivation):
    return [sympy.cancel(term.expression / g**term.order) for term in derivation.terms]


@pytest.fixture(params=["merged cuts", "diagrams"])
def terms(request):
    """A pruning rule makes the engine integrate each diagram, here through at most ``listed``."""

    def by_route(derivation, listed=None):
        if request.param == "merged cuts":
            return coefficients(derivation)
        order = listed or len(derivation.terms) - 1
        options = {"action": derivation.action, "order": order, "prune": lambda diagram: None}
        return coefficients(fc.derive(derivation.observable, **options))

    return by_route


def assert_same(found, expected):
    assert len(found) > 1
    for value, known in zip(found, expected, strict=False):
        assert sympy.simplify(value - sympy.sympify(known)) == 0


@pytest.mark.parametrize(
    ("build", "moment", "expected", "listed"),
    [
        (cubic, "x**2", "1 -3 24 -297 4896", 4),
        (lambda: model({"x": "-x - g*x**2"}, {"x": 2}), "x", "0 -1 0 -5 0 -60", 5),
        (lambda: model({"x": "1 - x"}, {"x": "g*x**2"}), "x**3", "1 3/2 7/4 15/8 31/16", 3),
        (rotating, "x**2", "5/4 -15/4 37167/1280 -8973909/25600", 2),
        (
            lambda: model({"x": "-x + y - g*x**3", "y": "-y"}, {"y": 2}),
            "x**2",
            "1/2 -9/8 1695/256 -253323/4096",
            2,
        ),
        (
            lambda: model({"v": "-v"}, jumps=[{"rate": "1 + v + g*v**2", "step": {"v": 0.5}}]),
            "v",
            "1 3/2 31/6 199/8",
            3,
        ),
        (reaction, "n", "1 -2 10 -66 514", 2),
    ],
    ids=["cubic", "quadratic", "multiplicative", "complex poles", "Jordan", "Hawkes", "reaction"],
)
def test_stationary_moments(terms, build, moment, expected, listed):
    values = list(map(Rational, expected.split()))
    found = terms(build().moment(moment, len(values) - 1), listed)
    assert found in (values, values[: listed + 1])


def test_the_fourth_cumulant(terms):
    assert terms(cubic().cumulant("x,x,x,x", 3)) == [0, -6, 126, -2682]


def test_the_inverse_response(terms):
    response = [term.subs(omega, I * s) for term in terms(cubic().response("x,x", 3))]
    inverse = [1 + s, 3, -9 * (s + 5) / (s + 3), 18 * (4 * s**2 + 33 * s + 90) / (s + 3) ** 2]
    product = [sum(response[k] * inverse[n - k] for k in range(n + 1)) for n in range(4)]
    assert_same(product, [1, 0, 0, 0])


def test_the_spectrum(terms):
    z = 1 + omega**2
    second = 18 * (59 + 26 * omega**2 - omega**4) / (z**3 * (9 + omega**2))
    assert_same(terms(cubic().spectrum("x", 2)), [2 / z, -12 / z**2, second])


def test_the_transient(terms):
    found = terms(cubic().moment("x", 1, start={"x": 1}))
    assert_same(found, [exp(-t), (1 - 3 * t) * exp(-t) - exp(-3 * t)])


def laplace(function, at):
    """Term by term, since each is c tᵏ exp(at)."""
    total = 0
    for term in sympy.Add.make_args(sympy.expand(function.rewrite(exp))):
        factor, rest = term.as_independent(t)
        power = sympy.degree(rest.replace(exp, lambda _: 1), t)
        rate = sympy.simplify((rest / t**power).diff(t).subs(t, 0))
        total += factor * sympy.factorial(power) / (at - rate) ** (power + 1)
    return sympy.simplify(total)


@pytest.mark.parametrize(("fields", "expected"), [("x,y", "-9/20 39/80"), ("y,x", "3/20 -123/80")])
def test_cross_correlations(terms, fields, expected):
    found = terms(rotating().correlation(fields, 1))
    assert_same([laplace(term, 1) for term in found], expected.split())


def test_fluctuation_and_dissipation_through_three_loops(terms):
    """T R(t) = −C′(t), and ω S(ω) = 2T Im χ(ω), for any potential."""
    well = model({"x": "-m*x - g*x**3"}, {"x": "2*T"})
    correlation = terms(well.correlation("x", 3))
    response = terms(well.response("x", 3, in_time=True))
    assert [
        sympy.expand(T * r + c.diff(t)) for r, c in zip(response, correlation, strict=True)
    ] == [0] * 4
    assert [c.subs(t, 0) for c in correlation] == [
        n * T ** (k + 1) / m ** (2 * k + 1) for k, n in enumerate([1, -3, 24, -297])
    ]
    for spectrum, chi in zip(
        terms(well.spectrum("x", 3)), terms(well.response("x", 3)), strict=True
    ):
        assert sympy.cancel(I * omega * spectrum - T * (chi - chi.subs(omega, -omega))) == 0


def test_order_twenty_is_the_boltzmann_series():
    def integral(power):
        moments = (sympy.factorial2(4 * n + power - 1) / sympy.factorial(n) for n in range(21))
        return sympy.Poly([x * Rational(-1, 4) ** n for n, x in enumerate(moments)][::-1], g)

    series = sympy.Poly(cubic().moment("x**2", 20).total().expression, g)
    assert (series * integral(0) - integral(2)).all_coeffs()[-21:] == [0] * 21


def test_the_shares_of_the_diagrams_add_up():
    derivation = model({"x": "-m*x - g*x**3"}, {"x": "2*T"}).moment("x**2", 3)
    assert [len(term.diagrams) for term in derivation.terms] == [1, 1, 5, 22]
    term = derivation.terms[2]
    assert sum(term.share(diagram).expression for diagram in term.diagrams) == term.expression
    assert term.expression == 24 * g**2 * T**3 / m**5


def test_an_oscillator_has_one_formula_on_both_sides_of_critical_damping():
    spring = fc.Langevin({"x": "v", "v": "-k*x - 2*v"}, {"v": 4})
    general = spring.correlation("x", 0).total()
    for k in (0.75, 5):
        special = spring.subs({"k": k}).correlation("x", 0).total()
        assert general(k=k, t=0.7) == pytest.approx(special(t=0.7), rel=1e-12)
    assert_same(
        [spring.subs({"k": k}).correlation("x", 0).total().expression for k in (1, 5)],
        [(1 + t) * exp(-t), (2 * sympy.cos(2 * t) + sympy.sin(2 * t)) * exp(-t) / 10],
    )


def test_a_transient_cumulant_and_a_symbolic_start(terms):
    """Births and deaths at the rates 1 + g and n: survivors are binomial, newcomers Poisson."""
    jumps = [{"rate": "1 + g", "step": {"n": 1}}, {"rate": "n", "step": {"n": -1}}]
    p, n0 = exp(-t), sympy.Symbol("n0")
    found = terms(model({}, jumps=jumps).cumulant("n,n,n", 1, start={"n": "n0"}))
    assert_same(found, [n0 * p * (1 - p) * (1 - 2 * p) + 1 - p, 1 - p])


def test_the_action_of_a_jump_model_serves_any_order():
    action = reaction().action
    source = next(symbol for symbol in action.sources if symbol.name == "j_n")
    derivation = fc.derive(fc.Observable.moment(source), action=action, order=4)
    assert coefficients(derivation) == [1, -2, 10, -66, 514]
    assert r"e^{2 \tilde{n}}" in action.latex()
