"""What is typeset equals what was derived: each formula is read back and evaluated exactly."""

from fractions import Fraction

import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.actions import (
    oscillator,
    random_network,
    regression,
    vector_model,
    zero_dimensional,
)
from support.reading import (
    evaluate,
    exact,
    latex_equations,
    plain_equations,
    random_point,
    with_definitions,
)

import feyncalc_nn as fc
from feyncalc_nn.engine.export import report
from feyncalc_nn.engine.export.derivation_text import as_text
from feyncalc_nn.engine.export.typeset.contents import Contents
from feyncalc_nn.engine.export.typeset.dialects import Equation, Latex, Plain
from feyncalc_nn.engine.export.typeset.formula import Writer

CASES = [
    ("mean", 3, "symmetric", "all"),
    ("loss", 2, "symmetric", "all"),
    ("test-variance", 2, "symmetric", "gaussian"),
    ("posterior-variance", 2, "symmetric", "all"),
    ("loss", 1, 2, "gaussian"),
    ("mean", 2, 1, "all"),
    ("mean", 0, 4, "gaussian"),
]


def expected(contents, point):
    """Each formula's value in the order of printing: a term, then its behaviour at large size."""
    for term, large in zip(contents.derivation.terms, contents.expansions, strict=True):
        values = dict(point)
        for symbol, definition in term.closed_form.abbreviations.items():
            values[symbol.name] = exact(definition, values)
        yield "=", exact(term.closed_form.compact, values)
        if large is not None and term.closed_form.compact != 0:
            yield ("grows" if large.limit is None else "tends"), exact(large.leading, point)


def point_for(contents):
    return random_point(contents.words.symbols - contents.words.abbreviations)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_report_holds_the_derived_formulas(case):
    contents = Contents(regression(*case))
    point = point_for(contents)
    latex = {symbol.name: gloss.latex for symbol, gloss in contents.words.glossary.items()}
    equations = latex_equations(report.document(contents))
    values = {latex[name]: value for name, value in point.items() if name in latex}
    values = with_definitions(
        equations, values, {latex[s.name] for s in contents.words.abbreviations}
    )
    meaning = {"=": "=", r"\to": "tends", r"\sim": "grows"}
    read = [
        (meaning[relation], evaluate(right, values))
        for left, relation, right in equations
        if left.startswith(contents.derivation.observable.latex)
    ]
    assert read == list(expected(contents, point))


@pytest.mark.parametrize("width", [60, 80, 100])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_terminal_holds_the_derived_formulas_within_its_width(case, width):
    contents = Contents(regression(*case))
    point, text = point_for(contents), as_text(contents, width)
    equations = plain_equations(text)
    values = with_definitions(equations, point, {s.name for s in contents.words.abbreviations})
    meaning = {"=": "=", "->": "tends", "~": "grows"}
    read = [(meaning[r], evaluate(right, values)) for left, r, right in equations if left == "term"]
    assert read == list(expected(contents, point))
    assert max(map(len, text.splitlines())) <= width


x, y, z = sympy.symbols("x y z")
_EXPRESSIONS = st.recursive(
    st.sampled_from([x, y, z, *map(sympy.Rational, ["2", "-3", "1/2", "-5/7", "-1"])]),
    lambda parts: st.one_of(
        st.lists(parts, min_size=2, max_size=5).map(lambda terms: sympy.Add(*terms)),
        st.lists(parts, min_size=2, max_size=4).map(lambda factors: sympy.Mul(*factors)),
        st.builds(sympy.Pow, parts, st.sampled_from([-2, -1, -1, 2, 3])),
    ),
    max_leaves=40,
)


@settings(max_examples=150)
@given(_EXPRESSIONS, st.integers(10, 40))
def test_any_rational_expression_survives_any_line_width(expression, width):
    assume(not expression.has(sympy.zoo, sympy.nan))
    point = random_point([x, y, z])
    for dialect, read in [(Latex(width), latex_equations), (Plain(2 * width), plain_equations)]:
        pieces = Writer(dialect, {x: "x", y: "y", z: "z"}).expression(expression)
        ((_, _, right),) = read(dialect.display([Equation("f", pieces)]))
        assert evaluate(right, point) == exact(expression, point)


def test_a_large_size_expansion_is_typeset_with_its_remainder_and_conditions():
    large = regression("mean", 2).terms[2].closed_form.large_size(2)
    (_, _, series), (_, _, caveat), *conditions = latex_equations(large.latex())
    assert "incomplete" in caveat
    assert series.endswith("+ O(D^{-3})")
    point = random_point(large.expression.free_symbols)
    assert evaluate(series.removesuffix("+ O(D^{-3})"), point) == exact(large.expression, point)
    assert [right.strip() for _, _, right in conditions] == [r"b \neq 0", r"a - b \neq 0"]


