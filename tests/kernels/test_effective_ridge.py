import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feyncalc_nn.kernels.effective_ridge import effective_ridge


def one_level(value, count, size, ridge):
    """With one eigenvalue the equation is a quadratic."""
    with mpmath.workdps(120):
        value, ridge = mpmath.mpf(value), mpmath.mpf(ridge)
        half = (ridge + (count - size) * value) / 2
        return float(half + mpmath.sqrt(half**2 + ridge * size * value))


@given(
    value=st.floats(-12, 6).map(lambda power: 10.0**power),
    count=st.integers(1, 10**9),
    size=st.integers(0, 10**15),
    ridge=st.floats(-20, 6).map(lambda power: 10.0**power),
)
def test_one_level_solves_its_quadratic(value, count, size, ridge):
    found = effective_ridge([value], [count], size=size, ridge=ridge)
    assert found == pytest.approx(one_level(value, count, size, ridge), rel=1e-12, abs=0)


@pytest.mark.parametrize("size", [49, 50, 51])
@pytest.mark.parametrize("ridge", [0, 1e-30, 1e-12])
def test_digits_survive_where_the_size_meets_the_number_of_modes(size, ridge):
    found = effective_ridge([0.02], 50, size=size, ridge=ridge)
    assert found == pytest.approx(one_level(0.02, 50, size, ridge), rel=1e-12, abs=0)


def test_several_levels_satisfy_the_equation():
    levels = [(0.3, 1), (0.01, 20), (0.0, 7), (1e-6, 4000)]
    kappa = effective_ridge(*zip(*levels, strict=True), size=100, ridge=0.05)
    unlearnt = sum(n * kappa * value / (kappa + 100 * value) for value, n in levels)
    assert kappa == pytest.approx(0.05 + unlearnt, rel=1e-13)


def test_a_kernel_without_modes_leaves_the_ridge():
    assert effective_ridge([0.0], [3], size=10, ridge=0.2) == 0.2
