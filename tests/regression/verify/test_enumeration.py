from fractions import Fraction

import pytest
from support import plain_regression as plain

import feyncalc_nn as fc
from feyncalc_nn.regression.verify.enumeration import exact_observables


def test_reference_value():
    mean = exact_observables(p=0.8, dim=50, counts=(1, 1), ridge=0.8)["mean"]
    assert float(mean) == pytest.approx(-0.332588407662697, abs=1e-15)


@pytest.mark.parametrize(
    ("p", "dim", "counts", "test_index"),
    [
        (0.8, 5, (1, 0), 0),
        (0.3, 4, (1, 1), 1),
        (0.7, 4, (0, 2), 0),
        (0.8, 3, (2, 1), 0),
        (0.6, 3, (1, 2), 1),
        (0.5, 2, (3, 0), 0),
        (1.0, 2, (2, 1), 0),
        (0.0, 1, (1, 1), 0),
    ],
)
def test_equals_a_sum_over_every_pixel_of_every_point(p, dim, counts, test_index):
    options = {"ridge": 0.3, "targets": (-0.5, 2), "test_index": test_index, "sigma_v2": 1.5}
    literal = plain.whole_synthetic_task(p, dim, counts, **options)
    del literal["error"]
    exact = exact_observables(p=p, dim=dim, counts=counts, **options)
    assert {name: float(value) for name, value in exact.items()} == pytest.approx(
        literal, abs=1e-12
    )


def test_keeps_the_digits_asked_for():
    """One point predicts y u/(1 + ridge) on average, whatever the dimension."""
    exact = exact_observables(p=0.8, dim=37, counts=(1, 0), ridge=Fraction(1, 7), digits=200)
    assert abs(exact["mean"] + Fraction(9, 25) / Fraction(8, 7)) < Fraction(1, 10**200)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"counts": (2, 2)}, "size must be at most 3"),
        ({"counts": (1, 1, 1)}, "two classes"),
        ({"dim": 390}, "cases"),
        ({"ridge": 0}, "ridge must be positive"),
        ({"p": 1.1}, "p must be at most 1"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(fc.InputError, match=message):
        exact_observables(**{"p": 0.8, "dim": 5, "counts": (2, 1), "ridge": 1} | changes)
