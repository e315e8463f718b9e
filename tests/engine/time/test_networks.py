"""Indices, classes and quenched disorder together with time."""

import itertools

import numpy as np
import pytest
import sympy
from support.hierarchy import Hierarchy, g
from sympy import Rational

import feyncalc_nn as fc

N, T, u, j, h, t = sympy.symbols("N T u j h t")
i, k = fc.indices("i k")
(n,) = fc.indices("n", kind="member")
x, y = fc.Field("x"), fc.Field("y")
xt, yt = fc.Field("xt", response_to=x), fc.Field("yt", response_to=y)
J = fc.Tensor("J", 2, random=True)
LEAK = 1 - sympy.I * fc.omega
NETWORK = xt[i] * (LEAK * x[i] - J[i, k] * x[k]) + j * x[n]
GINIBRE = fc.Blocks({J.cumulant(1): {}, J.cumulant(2): {"ijij": g / N, "iiii": g / N}}, sizes=[N])
SQUARE = fc.Observable.moment(j, j)


def terms(S, observable, order, blocks=GINIBRE, couplings=None):
    sources = [source for source in (j, h) if S.has(source)]
    action = fc.Action(S, sources=sources, couplings=couplings or {T: 0})
    return fc.derive(observable, action=action, blocks=blocks, order=order).terms


def test_the_noisy_random_network_at_finite_size():
    found = [term.expression for term in terms(NETWORK + xt[i] ** 2, SQUARE, 2)]
    known = [1, g * (1 + 1 / N) / 2, g**2 * (3 + 9 / N + 12 / N**2) / 8]
    assert [sympy.cancel(a - b) for a, b in zip(found, known, strict=True)] == [0, 0, 0]


def test_the_noisy_random_network_at_infinite_size():
    """S(ω) = 2/(1 + ω² − g), so that C(t) = exp(−t√(1 − g))/√(1 − g)."""
    root = sympy.sqrt(1 - g)
    for observable, order, exact in [
        (SQUARE, 3, 1 / root),
        (fc.Observable.spectrum(j, j), 3, 2 / (1 + fc.omega**2 - g)),
        (fc.Observable.correlation(j, j), 2, sympy.exp(-t * root) / root),
    ]:
        for term in terms(NETWORK + xt[i] ** 2, observable, order):
            known = exact.diff(g, term.order).subs(g, 0) / sympy.factorial(term.order)
            assert sympy.simplify(term.closed_form.limit() - known * g**term.order) == 0


def over_disorder(size, drift, noise, variance, quantity, order=2):
    """The term of first order in the variances: Σ Var(J_ab) × the coefficient of J_ab²."""
    units = sympy.symbols(f"x:{size}")
    total = 0
    for a, b in itertools.product(range(size), repeat=2):
        changed = drift(units)
        changed[units[a]] += g * units[b]
        series = quantity(Hierarchy(changed, noise(units), order=order), units)
        total += variance(a, b) * series[order]
    return series[0], total


@pytest.mark.parametrize("own_class", [0, 1])
def test_excitatory_and_inhibitory_populations(own_class):
    """Two excitatory units and one inhibitory one, whose mean couplings have complex poles."""
    classes, unit = [0, 0, 1], 2 * own_class
    mean = [[Rational(1, 4), -1], [Rational(1, 2), Rational(-1, 2)]]
    variance, leak = [[1, 2], [3, 5]], [1, 2]
    L = fc.Tensor("L", 1)
    entries = {
        J.cumulant(1): {"ij": mean, "ii": [mean[0][0], mean[1][1]]},
        J.cumulant(2): {"ijij": variance, "iiii": [variance[0][0], variance[1][1]]},
        L: {"i": [rate - 1 for rate in leak]},
    }
    blocks = fc.Blocks(entries, sizes=[2, 1], external_class=own_class)
    S = NETWORK + xt[i] * L[i] * x[i] + xt[i] ** 2 - h * xt[n]

    def drift(units):
        pairs = list(zip(units, classes, strict=True))
        return {a: -leak[c] * a + sum(mean[c][d] * b for b, d in pairs) for a, c in pairs}

    def known(quantity):
        def noise(units):
            return {(a, a): 2 for a in units}

        return over_disorder(
            3, drift, noise, lambda a, b: variance[classes[a]][classes[b]], quantity
        )

    found = tuple(term.expression for term in terms(S, SQUARE, 1, blocks))
    assert found == known(lambda exact, units: exact.moment(units[unit] ** 2))
    response = terms(S, fc.Observable.spectrum(j, h), 1, blocks)
    found = tuple(term.expression.subs(fc.omega, sympy.I) for term in response)
    assert found == known(lambda exact, units: exact.response(units[unit], units[unit], s=1))
    started = S - sympy.DiracDelta(t) * xt[i]
    decay = terms(started, fc.Observable.moment(j).transient(), 1, blocks)
    exact = known(lambda exact, v: exact.transient(v[unit], dict.fromkeys(v, 1), t=0.6))
    assert [term.closed_form(t=0.6) for term in decay] == pytest.approx(list(map(float, exact)))