@pytest.mark.parametrize("latex", [r"\kappa", r"\sigma^2", "p + q", "2p", r"\frac{p}{q}", "-p"])
def test_a_renamed_symbol_keeps_its_meaning_in_products_and_powers(latex):
    form = regression("mean", 2).terms[2].closed_form
    values = random_point([*form.symbols, *sympy.symbols(r"\kappa \sigma p q")])
    point = values | {"K": evaluate(latex, values)}
    del values["K"]
    equations = latex_equations(form.latex({"K": latex}))
    values = with_definitions(equations, values, {"c", r"\lambda"})
    assert evaluate(equations[0][2], values) == exact(form.expression, point)


def test_renaming_tells_the_kernel_from_the_variance_of_its_entries():
    derivation = regression()
    text = report.document(Contents(derivation), {"K": r"\kappa", "K[]": "H", "Qt": r"\hat Q"})
    assert r"\hat Q_{\alpha}\,H_{\alpha\beta}\,Q_{\beta}" in text
    assert r"\kappa\,b" in text
    assert r"${H}_{\alpha\beta}$" in text
    assert r"\mu^{-1}_{\alpha\beta}" in derivation.terms[0].diagrams[0].latex({"m": r"\mu"})
    assert r"H_{*\alpha}" in derivation.action.latex({derivation.action["K"]: "H"})
    assert r"\bar y_{1} &=" in derivation.latex({"mean": r"\bar y"})


@pytest.mark.parametrize(
    ("symbols", "cause"),
    [
        ({"kappa": "k"}, "cannot rename kappa: the names are .*K"),
        ({"K": "v"}, "K and v would both be typeset as v"),
        ({"m": "C"}, r"m\[\] and C\[\] would both be typeset as C"),
        ({"K": r"\frac{a"}, "balanced braces"),
        ({"K": "$k$"}, "without"),
        ({"K": ""}, "LaTeX for K"),
        ({"K": "k_"}, "LaTeX for K"),
        ({"K": 3}, "LaTeX for K"),
        (["K"], "must map names"),
    ],
)
def test_a_renaming_that_would_mislead_is_refused(symbols, cause):
    with pytest.raises(fc.InputError, match=cause):
        regression().latex(symbols)


def test_swapping_two_names_is_allowed():
    assert r"v\,b" in regression().latex({"K": "v", "v": "K"})


def test_an_abbreviation_never_looks_like_a_symbol_of_the_user():
    form = regression().terms[0].closed_form.subs({"y": sympy.Symbol("lambda")})
    equations = latex_equations(form.latex())
    values = {"D": Fraction(6), "a": Fraction(2), "b": Fraction(1, 2), r"\lambda": Fraction(5)}
    values = with_definitions(equations, values, {"c", r"{\lambda}'"})
    assert evaluate(equations[0][2], values) == Fraction(10, 3)


def test_a_summed_index_never_looks_like_an_external_one():
    (i,), (alpha,) = fc.indices("i"), fc.indices("alpha", "member")
    phi, J = fc.Field("phi"), fc.Tensor("J", 2)
    assert r"J_{{\alpha}\beta}\,\phi_{\beta}" in fc.Action(J[alpha, i] * phi[i]).latex()


def test_the_mean_kernel_never_looks_like_a_tensor_of_the_user():
    action, (i, k) = fc.msrdj_action(), fc.indices("i k")
    action += action["Qt"][i] * fc.Tensor("m", 2)[i, k] * action["Q"][k]
    averaged = action.average().latex()
    assert r"\,m_{\alpha\beta}" in averaged
    assert r"\,{m}'_{\alpha\beta}" in averaged


def test_incomplete_terms_are_marked_in_every_form():
    for derivation in (regression("mean", 2), oscillator()):
        first, last = derivation.terms[0], derivation.terms[-1]
        for text in (
            last.latex(),
            derivation.latex(),
            last._repr_mimebundle_()["text/markdown"],
            report.document(Contents(derivation)),
            as_text(Contents(derivation)),
        ):
            assert "incomplete" in text
        assert "incomplete" not in first.latex()


def test_an_unevaluated_diagram_is_given_neither_a_value_nor_a_limit():
    term = oscillator().terms[1]
    (tadpole,) = term.unevaluated
    shown = " ".join(tadpole.latex().split())
    assert r"\int dt_{1}" in shown
    assert r"\langle \phi(t_{1})\,\phi(t_{1}) \rangle" in shown
    assert r"\frac{1}{m + \omega^{2}}" in shown
    assert r"\mathcal{I}_{1,1}" in term.latex()
    assert "1 diagram not evaluated" in term.latex()
    assert Contents(oscillator(), depth=1).expansions[1] is None


def test_other_actions_are_written_as_they_were_given():
    def right(item):
        return latex_equations(item.latex())[0][2].strip().replace(r"\,", " ")

    assert right(zero_dimensional().action) == (
        r"-\frac{m}{2} \phi^{2} + j \phi - \frac{g_{3}}{6} \phi^{3} - \frac{g_{4}}{24} \phi^{4}"
    )
    assert r"\frac{\lambda}{8} \sum_{\alpha\beta} \phi_{\alpha}^{2} \phi_{\beta}^{2}" in right(
        vector_model().action
    )
    assert r"- \tilde{x}_{\alpha} J_{\alpha\beta} x_{\beta}" in right(random_network().action)
