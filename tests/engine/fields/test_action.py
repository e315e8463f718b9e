import pickle

import pytest
import sympy

import feyncalc_nn as fc
from feyncalc_nn.engine.fields.rules import feynman_rules, role

alpha, beta = fc.indices("alpha beta")
(star,) = fc.indices("*", kind="outside")
x = fc.Field("x")
xt = fc.Field("xt", response_to=x)
J = fc.Tensor("J", 2, random=True)
g, source = sympy.symbols("g l")


def outline(term):
    nodes = sorted(
        " ".join([*map(str, n.sources), *(g.field.name for g in n.legs)]) for n in term.nodes
    )
    return term.coefficient, tuple(f.tensor.name for f in term.factors), tuple(nodes)


def test_the_disorder_average_of_30_is_35():
    averaged = fc.msrdj_action().average(2, {source: 1})
    assert {outline(term) for term in averaged.terms} == {
        (-sympy.I * fc.omega, (), ("Qt Q",)),
        (1, ("m",), ("Qt Q",)),
        (-1, ("y",), ("Qt",)),
        (1, ("m",), ("l Q",)),
        (sympy.S.Half, ("C",), ("Qt Q", "Qt Q")),
        (1, ("C",), ("Qt Q", "l Q")),
    }


def test_the_variance_needs_a_vertex_with_two_sources():
    terms = {outline(term) for term in fc.msrdj_action().average(2).terms}
    assert (sympy.S.Half, ("C",), ("l Q", "l Q")) in terms


def test_the_rules_are_read_off_the_action():
    rules = feynman_rules(fc.msrdj_action().average(2, {source: 1}))
    (line,) = rules.propagators
    assert (line.head.name, line.tail.name, line.retarded) == ("Q", "Qt", True)
    assert line.coefficient == -1
    assert [part.factors[0].tensor.name for part in line.inverse.matrix] == ["m"]
    assert sorted(role(*vertex.nodes) for vertex in rules.vertices) == [
        "interaction",
        "interaction",
        "monopole",
        "source",
    ]


def test_a_cumulant_has_the_symmetries_of_its_parts():
    from feyncalc_nn.engine.fields.tensors import Factor

    kernel = fc.msrdj_action()["K"]
    assert len(Factor(kernel.cumulant(3), tuple(range(6))).equivalents()) == 2**3 * 6
    assert len(Factor(J.cumulant(3), tuple(range(6))).equivalents()) == 6


def test_an_expression_in_fields_survives_pickling():
    expression = xt[alpha] * J[alpha, beta] * x[beta]
    assert pickle.loads(pickle.dumps(expression)) == expression


def test_an_annealed_average_is_announced():
    action = fc.Action(-(x[alpha] ** 2) + x[alpha] * J[alpha, beta] * x[beta])
    with pytest.warns(fc.ReliabilityWarning, match="annealed"):
        action.average()


def rules_of(expression, **options):
    return feynman_rules(fc.Action(expression, **options).average())


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: J[alpha], "takes 2 indices"),
        (lambda: x["alpha"], "must come from indices"),
        (lambda: fc.indices("a", kind="free"), "kind must be"),
        (lambda: fc.Tensor("T", 3, symmetric=[(0, 1)]), "does not permute"),
        (lambda: fc.Tensor("two words", 1), "single word"),
        (lambda: fc.Tensor("T", 2).cumulant(2), "not declared random"),
        (lambda: fc.Field("M", -1), "rank of a field"),
        (lambda: fc.Action("__import__('os')"), "SymPy expression"),
        (lambda: fc.Action(sympy.exp(x[alpha])), "not a polynomial"),
        (lambda: fc.Action(1 / x[alpha]), "not a polynomial"),
        (lambda: fc.Action(x[star]), "outside index"),
        (lambda: fc.Action(x[alpha], sources=[source]), "not a symbol of the action"),
        (lambda: fc.Action(x[alpha] * fc.Tensor("x", 1)[alpha]), "both called x"),
        (lambda: rules_of(xt[alpha] * J[alpha, beta] ** 2 * x[beta]), "linear in the disorder"),
        (lambda: rules_of(x[alpha] ** 4), "no propagator"),
        (lambda: rules_of(fc.omega * xt[alpha] * x[alpha]), "not zero at omega = 0"),
        (lambda: rules_of(-(x[alpha] ** 2) + fc.omega * x[alpha] ** 3), "only in a propagator"),
        (lambda: rules_of(g * x[alpha] ** 4 + x[alpha] ** 3, couplings={g: 1}), "no coupling"),
    ],
)
def test_a_bad_action_is_refused_with_its_cause(build, cause):
    with pytest.raises(fc.InputError, match=cause):
        build()