def test_populations_as_fractions_of_one_size():
    """As N → ∞, only the variance that a unit receives in all counts."""
    f, w = sympy.symbols("f w")
    mean, spread = [w / N, -4 * w / N], [g / N, 16 * g / N]
    entries = {
        J.cumulant(1): {"ij": [mean, mean], "ii": mean},
        J.cumulant(2): {"ijij": [spread, spread], "iiii": spread},
    }
    for shares in [(f, 1 - f), (1, f)]:
        blocks = fc.Blocks(entries, sizes=[share * N for share in shares], external_class=0)
        form = terms(NETWORK + xt[i] ** 2, SQUARE, 1, blocks)[1].closed_form
        assert sympy.expand(form.limit() - g * (shares[0] + 16 * shares[1]) / 2) == 0
    with pytest.raises(fc.InputError, match="not stable at these values"):
        form(N=100, f=0.1, w=2, g=0.01)
    with pytest.raises(fc.InputError, match="share one factor"):
        form.subs({"N": N * w}).limit()


def test_coloured_noise_in_a_network():
    S = NETWORK - xt[i] * y[i] + yt[i] * (LEAK + 1) * y[i] + yt[i] ** 2
    found = tuple(term.expression.subs({N: 2, g: 2}) for term in terms(S, SQUARE, 1))
    drives = sympy.symbols("y:2")

    def drift(units):
        return {a: b - a for a, b in zip(units, drives, strict=True)} | {b: -2 * b for b in drives}

    noise = {(b, b): 2 for b in drives}
    assert found == over_disorder(
        2, drift, lambda _: noise, lambda a, b: 1, lambda exact, v: exact.moment(v[0] ** 2)
    )


def test_units_with_adaptation_are_resummed_unless_a_tensor_couples_them():
    feedback = xt[i] * y[i] + yt[i] * (LEAK * y[i] - x[i]) + xt[i] ** 2 + 2 * yt[i] ** 2
    S = xt[i] * (LEAK * x[i] + u * x[i] ** 3) + feedback + j * x[n]
    found = [term.expression for term in terms(S, SQUARE, 1, fc.Blocks(), {u: 1})]
    assert found == [Rational(5, 4), -15 * u / 4]
    with pytest.raises(fc.InputError, match="x, y drive each other at order 0"):
        terms(NETWORK + feedback, SQUARE, 1)


@pytest.fixture(scope="module")
def nonlinear():
    """⟨x²⟩ of dx_i = (−x_i − u x_i³ + J_ik x_k) dt + √2 dW_i, through third order in g and u."""
    S = NETWORK + u * xt[i] * x[i] ** 3 + xt[i] ** 2
    return sympy.expand(sum(term.expression for term in terms(S, SQUARE, 3, couplings={u: 1})))


def test_disorder_with_a_nonlinearity_against_the_hierarchy(nonlinear):
    def third_order(sign):
        return over_disorder(
            2,
            lambda units: {a: -a - sign * g * a**3 for a in units},
            lambda units: {(a, a): 2 for a in units},
            lambda a, b: Rational(1, 2),
            lambda exact, units: exact.moment(units[0] ** 2),
            order=3,
        )[1]

    # The part that is odd in u holds u J² and, from each of the four entries, the known u³.
    mixed = (third_order(1) - third_order(-1)) / 2 - 2 * -297
    assert nonlinear.coeff(g, 1).coeff(u, 1).subs(N, 2) == mixed


def test_disorder_with_a_nonlinearity_against_simulation(nonlinear):
    """The terms that hold both, from networks that share their noise, with J, −J and no J."""
    size, variance, cubic, step, networks = 4, 0.02, 0.002, 0.05, 1500
    rng = np.random.default_rng(0)
    couplings = rng.normal(0, np.sqrt(variance / size), (size, size, networks))
    signs, cubics = np.array([1, -1, 0])[:, None, None], np.array([cubic, 0])[:, None, None, None]

    def drift(v):
        return signs * np.einsum("abn,csbn->csan", couplings, v) - v * (1 + cubics * v * v)

    v, total = np.zeros((2, 3, size, networks)), 0
    for done in range(800):
        kicked, slope = v + rng.normal(0, np.sqrt(2 * step), v.shape[2:]), drift(v)
        v = kicked + step / 2 * (slope + drift(kicked + step * slope))
        total += (done >= 200) * (v * v).mean(axis=2) / 600
    mixed = np.einsum("c,s,csn->n", [1, -1], [0.5, 0.5, -1], total)
    theory = nonlinear - nonlinear.subs(g, 0) - nonlinear.subs(u, 0) + 1
    error = mixed.std() / np.sqrt(networks)
    assert error < 0.04 * abs(mixed.mean())
    assert abs(mixed.mean() - theory.subs({N: size, g: variance, u: cubic})) < 3 * error
