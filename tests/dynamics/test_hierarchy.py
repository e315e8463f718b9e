"""Seeded random models against the moment hierarchy."""

import itertools
import random

import pytest
import sympy
from support.hierarchy import Hierarchy, g

import feyncalc_nn as fc

HALF = sympy.Rational(1, 2)


def random_model(size, seed):
    """A dominant diagonal keeps the linear part stable, and small steps keep it so with jumps."""
    rng, fields = random.Random(seed), sympy.symbols("x y z")[:size]

    def monomial(degree):
        return rng.choice([-1, 1, 2]) * sympy.Mul(*rng.choices(fields, k=degree))

    drift = {
        x: rng.choice([0, 1])
        - rng.choice([3, 4]) * x
        + sum(rng.choice([-1, 0, 1]) * y for y in fields if y != x)
        for x in fields
    }
    drift[fields[0]] += g * monomial(3 if size < 3 else 2)
    drift[fields[-1]] += g * monomial(rng.choice([1, 2])) + g**2 * monomial(2)
    noise = {(x, x): rng.choice([2, 3]) for x in fields}
    noise[fields[0], fields[0]] += g * monomial(2)
    noise |= dict.fromkeys(itertools.islice(itertools.combinations(fields, 2), 1), HALF)
    step = {x: rng.choice([-HALF, HALF]) / 2 for x in fields[:2]}
    jumps = [(3 + rng.choice(fields) + g * monomial(2), step)] * (seed % 2)
    model = fc.Langevin(drift, noise, [{"rate": r, "step": w} for r, w in jumps], g)
    return model, fields, lambda order: Hierarchy(drift, noise, jumps, order=order)


def coefficients(derivation, values=()):
    return [sympy.expand(term.expression.subs({g: 1, **dict(values)})) for term in derivation.terms]


def by_diagrams(derivation):
    options = {"order": len(derivation.terms) - 1, "prune": lambda diagram: None}
    return fc.derive(derivation.observable, action=derivation.action, **options)


def assert_agrees(model, fields, exact, route):
    x, y, order = fields[0], fields[-1], exact.order
    assert coefficients(route(model.moment(x * y, order))) == exact.moment(x * y)
    # At ω = i s, transforms are the hierarchy's resolvent, which is exact.
    at = {fc.omega: sympy.I * HALF / 3}
    found = coefficients(route(model.response([x, y], order)), at)
    assert found == exact.response(x, y, s=HALF / 3)
    halves = exact.correlation(x, y, s=HALF / 3), exact.correlation(y, x, s=-HALF / 3)
    found = coefficients(route(model.spectrum([x, y], order)), at)
    assert found == [one + other for one, other in zip(*halves, strict=True)]
    for derivation, known in [
        (model.correlation([y, x], order), exact.correlation(y, x, t=0.3)),
        (model.moment(y, order, start={x: 2}), exact.transient(y, {x: 2}, t=0.3)),
    ]:
        found = [term.closed_form(g=1, t=0.3) for term in route(derivation).terms]
        assert found == pytest.approx(list(map(float, known)), rel=1e-10, abs=1e-13)


@pytest.mark.parametrize(
    ("size", "seed", "order"), [(1, 0, 4), (1, 1, 3), (2, 2, 2), (2, 3, 2), (3, 4, 2), (3, 5, 1)]
)
def test_merged_cuts(size, seed, order):
    model, fields, hierarchy = random_model(size, seed)
    assert_agrees(model, fields, hierarchy(order), lambda derivation: derivation)
    polynomial = fields[0] ** 3 - 2 * fields[-1] + 5
    assert coefficients(model.moment(polynomial, order)) == hierarchy(order).moment(polynomial)


@pytest.mark.parametrize(("size", "seed", "order"), [(1, 6, 2), (1, 7, 1), (2, 8, 1), (3, 10, 1)])
def test_listed_diagrams(size, seed, order):
    model, fields, hierarchy = random_model(size, seed)
    assert_agrees(model, fields, hierarchy(order), by_diagrams)


def test_three_fields_whose_poles_are_the_roots_of_a_cubic():
    x, y, z = fields = sympy.symbols("x y z")
    drift, noise = {x: -x + y - g * x**2, y: -2 * y + z, z: -x - z}, {(z, z): 2}
    model = fc.Langevin(drift, noise, expand=g)
    assert model.correlation("x", 0).total().expression.has(sympy.RootSum)
    assert_agrees(model, fields, Hierarchy(drift, noise, order=1), lambda derivation: derivation)


@pytest.mark.parametrize("coupling", [0, 2, -1], ids=["Jordan", "surds", "oscillation"])
def test_a_transient_cumulant(coupling):
    x, y = sympy.symbols("x y")
    drift, noise = {x: -2 * x + y - g * x**3, y: coupling * x - 2 * y}, {(y, y): 2}
    model, exact = fc.Langevin(drift, noise, expand=g), Hierarchy(drift, noise, order=1)
    both, one, other = (exact.transient(p, {x: 2}, t=0.3) for p in (x * y, x, y))
    known = [both[0] - one[0] * other[0], both[1] - one[0] * other[1] - one[1] * other[0]]
    found = [term.closed_form(g=1, t=0.3) for term in model.cumulant([x, y], start={x: 2}).terms]
    assert found == pytest.approx(list(map(float, known)), rel=1e-10, abs=1e-13)


def test_symbolic_rates_give_the_values_of_each_case():
    x, y, a, b = sympy.symbols("x y a b")
    drift = {x: -a * x + y - g * x**3, y: -b * x - y}
    general = fc.Langevin(drift, {y: 2}, expand=g).moment(x**2, 2)
    for values in ({a: 1, b: 0}, {a: 3, b: 1}, {a: 1, b: 2}):
        case = Hierarchy({k: f.subs(values) for k, f in drift.items()}, {(y, y): 2}, order=2)
        assert coefficients(general, values) == case.moment(x**2)
