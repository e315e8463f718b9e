"""The Schwinger–Dyson recursion against listed diagrams, and what it declines."""

import random

import pytest
import sympy
from support.matrix_references import N, radial_integral
from support.random_actions import KINDS, random_case

import feyncalc_nn as fc
from feyncalc_nn.engine.recursions.schwinger_dyson.networks import Clusters
from feyncalc_nn.engine.recursions.schwinger_dyson.route import SchwingerDyson
from feyncalc_nn.engine.series.diagram_sum import DiagramSum
from feyncalc_nn.engine.series.model import Model
from feyncalc_nn.engine.series.routes import Listing

g, j = sympy.symbols("g j")
i, k = fc.indices("i k")
phi = fc.Field("phi")
VECTOR_MODEL = -(phi[i] ** 2) / 2 - g * phi[i] ** 2 * phi[k] ** 2 / 4 + j * phi[i] ** 2


def series_of(action, observable, blocks, order):
    return DiagramSum(Model(action, {}, blocks), observable, order, "all")


def route_of(series):
    return SchwingerDyson.serving(series.rules, series.observable, series.reducer)


def recursion(series):
    sums, written = route_of(series).prepare(series.order), {}
    for symbol, definition in series.reducer.definitions.items():
        written[symbol] = definition.xreplace(written)
    ring, *_ = sympy.ring([g, N], sympy.QQ)
    terms = sums.evaluate(lambda value: ring(sympy.sympify(value).xreplace(written)))
    return [ring(term).as_expr() for term in terms]


def listed(series):
    sums = Listing(series, series.reducer).prepare(series.order)
    return [form.expression for form in series.closed_forms(sums)]


def simple(weight, order=2, **options):
    action = fc.Action(weight, sources=[j], **options)
    return series_of(action, fc.Observable.cumulant(j), fc.Blocks(sizes=[N]), order)


@pytest.mark.filterwarnings("ignore:.*annealed")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("classes", "order", "count"), [(1, 2, 4), (2, 1, 5), (3, 1, 4)])
def test_random_actions_give_the_sum_of_their_diagrams(kind, classes, order, count):
    highest = []
    for seed in range(10 * classes, 10 * classes + count):
        series = series_of(*random_case(kind, seed, classes), order)
        expected = listed(series)
        assert recursion(series) == expected, seed
        highest.append(expected[-1])
    assert any(highest)


def test_a_third_cumulant_on_two_classes():
    series = series_of(*random_case("bilinear", 0, classes=2), 2)
    assert any(len(vertex.nodes) == 3 for vertex in series.rules.vertices)
    expected = listed(series)
    assert expected[2] != 0
    assert recursion(series) == expected


def test_the_vector_model_through_order_12_is_its_radial_integral():
    expected = [sympy.expand(term * g**n) for n, term in enumerate(radial_integral(12))]
    assert recursion(simple(VECTOR_MODEL, 12)) == expected


def test_vertices_of_different_orders_and_the_free_energy():
    s, u = fc.Field("s", 0)[()], sympy.Symbol("u")
    action = fc.Action(
        -(s**2) / 2 + s + g * s**3 + u * s**4 + j * s, sources=[j], couplings={g: 1, u: 2}
    )
    for observable in (fc.Observable.cumulant(), fc.Observable.cumulant(j, j, j)):
        series = series_of(action, observable, fc.Blocks(), 3)
        found = route_of(series).prepare(3).evaluate(sympy.sympify)
        assert [sympy.expand(a - b) for a, b in zip(found, listed(series), strict=True)] == [0] * 4


def test_a_driven_response_field_adds_nothing_to_the_free_energy():
    field, s = fc.Field("x", 0), fc.Field("s", 0)[()]
    x, xt = field[()], fc.Field("xt", 0, response_to=field)[()]
    action = fc.Action(xt * (x - 1 - g * s) - s**2 / 2 + s + g * s**4)
    # For s ~ N(1, 1): ⟨s⁴⟩ = 10 and ⟨s⁸⟩ = 764.
    expected = [sympy.S.Half, 10 * g, 332 * g**2]
    assert recursion(series_of(action, fc.Observable.cumulant(), fc.Blocks(), 2)) == expected


def test_whatever_may_hold_a_frequency_integral_is_declined():
    field = fc.Field("x", 0)
    x, xt = field[()], fc.Field("xt", 0, response_to=field)[()]
    relaxation = xt * ((1 - sympy.I * fc.omega) * x + g * x**2 - 1) + j * x
    assert route_of(simple(relaxation)) is not None
    assert route_of(simple(relaxation + xt**2)) is None
    assert route_of(simple(relaxation + x**3)) is None
    assert route_of(simple(-(1 + fc.omega**2) * x**2 - g * x**4 + j * x**2)) is None


@pytest.mark.parametrize("rank", [2, 3])
def test_renamed_invariants_are_one_cluster(rank):
    rng, clusters = random.Random(rank), Clusters(())
    for _ in range(20):
        slots = [[0] * rank for _ in range(8)]
        for position in range(rank):
            for n, leg in enumerate(rng.sample(range(8), 8)):
                slots[leg][position] = 4 * position + n // 2
        names = rng.sample(range(4 * rank), 4 * rank)
        renamed = [[names[index] for index in leg] for leg in rng.sample(slots, 8)]
        one, other = ([(0, tuple(leg)) for leg in legs] for legs in (slots, renamed))
        assert clusters.glued(one, [0] * 4 * rank, []) == clusters.glued(other, [0] * 4 * rank, [])
    assert len(clusters) > 3


def test_the_estimate_from_low_orders_is_near_the_work_that_is_then_counted():
    x = fc.Field("x")
    xt, J = fc.Field("xt", response_to=x), fc.Tensor("J", 2, random=True)
    action = fc.Action(xt[i] * (x[i] - J[i, k] * x[k] - 1 - g * x[i] ** 2) + j * x[i], sources=[j])
    blocks = fc.Blocks({J.cumulant(1): {}, J.cumulant(2): {"ijij": 1, "iiii": 1}}, sizes=[N])
    route = route_of(DiagramSum(Model(action, {}, blocks), fc.Observable.cumulant(j), 6))
    predicted = route.seconds(6, symbolic=False)
    assert len(route.cost.finding) < 7
    route.prepare(6)
    assert 1 / 3 < predicted / route.cost.spent() < 3
