import itertools
import random
from fractions import Fraction

import networkx as nx
import pytest
import sympy
from support.engine import derived, scalar_action

import feyncalc_nn as fc
from feyncalc_nn.engine.diagrams import select
from feyncalc_nn.engine.diagrams.canonical import canonical_form
from feyncalc_nn.engine.diagrams.count import weighted_count
from feyncalc_nn.engine.diagrams.diagram import vertices_of


@pytest.mark.parametrize(
    ("disorder", "counts"), [("gaussian", [1, 2, 6, 30, 210, 1890]), ("all", [1, 2, 8, 52, 472])]
)
def test_the_number_of_diagrams_of_the_mean(disorder, counts):
    found = [fc.enumerate_diagrams(order=n, disorder=disorder) for n in range(len(counts))]
    assert list(map(len, found)) == counts
    assert {diagram.symmetry_factor for diagrams in found for diagram in diagrams} == {1}


@pytest.mark.parametrize(
    ("order", "kept", "total"), [(1, 1, 2), (2, 3, 10), (3, 15, 74), (4, 105, 706)]
)
def test_pruning_leaves_the_open_lines(order, kept, total):
    def on_the_line(diagram):
        return all(len(vertex.nodes) == 1 for vertex in vertices_of(diagram) if vertex.sources)

    derivation = derived()
    arguments = derivation.rules, derivation.observable, order
    assert sum(map(on_the_line, select.surviving(*arguments))) == kept
    assert sum(map(on_the_line, select.pruned(*arguments))) == total - kept


@pytest.mark.parametrize(
    ("legs", "vertices", "count", "weight"),
    [
        (0, 3, 4, "11/96"),
        (0, 4, 10, "17/72"),
        (0, 5, 28, "619/960"),
        (2, 4, 39, "34/9"),
        (2, 5, 174, "619/48"),
        (2, 6, 853, "1418/27"),
    ],
)
def test_connected_phi4_diagrams_and_their_weights(legs, vertices, count, weight):
    action, *sources = scalar_action(4)
    observable = fc.Observable.cumulant(*sources[:legs])
    diagrams = fc.enumerate_diagrams(observable, action=action, order=vertices)
    assert (len(diagrams), sum(d.weight for d in diagrams)) == (count, Fraction(weight))


def test_a_pruned_diagram_has_a_closed_loop_and_says_so():
    term = derived(order=2).terms[2]

    def has_loop(diagram):
        lines = [(t, h) for t, h, kind in diagram.graph.edges(data="kind") if kind == "propagator"]
        return not nx.is_directed_acyclic_graph(nx.DiGraph(lines))

    assert term.pruned
    assert all(has_loop(d) and "closed response loop" in d.pruned for d in term.pruned)
    assert not any(has_loop(d) or d.pruned for d in term.diagrams)


def test_each_pair_is_a_node_joined_to_its_cumulant():
    graph = derived().terms[1].diagrams[0].graph
    kinds = sorted(kind for _, kind in graph.nodes(data="kind"))
    assert kinds == ["cumulant", "interaction", "interaction", "monopole", "source"]
    assert sorted(k for *_, k in graph.edges(data="kind")) == ["disorder"] * 2 + ["propagator"] * 3


def test_no_two_diagrams_are_isomorphic():
    graphs = [d.graph for d in fc.enumerate_diagrams("loss", order=2, disorder="all")]
    match = nx.isomorphism.categorical_node_match(["kind", "sources"], [None, None])
    assert not any(nx.is_isomorphic(*pair, match) for pair in itertools.combinations(graphs, 2))


@pytest.mark.parametrize("observable", ["mean", "loss", "posterior-variance"])
def test_the_size_estimate_is_the_sum_of_the_weights(observable):
    derivation = derived(observable, 3, "symmetric", "all")
    total = sum(diagram.weight for diagram in derivation.terms[3].diagrams)
    assert weighted_count(derivation.rules, derivation.observable, 3) == pytest.approx(float(total))


def test_canonical_forms_agree_with_networkx_on_regular_graphs():
    # Colour refinement alone cannot tell regular graphs apart.
    rng = random.Random(0)
    graphs = [nx.random_regular_graph(3, 8, seed=rng) for _ in range(25)]
    keys = [canonical_form([0] * 8, [(*edge, 0, 0) for edge in g.edges]) for g in graphs]
    for (one, key), (other, its) in itertools.combinations(zip(graphs, keys, strict=True), 2):
        assert (key == its) == nx.is_isomorphic(one, other)
    assert 1 < len(set(keys)) < len(keys)


def test_a_users_rule_prunes_with_its_own_reason():
    action, j, k = scalar_action(4)

    def tadpole(diagram):
        return "tadpole" if nx.number_of_selfloops(diagram.graph) else None

    term = fc.derive(fc.Observable.cumulant(j, k), action=action, order=2, prune=tadpole).terms[2]
    assert term.expression == sympy.Symbol("g4") ** 2 / 6
    assert [diagram.pruned for diagram in term.pruned] == ["tadpole", "tadpole"]
