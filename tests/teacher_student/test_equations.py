import math
import re
import subprocess

import pytest
from support.manuscripts import CLASSES, manuscript

import feyncalc_nn as fc

DERIVATIONS = {
    "gp": lambda: fc.Spectrum.equations(),
    "finite": lambda: fc.ReplicaTheory(5).equations(),
    "infinite": lambda: fc.ReplicaTheory(math.inf).equations(),
}


@pytest.mark.parametrize("name", DERIVATIONS)
def test_the_document_compiles_and_fits_the_page(name, tmp_path, program):
    DERIVATIONS[name]().save(tmp_path / "steps.tex")
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "steps.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout


@pytest.mark.parametrize("kind", CLASSES)
def test_numbered_fragments_fit_a_column(kind, tmp_path, program, request):
    if kind == "revtex":
        request.getfixturevalue("revtex")
    fragments = [made().latex(width="column", label=name) for name, made in DERIVATIONS.items()]
    (tmp_path / "steps.tex").write_text(manuscript(kind, fragments))
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "steps.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Overfull" not in run.stdout
    keys = (tmp_path / "steps.aux").read_text()
    assert r"\newlabel{gp:(9)}{{{9}}" in keys
    assert r"\newlabel{finite:free-energy}" in keys


def test_a_broken_equation_keeps_its_terms_and_signs():
    def bare(text):
        return re.sub(r"\\(begin|end)\{split\}|\\quad|\\\\|[&\s]", "", text)

    for made in DERIVATIONS.values():
        assert bare(made().latex(width=150)) == bare(made().latex())
    assert "split" in DERIVATIONS["finite"]().latex(width=150)


def test_a_fragment_and_a_notebook_show_every_equation():
    equations = fc.ReplicaTheory().equations()
    assert equations.latex().count(r"\begin{equation*}") == len(equations)
    assert "documentclass" not in equations.latex()
    assert r"$$\frac{q}{1 - q} = " in equations._repr_markdown_()
