"""Equations of diagrams have the weights that the textbooks give."""

import re
from functools import cache

import pytest
import sympy
from IPython.core.formatters import DisplayFormatter
from support.actions import langevin, regression, zero_dimensional
from support.manuscripts import CLASSES, manuscript
from support.matrix_models import MELONIC, QUARTIC, VECTOR, H, T, g, i, j, k, l, mean, phi, trace, z
from support.matrix_references import N

import feyncalc_nn as fc


def outline(latex):
    """The equation, with P for a picture and one * more for each of its dressed lines."""

    def mark(picture):
        return "P" + "*" * picture[0].count(r"\draw[black!")

    text = re.sub(r"(?s)\\makebox.*?\\end\{tikzpicture\}\}", mark, latex)
    text = re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text)
    layout = r"\\(begin|end)(\{.*?\}|group)|\\allowdisplaybreaks|\\quad|\\notag|\\\\|\\,|&"
    return " ".join(re.sub(layout, " ", text).split())


@cache
def dyson(name):
    if name == "wigner":
        x, other = fc.Field("x"), sympy.Symbol("j2")
        xt = fc.Field("xt", response_to=x)
        weight = -N * trace(H, 2) / 2 + xt[i] * (H[i, k] * x[k] - z * x[i] + other) + j * x[i]
        action = fc.Action(weight, sources=[j, other])
        series = fc.derive(fc.Observable.cumulant(j, other), action=action, order=6)
        return fc.dyson_equation(series, size=N)
    if name == "trees":
        field = fc.Field("y", 0)
        y, yt = field[()], fc.Field("yt", 0, response_to=field)[()]
        return fc.dyson_equation(mean(yt * (y - 1 - g * y**2), y, 8))
    weight, observed, order, coupling = {
        "vector": (VECTOR, phi[i] ** 2, 8, g / N),
        "planar": (QUARTIC, trace(H, 2), 13, g / N),
        "melonic": (MELONIC, T[i, k, l] ** 2, 6, g / N**1.5),
    }[name]
    return fc.dyson_equation(mean(weight, observed, order), size=N, scaling={g: coupling})


def test_a_term_is_the_sum_of_its_weighted_pictures():
    # ⟨φφ⟩ at this order: the tadpole of φ⁴, and the bubble and the tadpole of φ³, each with ½.
    term = zero_dimensional().terms[2]
    assert outline(term.latex(diagrams=True)) == r"\mathcal{O}_{2} = 1/2 P + 1/2 P + 1/2 P"
    written = outline(regression().latex(diagrams=True, label="eq:d"))
    assert written == r"\langle y_* \rangle = P + P + P + \cdots \label{eq:d}"


def test_a_combination_keeps_its_signs_and_an_incomplete_term_its_mark():
    assert " - " in outline(regression("test-variance").terms[1].latex(diagrams=True))
    assert "incomplete" in regression("mean", 2).terms[2].latex(diagrams=True)
    assert outline(regression("variance").terms[0].latex(diagrams=True)).endswith("= 0")


def test_pictures_that_are_not_drawn_are_counted():
    term = regression("loss", 3, "symmetric", "all").terms[3]
    written = outline(term.latex(diagrams=True))
    assert written.count("P") == 60
    assert written.endswith(rf"+ \text{{{term.diagram_count - 60} more}}")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vector", r"P* \simeq P + 1/2 P**"),
        ("melonic", r"P* \simeq P + 1/6 P****"),
        ("wigner", r"P* \simeq P + P**"),
        ("planar", r"P* \simeq P + 1/2 P** + 1/6 P**** + 1/4 P****** + \cdots"),
        ("trees", r"\mathcal{O} = P + 1/2 P + 1/2 P"),
    ],
)
def test_a_dyson_equation_is_drawn_from_its_skeletons(name, expected):
    written, _, note = outline(dyson(name).latex(diagrams=True)).partition(r" \text{(")
    assert ("routes" in note) == (name in ("melonic", "planar"))
    assert written.startswith(expected)
    assert written.endswith(r"\cdots") == (dyson(name).method == "fit")


def test_the_leading_series_and_its_family():
    large = fc.large_n(mean(VECTOR, phi[i] ** 2, 2), size=N, scaling={g: g / N})
    assert outline(large.latex()) == r"\mathcal{O} \simeq N - N g + 2 N g^{2} + \cdots"
    assert outline(large.latex(diagrams=True)).count("P") == sum(
        map(len, map(large.family, range(3)))
    )


def test_jupyter_shows_the_same_equations():
    for item, between in [
        (zero_dimensional().terms[2], r"\frac{1}{2}"),
        (dyson("vector"), r"\simeq"),
    ]:
        text = DisplayFormatter().format(item)[0]["text/markdown"]
        assert text.count("<img") == 3
        assert between in re.split("<img.*?>", text)[1]


@cache
def fragments():
    items = [regression("mean", 2, "symmetric", "all"), regression("test-variance").terms[1]]
    items += [langevin(), zero_dimensional(), regression("loss", 2).terms[2]]
    items += map(dyson, ["vector", "melonic", "wigner", "planar", "trees"])
    return [x.latex(width="column", label=f"e{n}", diagrams=True) for n, x in enumerate(items)]


@pytest.mark.parametrize("kind", CLASSES)
def test_pictures_fit_a_column(kind, compiled):
    assert f"({len(fragments())})" in compiled(manuscript(kind, fragments()))


def test_what_has_no_diagrams_is_refused():
    with pytest.raises(fc.InputError, match="needs a term or a derivation"):
        regression().total().latex(diagrams=True)
    with pytest.raises(fc.InputError, match="diagrams must be True or False"):
        regression().latex(diagrams="yes")
