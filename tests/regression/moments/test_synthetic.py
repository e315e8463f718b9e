import itertools
import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy.stats import binom
from support.cumulants import connected_multigraphs, count_points, cumulant_from_moments

import feyncalc_nn as fc

TASK = fc.SyntheticTask(0.8, 50)


def enumerated_cumulant(pairs, classes, dim, p=Fraction(4, 5)):
    """Over every value of every pixel, in exact rationals. Half the pattern is +1, half −1."""
    points = count_points(pairs)
    states = np.array(list(itertools.product([1, -1], repeat=points * dim)))
    chances = np.array([p**n * (1 - p) ** (points * dim - n) for n in (states > 0).sum(1).tolist()])
    pattern = np.where(np.arange(dim) < dim // 2, 1, -1) * (-1) ** np.array(classes)[:points, None]
    x = states.reshape(-1, points, dim) * pattern

    @cache
    def moment(block):
        product = math.prod((x[:, i] * x[:, j]).sum(axis=1) for i, j in block)
        return chances @ product.astype(object) / dim ** len(block)

    return cumulant_from_moments(pairs, lambda block: moment(tuple(block)))


def test_equation_15():
    moments = fc.kernel_moments(TASK, fc.Network(sigma_v2=2))
    u = Fraction(9, 25)
    assert moments.cumulant([(0, 0)], [1]) == (2, 0)
    assert moments.cumulant([(0, 1)], [0, 1]) == (-2 * u, 0)
    assert moments.cumulant([(0, 1), (1, 0)], [0, 1]) == (0, 4 * (1 - u**2) / 50)
    assert moments.cumulant([(0, 0), (0, 1)], [0, 1]) == (0, 0)
    for classes in itertools.product([0, 1], repeat=3):
        sign = 1 if classes[1] == classes[2] else -1
        assert moments.cumulant([(0, 1), (0, 2)], classes) == (0, sign * 4 * u * (1 - u) / 50)


SIX_EDGES = [
    ((0, 1),) * 6,
    tuple(itertools.combinations(range(4), 2)),
    ((0, 1), (0, 1), (1, 2), (2, 3), (3, 4), (0, 4)),
    ((0, 1), (1, 2), (1, 3), (3, 4), (4, 5), (4, 6)),
]


@pytest.mark.parametrize(
    ("shapes", "dim"),
    [(connected_multigraphs(k), 2) for k in (1, 2, 3)]
    + [(connected_multigraphs(4), 1), (SIX_EDGES, 1), (SIX_EDGES[:1], 3)],
)
def test_linear_cumulants_are_exact(shapes, dim):
    moments, classes = fc.kernel_moments(fc.SyntheticTask(0.8, dim), order=5), (0, 1, 0, 0, 1, 1, 0)
    for pairs in shapes:
        expected = [0] * 6
        expected[len(pairs) - 1] = enumerated_cumulant(pairs, classes, dim)
        parts = moments.cumulant(pairs, classes)
        assert list(parts) == expected
        assert all(isinstance(part, Fraction) for part in parts)


def exact_on_three_points(network, dim, classes):
    """Every cumulant among three points, from the multinomial law of their pixels' agreements."""
    p = 0.8
    chance = np.array([p**3 + (1 - p) ** 3, *[p * (1 - p)] * 3])
    # The number of pixels in which just that point differs, as far as it has any weight.
    likely = np.flatnonzero(binom.pmf(np.arange(dim + 1), dim, chance[1]) > 1e-18)
    odd_one = np.ix_(likely, likely, likely)
    weight, left = 1.0, dim
    for index, count in enumerate(odd_one):
        share = chance[index + 1] / (chance[0] + chance[index + 1 :].sum())
        chances = binom.pmf(count.ravel(), np.arange(dim + 1)[:, None], share)
        weight, left = weight * chances[np.maximum(left, 0), count - likely[0]], left - count
    values = network.kernel_map(1 - 2 * np.arange(dim + 1) / dim, 1, 1)

    def entry(i, j):
        differing = np.minimum(odd_one[i] + odd_one[j], dim)
        return values[differing if classes[i] == classes[j] else dim - differing]

    def cumulant(pairs):
        means = [np.sum(weight * entry(*pair)) for pair in pairs]
        centred = (entry(*pair) - mean for pair, mean in zip(pairs, means, strict=True))
        return means[0] if len(pairs) == 1 else np.sum(weight * math.prod(centred))

    return cumulant


@pytest.mark.parametrize(
    "network",
    [
        fc.Network(6),
        fc.Network(2, "relu", sigma_w2=2, sigma_b2=0.1),
        fc.Network(3, "gelu", sigma_v2=1.5, sigma_u2=2, residual=0.5, kernel="ntk"),
    ],
    ids=["erf", "relu", "gelu-ntk"],
)
def test_the_residual_after_order_n_falls_as_the_next_power_of_the_dimension(network):
    classes, dims = (0, 0, 1), (240, 480)
    shapes = [s for k in (1, 2, 3) for s in connected_multigraphs(k) if count_points(s) <= 3]
    exact = [exact_on_three_points(network, dim, classes) for dim in dims]
    moments = [fc.kernel_moments(fc.SyntheticTask(0.8, dim), network, order=3) for dim in dims]
    for pairs in shapes:
        if all(i != j for i, j in pairs):
            coarse, fine = (
                truth(pairs) - np.cumsum(series.cumulant(pairs, classes))
                for truth, series in zip(exact, moments, strict=True)
            )
            expected = np.maximum(np.arange(1, 5), len(pairs) - 1)
            assert np.log2(coarse / fine) == pytest.approx(expected, abs=0.3), pairs


def test_order_five_of_the_mean():
    network, residuals = fc.Network(2, sigma_w2=2), []
    for dim in (50, 100):
        agreeing = np.arange(dim + 1)
        exact = binom.pmf(agreeing, dim, 0.68) @ network.kernel_map(2 * agreeing / dim - 1, 1, 1)
        moments = fc.kernel_moments(fc.SyntheticTask(0.8, dim), network, order=5)
        residuals.append(exact - sum(moments.cumulant([(0, 1)], (0, 0))))
    assert np.log2(residuals[0] / residuals[1]) == pytest.approx(6, abs=0.3)


@pytest.mark.parametrize(
    ("mean_shift", "correction"), [(False, -0.00325), (True, -0.00325 + 0.00214)]
)
def test_the_deep_erf_reference_values_through_equations_39_and_40(mean_shift, correction):
    moments, size = fc.kernel_moments(TASK, fc.Network(6), mean_shift=mean_shift), 10
    a = moments.cumulant([(0, 0)], [0])[0] + 1
    b, shift = moments.cumulant([(0, 1)], [0, 0])
    K, v = (moments.cumulant([(0, 1), (0, j)], [0, 0, 0])[1] for j in (1, 2))
    lam = a - b + b * size
    bracket = K * b * (b * size + a - 3 * b) - v * (
        size * b * (a + 3 * b) + a * a - 2 * a * b - 7 * b * b
    )
    first = size * (size - 1) * bracket / ((a - b) * lam**3) + shift * size * a / lam**2
    assert b * size / lam == pytest.approx(0.32561, abs=5e-6)
    assert first == pytest.approx(correction, abs=1e-5)


@pytest.mark.parametrize("kernel", ["nngp", "ntk"])
def test_without_variability_relu_has_no_derivative_but_needs_none(kernel):
    network = fc.Network(3, "relu", kernel=kernel)
    moments = fc.kernel_moments(fc.SyntheticTask(1, 50), network, order=2)
    assert moments.cumulant([(0, 1)], (0, 0)) == (network.diagonal(1), 0, 0)
    assert moments.cumulant([(0, 1), (0, 2)], (0, 0, 1)) == (0, 0, 0)


@pytest.mark.parametrize("bias", [0, 0.5])
@pytest.mark.parametrize("gain", [0.01, 1.5, 100])
@pytest.mark.parametrize("activation", ["erf", "relu", "tanh"])
def test_depth_50_gives_the_enumerated_mean(activation, gain, bias):
    network, dim = fc.Network(50, activation, sigma_w2=gain, sigma_b2=bias), 400
    moments = fc.kernel_moments(fc.SyntheticTask(0.8, dim), network, order=2)
    agreeing = np.arange(200, 345)
    exact = binom.pmf(agreeing, dim, 0.68) @ network.kernel_map(2 * agreeing / dim - 1, 1, 1)
    assert sum(moments.cumulant([(0, 1)], (0, 0))) == pytest.approx(exact, rel=1e-6, abs=0)
    assert moments.cumulant([(0, 1), (0, 1)], (0, 0))[1] >= 0


def test_labels_do_not_matter_and_independent_entries_have_no_cumulant():
    moments = fc.kernel_moments(TASK, fc.Network(2, "relu"), order=2)
    assert moments.cumulant([(2, 0), (3, 2)], (1, 0, 0, 0)) == pytest.approx(
        moments.cumulant([(0, 1), (0, 2)], (0, 0, 1))
    )
    assert moments.cumulant([(0, 1), (2, 3)], (0, 0, 0, 0)) == (0, 0, 0)
    assert moments.cumulant([(0, 1)] * 4, (0, 0)) == (0, 0, 0)
    assert moments.replicates() == ()
    assert moments.standard_error([(0, 1)], (0, 0)) == 0
    assert moments.settings() == {"order": 2, "method": "expanded", "mean_shift": True}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.kernel_moments("mnist"), "task must be"),
        (lambda: fc.kernel_moments(TASK, "erf"), "network must be"),
        (lambda: fc.kernel_moments(TASK, order=-1), "order"),
        (lambda: fc.kernel_moments(TASK, fc.Network(1), order=6), "order must be at most 5"),
        (lambda: fc.kernel_moments(TASK, mean_shift="no"), "mean_shift"),
        (lambda: fc.kernel_moments(TASK).cumulant((0, 1), (0, 0)), "pairs must be pairs"),
        (lambda: fc.kernel_moments(TASK).cumulant([], (0, 0)), "at least one"),
        (lambda: fc.kernel_moments(TASK).cumulant([(0, 2)], (0, 0)), "no class for the point 2"),
        (lambda: fc.kernel_moments(TASK).cumulant([(0, 1)], (0, 2)), "class index"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(fc.InputError, match=message):
        call()
