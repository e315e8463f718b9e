import subprocess

import pytest
import sympy as sp

import feyncalc_nn as fc

PAIRS = {"a": [(0, 0)], "b": [(0, 1)], "K": [(0, 1), (0, 1)], "v": [(0, 1), (0, 2)]}
TASK = fc.SyntheticTask(0.7, 30)


def same(expression, text):
    """Equal at a generic point, with the symbols matched by name."""
    other = sp.sympify(text)
    names = sorted({symbol.name for symbol in expression.free_symbols | other.free_symbols})
    point = {name: sp.Rational(1, 2) + sp.Rational(n, 37) for n, name in enumerate(names)}
    first, second = (
        side.xreplace({symbol: point[symbol.name] for symbol in side.free_symbols}).evalf(30)
        for side in (expression, other)
    )
    return abs(first - second) < 1e-25


def test_equations_53_and_57_with_unequal_diagonals():
    formulas = fc.moment_map(fc.Network(1))
    assert same(formulas.kernel, "2/pi*asin(2*K_ab/sqrt((1 + 2*K_aa)*(1 + 2*K_bb)))")
    assert same(formulas.slope_kernel, "4/pi/sqrt((1 + 2*K_aa)*(1 + 2*K_bb) - 4*K_ab**2)")


def test_equations_54_to_61_with_the_missing_factor_of_58():
    paper = fc.moment_map(fc.Network(1), mean_shift=False)
    ratio = "(2*sigma_v**2*u/(1 + 2*sigma_v**2))"
    factor = f"(sigma_u**2*4/(pi*(1 + 2*sigma_v**2))/sqrt(1 - {ratio}**2))**2*sigma_v**4/N_dim"
    diagonal = "4/pi*atan(sqrt(1 + 4*sigma_v**2)) - 1"
    assert same(paper.written_out("a"), f"sigma_u**2*({diagonal}) + sigma_reg**2")
    assert same(paper.written_out("b"), f"sigma_u**2*2/pi*asin({ratio})")
    assert same(paper.written_out("K"), f"{factor}*(1 - u**2)")
    assert same(paper.written_out("v"), f"{factor}*u*(1 - u)")


def test_the_mean_shift_that_55_leaves_out():
    f = fc.moment_map(fc.Network(2), mean_shift=False).written_out("b")
    symbols = {symbol.name: symbol for symbol in f.free_symbols}
    u = symbols["u"]
    shifted = f + f.diff(u, 2) * (1 - u**2) / (2 * sp.Symbol("N_dim"))
    assert same(fc.moment_map(fc.Network(2)).written_out("b"), shifted)


def test_equation_63_has_one_factor_and_one_gain_for_each_activation():
    formulas = fc.moment_map(fc.Network(3))
    assert same(formulas.K, "sigma_v**4*kappa/N_dim*(chi_1*chi_2*chi_3)**2")
    definitions = {symbol.name: value for symbol, value in formulas.definitions.items()}
    assert same(definitions["chi_2"], "sigma_w**2*4/pi/sqrt((1 + 2*a_1)**2 - 4*b_1**2)")
    assert same(definitions["chi_3"], "sigma_u**2*4/pi/sqrt((1 + 2*a_2)**2 - 4*b_2**2)")


@pytest.mark.parametrize("mean_shift", [True, False])
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    "network",
    [
        fc.Network(sigma_v2=2),
        fc.Network(2, "linear", sigma_w2=3),
        fc.Network(6, sigma_v2=1.2, sigma_w2=1.5, sigma_u2=0.7),
        fc.Network(3, "relu", sigma_w2=2, sigma_b2=0.1, residual=0.5),
    ],
    ids=["depth-0", "linear", "erf", "relu"],
)
def test_the_formulas_give_the_numbers(network, order, mean_shift):
    moments = fc.kernel_moments(TASK, network, order=order, mean_shift=mean_shift)
    expected = {name: float(sum(moments.cumulant(p, (0, 0, 0)))) for name, p in PAIRS.items()}
    expected["a"] += 0.3
    formulas = fc.moment_map(network, order=order, mean_shift=mean_shift)
    assert formulas.evaluate(TASK, ridge=0.3) == pytest.approx(expected, rel=1e-11)


def test_the_latex_compiles(program, tmp_path):
    formulas = fc.moment_map(fc.Network(2), order=2)
    preamble = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "map.tex").write_text(preamble + formulas.latex() + r"\end{document}")
    command = [program("pdflatex"), "-halt-on-error", "map.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
    assert r"\arcsin" in formulas._repr_latex_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.moment_map(fc.Network(1, "tanh")), "no closed form"),
        (lambda: fc.moment_map(fc.Network(1, kernel="ntk")), "NTK"),
        (lambda: fc.moment_map(fc.Network.from_layers(fc.Dense())), "built from layers"),
        (lambda: fc.moment_map(fc.Network(101)), "depth must be at most"),
        (lambda: fc.moment_map(fc.Network(1), order=3), "order"),
        (lambda: fc.moment_map(fc.Network(7)).written_out("b"), "depth must be at most"),
        (lambda: fc.moment_map(fc.Network(1)).written_out("c"), "name"),
        (lambda: fc.moment_map(fc.Network(1)).evaluate(TASK.draw_pool(3, 0)), "SyntheticTask"),
        (lambda: fc.moment_map(fc.Network(1, "relu")).evaluate(fc.SyntheticTask(1)), "singular"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(fc.InputError, match=message):
        call()
