"""The engine knows no paper, and takes no special symbol or impossible index at face value."""

import re
from pathlib import Path

import numpy as np
import pytest
import sympy
from support.engine import derived, same

import feyncalc_nn as fc
from feyncalc_nn import engine

D, N, g, h, j, r = sympy.symbols("D N g h j r")
i, k = fc.indices("i k")
n, m = fc.indices("n m", kind="member")
x = fc.Field("x")
xt = fc.Field("xt", response_to=x)
A = fc.Tensor("A", 2, symmetric=True)
phi = fc.Field("phi", 0)[()]
FREE = -x[i] * A[i, k] * x[k] / 2 + j * x[n]


def variance(expression=FREE, order=0, couplings=None, factor=1, **options):
    action = fc.Action(expression, sources=[j], couplings=couplings)
    return fc.derive(factor * fc.Observable.cumulant(j, j), action=action, order=order, **options)


def blocks(diagonal=2, **options):
    return fc.Blocks({A: {"ii": diagonal, "ij": 1}}, **options)


def test_the_engine_holds_no_name_of_a_paper():
    words = r"kernel|K_[α-ω*]|training|test point|lindner|winther|ridge|regression|learning"
    files = list(Path(engine.__file__).parent.rglob("*.py"))
    found = {f.name: re.findall(words, f.read_text("utf-8"), re.I) for f in files}
    assert len(files) > 50
    assert {name: hits for name, hits in found.items() if hits} == {}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["K", "J"])
def test_gaussian_disorder_is_complete_under_any_name(name):
    J = fc.Tensor(name, 2, symmetric=True, random=True)
    action = fc.Action(xt[i] * (x[i] - J[i, k] * x[k] - h) + j * x[n], sources=[j])
    tables = fc.Blocks({J.cumulant(1): {}, J.cumulant(2): {"iiii": g}})
    mean = fc.derive(fc.Observable.cumulant(j), action=action, blocks=tables, order=2)
    assert all(term.complete for term in mean.terms)
    # x = h/(1 − J) for a diagonal J, and ⟨J⁴⟩ = 3g².
    assert mean.terms[2].expression == 3 * g**2 * h
    with pytest.raises(fc.InputError, match=f"no entries for {name}.cumulant"):
        fc.derive(fc.Observable.cumulant(j), action=action)


def test_an_own_action_has_one_class_of_size_d():
    cubic = fc.Action(-(x[i] ** 2) / 2 + g * x[i] ** 3 + j * x[i], sources=[j])
    mean = fc.derive(fc.Observable.cumulant(j), action=cubic)
    assert mean.total().expression == 3 * g * D
    assert mean.total().legend[D] == "number of values that an index takes"
    quartic = variance(-(x[i] ** 2) / 2 - g * x[i] ** 2 * x[k] ** 2 + j * x[n], order=1)
    assert same(quartic.terms[1].expression, -4 * g * (D + 2))
    with pytest.raises(fc.InputError, match="breaks the symmetry"):
        fc.derive(fc.Observable.cumulant(j), action=cubic, blocks="symmetric")
    assert fc.derive(fc.Observable.cumulant(j), action=cubic, blocks=2).settings["blocks"] == 2


def test_an_action_built_from_the_papers_keeps_its_blocks():
    paper = fc.msrdj_action()
    leak = g * paper["Qt"][i] * paper["Q"][i]
    rebuilt = fc.Action(paper.expression - leak, sources=paper.sources)
    a = sympy.Symbol("a")
    for action in (paper - leak, -leak + paper, rebuilt, 0 - (leak - paper)):
        changed = fc.derive(action=action)
        assert changed.settings["blocks"] == "symmetric"
        assert same(changed.total().expression, derived().total().expression.subs(a, a - g))


def test_a_parameter_with_the_name_of_a_symbol_of_the_blocks_is_announced():
    with pytest.warns(fc.ReliabilityWarning, match="D in the action is taken to be"):
        assert variance(-(x[i] ** 2) / (2 * D) + j * x[i]).total().expression == D**2
    paper = fc.msrdj_action()
    with pytest.warns(fc.ReliabilityWarning, match="b in the action is taken to be"):
        fc.derive(action=paper + sympy.Symbol("b") * paper["Qt"][i] * paper["Q"][i], order=0)


@pytest.mark.filterwarnings("error")
def test_d_is_free_where_it_cannot_be_the_size():
    noise = sympy.Symbol("D", positive=True)
    assert variance(-(phi**2) / (2 * noise) + j * phi).total().expression == noise
    shifted = variance((D - 1) * x[i] ** 2 / 2 + j * x[i], order=1, couplings={D: 1})
    assert shifted.terms[1].expression == D * sympy.Symbol("Dp")


@pytest.mark.filterwarnings("error")
def test_a_parameter_may_be_named_like_something_special():
    for name in ("omega", "self", "unevaluated_1_1"):
        total = variance(-sympy.Symbol(name) * phi**2 / 2 + j * phi).total()
        assert (total(**{name: 4}), total.caveat) == (0.25, None)


