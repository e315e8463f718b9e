import pytest
import sympy

from feyncalc_nn.kernels.activations.expressions import as_expression, x


@pytest.mark.parametrize(
    "text",
    [
        "x/(1 + abs(x))",
        "sin",
        " x^2/2 + -x^3  # a cubic",
        "0.1*3*x + x/3.0 + sqrt(2.0)",
        "0.1 + 0.2 + 0.3 - 1e-3*x**1.5",
        "0.5*x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x**3)))",
        "Piecewise((x, (x > 0) & ~(x >= 6)), (6, (x >= 6) | (x == 7)), (E**x - 1, True))",
        "max(x, 0.01*x) + Heaviside(x, 1) + x % 2 + x // 1_000",
        "tanh(x)**2001 + besselj(0, x) + gamma(x)",
    ],
)
def test_text_means_what_it_means_in_sympy(text):
    """Checkpoints store the expression, so it must not change even by rounding."""
    expected = sympy.sympify(text, locals={"x": x, "max": sympy.Max})
    assert as_expression(text) == as_expression(expected)


def test_typography_is_read():
    assert as_expression("x² − 2·x") == x**2 - 2 * x
