import math
from fractions import Fraction

import numpy as np
import pytest

import feyncalc_nn as fc
from feyncalc_nn.regression.series.perturbative import series_limits, series_terms
from feyncalc_nn.regression.verify.enumeration import exact_observables

PAPER = {"targets": (-1, 1), "test_index": 0, "ridge": 0.8}


def moments(p=0.8, dim=50, order=2):
    return fc.kernel_moments(fc.SyntheticTask(p, dim), fc.Network(), order=order)


def test_the_series_at_two_points():
    terms = series_terms(moments(), counts=[(1, 1)], order=2, **PAPER)
    assert -terms[:, 0] == pytest.approx(
        [1 / 3, -80 / 2187 / 50, -17360 / 531441 / 50**2], rel=1e-14
    )


def test_gaussian_terms_alone_make_order_2_worse():
    options = {"counts": [(10, 10), (50, 50)], "order": 2, **PAPER}
    gaussian = series_terms(moments(), disorder="gaussian", **options).sum(axis=0)
    assert -gaussian == pytest.approx([0.80780, 0.88726], abs=6e-6)
    assert -series_terms(moments(), **options).sum(axis=0) == pytest.approx(
        [0.81249, 0.92917], abs=6e-6
    )


@pytest.mark.parametrize(
    ("observable", "targets", "test_index"),
    [("mean", (0, 1), 1), ("loss", (0, 3), 1), ("loss", (-1, 1), 1), ("variance", (-2, 2), 0)],
)
def test_the_numeric_series_converges_to_exact_enumeration(observable, targets, test_index):
    setting = {"targets": targets, "test_index": test_index, "ridge": 0.8}
    residuals = []
    for dim in (1000, 2000):
        options = {"counts": [(1, 1)], "observable": observable, "order": 2, **setting}
        terms = series_terms(moments(dim=dim), **options)
        exact = exact_observables(p=0.8, dim=dim, counts=(1, 1), **setting)[observable]
        residuals.append(np.cumsum(terms[:, 0]) - float(exact))
    assert np.log2(residuals[0] / residuals[1]) == pytest.approx([1, 2, 3], abs=0.1)


@pytest.mark.parametrize("size", [0, 1, 2, 10**6, 10**12, 10**15])
def test_a_huge_size_and_a_tiny_gap_lose_no_digit(size):
    p, ridge = 1 - Fraction(1, 10**10), 1e-9
    u = (2 * p - 1) ** 2
    b, c, K, v = u, 1 - u + Fraction(ridge), (1 - u**2) / 50, u * (1 - u) / 50
    bracket = b * (K - 4 * v) * (c + (size - 2) * b) - v * c * (c + (size - 4) * b)
    expected = [size * b / (c + size * b), size * (size - 1) * bracket / (c * (c + size * b) ** 3)]
    counts = [(size // 2, size - size // 2)]
    terms = series_terms(moments(float(p), order=1), counts=counts, **{**PAPER, "ridge": ridge})
    assert -terms[:, 0] == pytest.approx(list(map(float, expected)), rel=1e-13, abs=0)


def test_limits_are_finite_only_where_they_exist():
    options = {"fractions": (0.3, 0.7), **PAPER}
    assert series_limits(moments(0.6), order=2, **options) == pytest.approx([-1, 0.24, math.inf])
    assert series_limits(moments(0.6), observable="loss", **options)[0] == 0
    with pytest.raises(fc.InputError, match="b vanishes"):
        series_limits(moments(0.5), **options)


@pytest.mark.parametrize(("p", "fractions"), [(0.500001, (0.5, 0.5)), (0.8, (1e-9, 1 - 1e-9))])
def test_a_direction_that_is_learnt_late_is_not_taken_for_divergence(p, fractions):
    biased = fc.kernel_moments(fc.SyntheticTask(p, 50), fc.Network(sigma_b2=1), order=0)
    assert series_limits(biased, fractions=fractions, order=0, **PAPER) == pytest.approx([-1])


def test_a_singular_mean_kernel_is_refused():
    with pytest.raises(fc.InputError, match="singular"):
        series_terms(moments(1.0), counts=[(2, 2)], **{**PAPER, "ridge": 0.0})