def test_an_abbreviation_avoids_the_name_of_a_source():
    c = sympy.Symbol("c")
    action = fc.Action(FREE.subs(j, c), sources=[c])
    form = fc.derive(fc.Observable.cumulant(c, c), action=action, blocks=blocks(r)).total()
    assert [symbol.name for symbol in form.abbreviations] == ["cp", "lam"]


REAL_J, REAL_OMEGA = sympy.symbols("j omega", real=True)
STRAY = fc.indices("n", kind="outside")[0]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: variance(xt[i] * ((r + REAL_OMEGA**2) * x[i] - h) + j * x[n]), "named omega"),
        (lambda: variance(FREE + (fc.omega + sympy.Symbol("omega")) * x[i] ** 2), "called omega"),
        (lambda: variance(FREE + REAL_J * x[i]), "both called j"),
        (lambda: variance(-(phi**2) + (j + sympy.Symbol("phi")) * phi), "both called phi"),
        (lambda: variance(FREE + x[i] * x[fc.Index("i", "member")]), "indices are both called i"),
        (lambda: variance(FREE * sympy.Symbol("q", commutative=False)), "commuting"),
        (lambda: variance(blocks=blocks(2 + j)), "j is a source.*entry of A"),
        (lambda: variance(blocks=fc.Blocks({A: lambda pattern: j})), "j is a source"),
        (lambda: variance(blocks=blocks(2 + fc.omega)), "omega is the frequency"),
        (lambda: variance(blocks=blocks(2 + REAL_J)), "both called j"),
        (lambda: variance(blocks=blocks(sizes=[j])), "j is a source.*size"),
        (lambda: variance(blocks=blocks(sizes=[fc.omega])), "frequency.*size"),
        (lambda: variance(FREE + g * x[i] ** 4, 1, {g: 1}, blocks=blocks(g)), "g is a coupling"),
        (lambda: variance(FREE + g * x[i] ** 4, 1, {g: 1}, blocks=blocks(sizes=[g])), "coupling"),
        (lambda: blocks(phi), "cannot hold a field"),
        (lambda: blocks(sizes=[A[n, n]]), "cannot hold a field or a tensor"),
        (lambda: fc.Blocks({fc.Tensor("delta", 2, symmetric=True): {"ij": 1}}), "Kronecker"),
        (lambda: variance(factor=j, blocks=blocks()), "factor of an observable cannot hold j"),
        (lambda: variance(factor=phi), "cannot hold a field"),
        (lambda: variance(factor=REAL_J, blocks=blocks()), "both called j"),
        (lambda: variance(couplings={j: 1}), "both a source and a coupling"),
        (lambda: fc.Action(-(phi**2), sources=[phi]), "is a field"),
        (lambda: fc.Action(fc.omega * phi**2, couplings={fc.omega: 1}), "the frequency"),
        (lambda: fc.derive(fc.Observable.moment(sympy.Symbol("l", real=True))), "assumptions"),
        (lambda: variance(blocks=blocks(sizes=[0, 3])), "size 0, too small for its 1 member"),
        (lambda: fc.contract(A[n, i] * A[i, m], blocks(sizes=[1])), "too small for its 2 member"),
        (lambda: variance(blocks=blocks(sizes=[2, 3], external_class={m: 1})), "key m"),
        (lambda: blocks(sizes=[2, 3], external_class={i: 1}), "no summed one"),
        (lambda: fc.contract(A[n, n], blocks(sizes=[2, 3], external_class={STRAY: 1})), "key n"),
        (lambda: fc.contract(A[i, i] + fc.Tensor("A", 2)[i, i], blocks()), "both called A"),
        (lambda: derived(blocks=2).total(0).limit(fractions=[D, 1 - D]), "cannot hold D"),
    ],
)
def test_a_special_symbol_or_an_impossible_index_is_refused(build, cause):
    with pytest.raises(fc.InputError, match=cause):
        build()


def test_members_that_just_fit_give_the_dense_value():
    matrix = np.ones((3, 3)) + np.eye(3)
    other = variance(blocks=blocks(sizes=[0, 3], external_class={n: 1})).total()
    assert other() == pytest.approx(np.linalg.inv(matrix)[0, 0])
    apart = blocks(sizes=[2, 1], external_class={n: 0, m: 1})
    assert fc.contract(A[n, i] * A[i, m], apart)() == (matrix @ matrix)[0, 2]
    assert fc.contract(A[m, m], apart)() == 2


def test_a_sum_over_too_many_indices_at_once_is_refused():
    many = fc.indices("a b c d e f g h i j k l m n")
    T = fc.Tensor("T", 14)
    with pytest.raises(fc.InputError, match="14 indices at once"):
        fc.contract(T[many], fc.Blocks({T: {"i" * 14: 1}}))
    T = fc.Tensor("T", 10)
    with pytest.raises(fc.InputError, match=r"T holds 10 indices at once.*minutes"):
        fc.contract(T[many[:10]], fc.Blocks({T: {"i" * 10: 1}}))
    complete = sympy.prod(A[a, b] for a in many for b in many if a < b)
    with pytest.raises(fc.InputError, match="indices at once"):
        fc.contract(complete, blocks())
