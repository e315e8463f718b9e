import math
import subprocess

import pytest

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


def test_a_fragment_and_a_notebook_show_every_equation():
    equations = fc.ReplicaTheory().equations()
    assert equations.latex().count(r"\begin{equation*}") == len(equations)
    assert "documentclass" not in equations.latex()
    assert r"$$\frac{q}{1 - q} = " in equations._repr_markdown_()
