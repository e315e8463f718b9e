import pytest

import feyncalc_nn as fc

E2 = "((1 - exp(-lam*t)*(1 + lam*t))/lam^2)"
E1 = "((1 - exp(-lam*t))/lam)"
VARIANCE = (
    f"y^2*D*((K + (D-1)*v)*{E1}^2 - 4*b*v*(D-1)*{E1}*{E2} + 2*b^2*(D-1)*(K + 2*v*(D-2))*{E2}^2)"
)


@pytest.mark.parametrize(
    ("observable", "order", "blocks"),
    [("test-variance", 2, "symmetric"), ("loss", 1, 1)],
)
def test_derived_forms_equal_differences_of_the_matrix_exponential(observable, order, blocks):
    options = {"observable": observable, "order": order, "blocks": blocks, "disorder": "all"}
    result = fc.verify(**options, time=True, trials=0)
    assert result.dense.passed
    assert result.scaling.exponent == pytest.approx(order + 1, abs=0.1)


def test_a_typed_formula_passes_all_three_checks(cli):
    run = cli("verify", "--time", "--observable", "variance", "--formula", VARIANCE, "--json")
    assert run.code == 0
    assert [run.json[name]["passed"] for name in ("dense", "scaling", "simulation")] == [True] * 3


@pytest.mark.parametrize(
    "wrong",
    [
        VARIANCE.replace("4*b*v", "4.000001*b*v"),
        VARIANCE.replace("exp(-lam*t)*(1 + lam*t)", "exp(-lam*t)"),
    ],
)
def test_a_wrong_coefficient_or_transient_fails(wrong):
    result = fc.verify(wrong, observable="variance", time=True, trials=0)
    assert "the matrix exponential gives" in result.dense.mismatch


def test_a_formula_in_t_needs_the_switch():
    with pytest.raises(fc.InputError, match="holds the time t, so pass time=True"):
        fc.verify(VARIANCE, observable="variance")
