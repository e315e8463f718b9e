"""Reports and fragments compile with plain pdflatex, and fit their page."""

import re

import pytest
import sympy
from support.actions import (
    langevin,
    quietly,
    random_network,
    regression,
    vector_model,
    zero_dimensional,
)

import feyncalc_nn as fc
from feyncalc_nn.engine.export import report
from feyncalc_nn.engine.export.typeset.contents import Contents
from feyncalc_nn.engine.export.typeset.text import escape
from feyncalc_nn.regression.series.msrdj import OBSERVABLES


@pytest.mark.parametrize("disorder", ["gaussian", "all"])
@pytest.mark.parametrize("observable", OBSERVABLES)
def test_no_overfull_box_through_order_3(observable, disorder, compiled, monkeypatch):
    # Every closed form is set in full. Of the hundreds of diagrams, a few keep the test quick.
    monkeypatch.setattr(report, "MAX_DRAWN", 8)
    monkeypatch.setattr(report, "MAX_PRUNED_UNASKED", 10)
    text = compiled(report.document(Contents(regression(observable, 3, "symmetric", disorder))))
    assert "Order 3" in text
    assert ("incomplete" in text) == (disorder == "gaussian")


@pytest.mark.parametrize("observable", OBSERVABLES)
def test_no_overfull_box_for_two_general_classes(observable, compiled):
    assert "class 2" in compiled(report.document(Contents(regression(observable, 1, 2))))


def test_a_value_taller_than_a_page_is_not_cut_off(compiled, monkeypatch):
    monkeypatch.setattr(report, "MAX_DRAWN", 3)
    assert "Diagram 5.3" in compiled(report.document(Contents(vector_model(5))))


def test_a_report_has_every_step(compiled):
    contents = Contents(regression("mean", 2, "symmetric", "all"), depth=1, with_shares=True)
    source = report.document(contents)
    steps = ["Action", "Feynman rules", "Diagram 1.2, weight 1", "2 pruned diagrams"]
    steps += [
        "Closed response loop",
        "Closed form",
        "provided",
        "diverges",
        "Abbreviations",
        "Symbols",
    ]
    assert re.search(".*".join(steps), compiled(source), re.DOTALL)
    rules, diagrams, pruned = 7, 1 + 2 + 8, 2 + 20
    assert source.count(r"\begin{tikzpicture}") == rules + diagrams + pruned


def test_fragments_fit_a_standard_article(compiled):
    parts = []
    theories = [zero_dimensional(), random_network(), vector_model(2), langevin()]
    for d in [*theories, regression("loss", 1, 2), regression("mean", 3, "symmetric", "all")]:
        term = d.terms[-1]
        pieces = [d, d.action, d.averaged_action, d.rules, term, term.diagrams[-1], d.total(1)]
        parts += [piece.latex() for piece in pieces] + [term.diagrams[0].tikz()]
    parts.append(regression("mean", 2).terms[2].closed_form.large_size(3).latex())
    preamble = r"\documentclass{article}\usepackage{amsmath,tikz}\allowdisplaybreaks"
    assert "propagator" in compiled(
        preamble + r"\begin{document}" + "\n\n".join(parts) + r"\end{document}"
    )


def test_a_users_text_stays_text(compiled):
    name = r"50% of $x & \input{y} #1 ~^ <a_b> --c λ é 中"
    source, mass, coupling = sympy.Symbol("j"), sympy.Symbol("m%#"), sympy.Symbol("γ4")
    phi = fc.Field("φ", 0)[()]
    derivation = quietly(
        fc.Observable.cumulant(source, source).named(name, "G_2"),
        action=fc.Action(-mass * phi**2 - coupling * phi**4 + source * phi, sources=[source]),
        blocks=fc.Blocks(),
        order=2,
        prune=lambda diagram: diagram.order == 2 and "not 1PI: 100% & {more",
    )
    text = " ".join(compiled(report.document(Contents(derivation))).split())
    for kept in [r"50% of $x & \input{y} #1", "--c λ", "[U+4E2D]", "100% & {more", "m%#"]:
        assert kept in text


def test_entries_that_are_not_rational_in_the_size(compiled):
    action, size = vector_model().action, sympy.Symbol("D")
    action = fc.Action(action.expression.subs("m", sympy.sqrt(size)), sources=action.sources)
    derivation = quietly(vector_model().observable, action=action, blocks=fc.Blocks())
    source = report.document(Contents(derivation))
    assert r"c &= \sqrt{{D}}" in source
    assert "Closed form" in compiled(source)


def test_save_writes_latex_or_pdf_and_nothing_else(program, tmp_path):
    program("pdflatex")
    assert regression().save(tmp_path / "a b.tex", {"K": r"\kappa"}) == tmp_path / "a b.tex"
    assert r"\kappa" in (tmp_path / "a b.tex").read_text()
    assert regression().save(tmp_path / "50% $x.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(fc.InputError, match=r"Undefined control sequence.*\\kapa"):
        regression().save(tmp_path / "bad.pdf", {"K": r"\kapa"})
    with pytest.raises(fc.InputError, match=r"must end in \.tex or \.pdf"):
        regression().save(tmp_path / "report.doc")
    assert len(list(tmp_path.iterdir())) == 2


def test_a_missing_pdflatex_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(fc.InputError, match="needs the program pdflatex"):
        regression().save(tmp_path / "report.pdf")


def test_any_character_is_set_or_shown_by_its_code_point(compiled):
    rows = ("".join(map(chr, range(start, start + 3))) for start in range(0, 0x2300, 3))
    kept = r"Søren \input{x} 5% $ a--b | &#"
    body = "\n\n".join(map(escape, [kept, "Ж", *rows]))
    text = compiled(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    assert kept in text
    assert "[U+0416]" in text
