"""Diagrams, weights and closed forms against FORM 5, which runs live."""

import re
from collections import Counter, defaultdict
from math import factorial
from operator import eq
from pathlib import Path

import flint
import networkx as nx
import pytest
import sympy
from support.form import form_diagrams, run_form, weighted_graph

import feyncalc_nn as fc

BLOCK_SUMS = Path(__file__).parents[2] / "benchmarks" / "block_sums.frm"

# The sources have the names of FORM's external momenta, so both label the ends of a diagram alike.
SOURCES = sympy.symbols("q1:5")


@pytest.fixture
def generate(form5, tmp_path):
    return lambda **question: form_diagrams(form5, tmp_path, **question)


def as_graph(diagram):
    graph = diagram.graph
    sources = {node: str(held[0]) if held else None for node, held in graph.nodes(data="sources")}
    return weighted_graph(diagram.weight, sources, graph.edges(data="directed"))


def profile(graph):
    """Equal for isomorphic graphs, and rarely for others: it spares comparing every pair."""
    steps = nx.all_pairs_shortest_path_length(graph)
    return tuple(sorted((str(graph.nodes[n]["label"]), *sorted(to.values())) for n, to in steps))


def assert_same(diagrams, graphs):
    """Each diagram is isomorphic to exactly one of FORM's graphs, which has the same weight."""
    assert graphs
    assert Counter(d.weight for d in diagrams) == Counter(g.graph["weight"] for g in graphs)
    unmatched = defaultdict(list)
    for graph in graphs:
        unmatched[profile(graph)].append(graph)
    for ours in map(as_graph, diagrams):
        candidates = unmatched[profile(ours)]
        equal = [g for g in candidates if nx.is_isomorphic(ours, g, node_match=eq, edge_match=eq)]
        assert [graph.graph["weight"] for graph in equal] == [ours.graph["weight"]]
        candidates.remove(equal[0])


def scalar_theory(generate, degrees, legs, loops):
    """The connected diagrams of φ^k vertices by the engine and by FORM.

    A vertex of degree k has the order k − 2, which makes the total 2·loops + legs − 2.
    """
    phi, sources = fc.Field("phi", 0)[()], SOURCES[:legs]
    couplings = {k: sympy.Symbol(f"g{k}") for k in degrees}
    action = fc.Action(
        -(phi**2) / 2
        + sum(g * phi**k / factorial(k) for k, g in couplings.items())
        + sum(sources) * phi,
        sources=sources,
        couplings={g: k - 2 for k, g in couplings.items()},
    )
    observable = fc.Observable.cumulant(*sources)
    ours = fc.enumerate_diagrams(observable, order=2 * loops + legs - 2, action=action)
    theirs = generate(
        particles=["phi"],
        vertices=[",".join(["phi"] * k) for k in degrees],
        incoming=",".join(["phi"] * legs),
        outgoing="",
        loops=loops,
    )
    return ours, theirs


@pytest.mark.parametrize("loops", range(2, 7))
@pytest.mark.parametrize("legs", [0, 2])
def test_quartic_diagrams_and_weights(generate, legs, loops):
    assert_same(*scalar_theory(generate, [4], legs, loops))


@pytest.mark.parametrize(
    ("legs", "loops"),
    [
        (0, 2),
        (0, 3),
        (0, 4),
        (1, 1),
        (1, 2),
        (1, 3),
        (2, 1),
        (2, 2),
        (2, 3),
        (3, 2),
        (4, 0),
        (4, 1),
    ],
)
def test_mixed_cubic_and_quartic_diagrams_and_weights(generate, legs, loops):
    assert_same(*scalar_theory(generate, [3, 4], legs, loops))


def line_with_disorder(generate, loops, pairing):
    """The engine's arguments for ⟨Q Q̃⟩ with the vertex Q̃ Q d, and FORM's diagrams of it."""
    field = fc.Field("Q", 0)
    Q, Qt, d = field[()], fc.Field("Qt", 0, **{pairing: field})[()], fc.Field("d", 0)[()]
    start, end = SOURCES[:2]
    action = fc.Action(-Qt * Q - d**2 / 2 + Qt * Q * d + start * Qt + end * Q, sources=[start, end])
    theirs = generate(
        particles=["Q,Qt", "d"], vertices=["Qt,Q,d"], incoming="Q", outgoing="Q", loops=loops
    )
    observable = fc.Observable.cumulant(start, end)
    return {"observable": observable, "order": 2 * loops, "action": action}, theirs


def has_directed_loop(graph):
    lines = [(tail, head) for tail, head, count in graph.edges(data="directed") if count]
    return not nx.is_directed_acyclic_graph(nx.DiGraph(lines))


@pytest.mark.parametrize(("loops", "count"), [(1, 2), (2, 10), (3, 74), (4, 706)])
def test_a_directed_line_keeps_its_closed_loops(generate, loops, count):
    question, theirs = line_with_disorder(generate, loops, "conjugate_to")
    ours = fc.enumerate_diagrams(**question)
    assert len(ours) == count
    assert_same(ours, theirs)


@pytest.mark.parametrize(("loops", "count"), [(1, 1), (2, 3), (3, 15), (4, 105)])
def test_a_retarded_line_prunes_its_closed_loops_and_nothing_else(generate, loops, count):
    question, theirs = line_with_disorder(generate, loops, "response_to")
    term = fc.derive(**question).terms[-1]
    assert len(term.diagrams) == count
    assert_same(term.diagrams, [graph for graph in theirs if not has_directed_loop(graph)])
    assert_same(term.pruned, [graph for graph in theirs if has_directed_loop(graph)])


@pytest.mark.parametrize(("method", "order"), [("plain", 3), ("tuned", 6)])
def test_closed_forms_equal_forms_block_sums(program, method, order):
    printed = run_form(program("form"), BLOCK_SUMS, ORDER=order, METHOD=method)
    with pytest.warns(fc.ReliabilityWarning, match="incomplete"):
        terms = fc.derive("mean", order=order, disorder="gaussian").terms
    ring = flint.fmpz_mpoly_ctx.get(("b", "c", "D", "K", "v", "y"))
    names = dict(zip(ring.names(), ring.gens(), strict=True))
    names["lam"] = names["c"] + names["b"] * names["D"]

    def polynomial(text):
        # FORM's sums are too long for Python's parser, so they are read term by term.
        return sum(eval(t, {}, names) for t in re.findall(r"[+-]?[^+-]+", text.replace("^", "**")))

    for n in range(1, order + 1):
        form = terms[n].closed_form
        assert str(form.abbreviations) == "{c: a - b, lam: D*b + c}"
        above, below = (eval(str(part), {}, names) for part in sympy.fraction(form.compact))
        numerator, denominator = (printed[f"{part}{n}"] for part in ("numerator", "denominator"))
        assert above * polynomial(denominator) == polynomial(numerator) * below
