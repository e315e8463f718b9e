import base64
import json
import re

import matplotlib.pyplot as plt
from IPython.core.formatters import DisplayFormatter
from support.actions import quietly, regression, zero_dimensional
from support.reading import evaluate, exact, latex_equations, random_point, with_definitions

import feyncalc_nn as fc


def shown(item):
    return DisplayFormatter().format(item)[0]


def test_every_object_shows_itself_without_opening_a_figure():
    derivation, figures = regression(), plt.get_fignums()
    term = derivation.terms[1]
    form = term.closed_form
    for item in (derivation.action, derivation.averaged_action, form, form.large_size(1)):
        assert re.fullmatch(
            r"\$\$\\begin\{aligned\}.*\\end\{aligned\}\$\$", shown(item)["text/latex"]
        )
    for item, pictures in [(derivation.rules, 5), (term, 2), (derivation, 3)]:
        assert shown(item)["text/markdown"].count("<img") == pictures
    bundle = shown(term.diagrams[0])
    assert "<svg" in bundle["image/svg+xml"]
    assert base64.b64decode(bundle["image/png"]).startswith(b"\x89PNG")
    assert plt.get_fignums() == figures


def test_the_formula_shown_is_the_one_derived():
    form = regression("mean", 2).terms[2].closed_form
    equations, point = latex_equations(shown(form)["text/latex"]), random_point(form.symbols)
    values = with_definitions(equations, point, {"c", r"\lambda"})
    assert evaluate(equations[0][2], values) == exact(form.expression, point)


def test_a_huge_result_does_not_flood_the_notebook():
    term = regression("loss", 3, "symmetric", "all").terms[3]
    assert len(json.dumps(shown(term.closed_form))) < 200
    text = shown(term)["text/markdown"]
    assert text.count("<img") == 12
    assert "336 more" in text
    assert "too long" in text


def test_a_users_name_is_not_read_as_markup():
    action = zero_dimensional().action
    observable = fc.Observable.cumulant(*action.sources).named("<b>*a* $x$", "G")
    text = shown(quietly(observable, order=0, action=action, blocks=fc.Blocks()))["text/markdown"]
    assert r"&lt;b&gt;\*a\* <span>$</span>x<span>$</span>" in text
