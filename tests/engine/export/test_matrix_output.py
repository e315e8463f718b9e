"""LaTeX and pictures of actions whose fields have several indices."""

import shutil

import numpy as np
import pytest
from support.matrix_models import MELONIC, QUARTIC, XBAR, H, T, X, a, i, k, l, mean, trace, wishart

import feyncalc_nn as fc
from feyncalc_nn.engine.diagrams.diagram import lines_of
from feyncalc_nn.engine.export import report
from feyncalc_nn.engine.export.drawing import layout
from feyncalc_nn.engine.export.drawing.picture import sample


def bare(latex):
    return "".join(latex.replace("\\,", "").split())


def test_an_action_is_written_along_its_traces_with_its_shapes():
    written = bare(fc.Action(-XBAR[i, a] * X[i, a] + wishart(2, XBAR) + QUARTIC).latex())
    assert r"M_{\alpha\beta}M_{\beta\gamma}M_{\gamma\delta}M_{\delta\alpha}" in written
    assert r"M\text{Hermitian,ofsize}N\timesN" in written
    assert r"X\text{ofsize}N\timesP" in written


def test_rules_and_diagrams_are_written_in_deltas_and_sizes():
    series = mean(QUARTIC, trace(H, 2), 1)
    line = r"M_{\alpha\beta}M_{\gamma\delta}\rangle&=\delta_{\alpha\delta}\delta_{\beta\gamma}"
    assert line in bare(series.rules.latex())
    assert "{-}Ng(2N^{2}+1)" in bare(series.terms[1].diagrams[0].latex())


@pytest.mark.parametrize(
    ("weight", "observed", "strands"), [(QUARTIC, trace(H, 2), 2), (MELONIC, T[i, k, l] ** 2, 3)]
)
def test_a_line_has_a_strand_for_each_index(weight, observed, strands):
    (diagram,) = mean(weight, observed, 1).terms[1].diagrams
    strokes = layout.of_diagram(diagram).strokes
    assert len(strokes) == strands * diagram.graph.number_of_edges()
    for first, second in zip(strokes[::strands], strokes[1::strands], strict=True):
        gaps = np.abs(sample(first.points) - sample(second.points))
        assert 0.03 < gaps.min() <= gaps.max() < 0.08


def test_a_random_matrix_arches_over_the_line_of_its_resolvent():
    x = fc.Field("x")
    xt = fc.Field("xt", response_to=x)
    weight = -trace(H, 2) - xt[i] * (x[i] - H[i, k] * x[k] - 1)
    diagrams = mean(weight, x[i], 4).terms[4].diagrams
    assert len(diagrams) == 3
    for diagram in diagrams:
        drawn = layout.sketch(diagram)
        assert {place.imag for place in drawn.places.values()} == {0}
        for number, (tail, head, line) in enumerate(lines_of(diagram)):
            curve = drawn.lines[number]
            assert {curve[0], curve[-1]} == {drawn.places[tail], drawn.places[head]}
            assert (sample(curve).imag.max() > 0.4) == (line.head == H)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_report_of_a_long_trace_compiles(tmp_path):
    series = mean(-trace(H, 2) / 2, trace(H, 16))
    assert "other orders of the legs" in series.save(tmp_path / "moment.tex").read_text()
    assert series.save(tmp_path / "moment.pdf").read_bytes().startswith(b"%PDF")


def test_the_report_of_a_long_series_draws_only_the_short_lists(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_DRAWN", 3)
    text = mean(QUARTIC, trace(H, 2), 13).save(tmp_path / "planar.tex").read_text()
    assert "Diagram 2.3" in text
    assert "Diagram 3.1" not in text
    assert text.count("Closed form") == 14
