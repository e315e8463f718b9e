import math
from functools import cache

import numpy as np
import pytest
from scipy.linalg import eigh_tridiagonal
from scipy.special import roots_hermitenorm
from support.cumulants import connected_multigraphs, count_points, cumulant_from_moments

import feyncalc_nn as fc

RNG = np.random.default_rng(0)
FACTORS = RNG.normal(size=(3, 2, 2)) * 0.6
MIXTURE = fc.GaussianMixture(
    RNG.normal(size=(3, 2)), FACTORS @ FACTORS.transpose(0, 2, 1), targets=(0, 1, 2)
)


def product_rule(rules):
    """A tensor-product rule: broadcastable nodes for each axis, and weights that sum to 1."""
    weights = math.prod(np.ix_(*(w / w.sum() for _, w in rules)))
    return np.ix_(*(nodes for nodes, _ in rules)), weights


def cumulant_by_rule(pairs, entry, weights):
    moment = cache(lambda block: np.sum(weights * math.prod(entry(*pair) for pair in block)))
    return cumulant_from_moments(pairs, lambda block: moment(tuple(block)))


@pytest.mark.parametrize("edges", [1, 2, 3, 4])
def test_overlap_cumulants_equal_an_exact_gauss_hermite_rule(edges):
    moments, classes = fc.kernel_moments(MIXTURE, order=3), (0, 1, 2, 1)
    for pairs in connected_multigraphs(edges):
        points = count_points(pairs)
        if points + edges > 7:
            continue
        z, weights = product_rule([roots_hermitenorm(edges + 1)] * (2 * points))
        x = [
            [
                MIXTURE.means[c, k] + FACTORS[c, k, 0] * z[2 * i] + FACTORS[c, k, 1] * z[2 * i + 1]
                for k in (0, 1)
            ]
            for i, c in enumerate(classes[:points])
        ]

        def overlap(i, j, x=x):
            return (x[i][0] * x[j][0] + x[i][1] * x[j][1]) / 2

        expected = np.zeros(4)
        expected[edges - 1] = cumulant_by_rule(pairs, overlap, weights)
        assert moments.cumulant(pairs, classes) == pytest.approx(expected, abs=1e-11), pairs


MEANS, SPREADS = (0.8, 0.5), (0.6, 1.1)


def isotropic_mixture(dim):
    return fc.GaussianMixture(np.outer(MEANS, np.ones(dim)), [s**2 * np.eye(dim) for s in SPREADS])


def gamma_rule(points, shape):
    """Gauss–Laguerre by Golub and Welsch. SciPy's own weights overflow at these shapes."""
    n = np.arange(points)
    nodes, vectors = eigh_tridiagonal(2.0 * n + shape, np.sqrt(n * (n + shape - 1))[1:])
    return nodes, vectors[0] ** 2


def two_points(network, dim):
    """The kernel of one point of each class, on a rule for the five numbers that decide it.

    These are each point's part along the means, the squared length of the first point's
    remainder, the second point's part along that remainder, and the rest of its squared length.
    """
    normal = roots_hermitenorm(8)
    chi_squared = [gamma_rule(8, (dim - lost) / 2) for lost in (1, 2)]
    (z0, z1, along, half0, half1), weights = product_rule([normal] * 3 + chi_squared)
    a, b = (m * math.sqrt(dim) + s * z for m, s, z in zip(MEANS, SPREADS, (z0, z1), strict=True))
    p = (a**2 + SPREADS[0] ** 2 * 2 * half0) / dim
    q = (b**2 + SPREADS[1] ** 2 * (along**2 + 2 * half1)) / dim
    c = (a * b + SPREADS[0] * SPREADS[1] * np.sqrt(2 * half0) * along) / dim
    entries = {
        (0, 0): network.diagonal(p),
        (1, 1): network.diagonal(q),
        (0, 1): network.kernel_map(c, p, q),
    }
    return lambda i, j: entries[i, j], weights


@pytest.mark.parametrize(
    "network",
    [
        fc.Network(3, sigma_v2=1.3, sigma_w2=2, sigma_u2=0.7),
        fc.Network(2, "relu", sigma_w2=2, sigma_b2=0.1, kernel="ntk"),
        fc.Network(2, "gelu", residual=0.5),
    ],
    ids=["erf", "relu-ntk", "gelu"],
)
def test_fluctuating_norms_leave_a_residual_of_the_next_order(network):
    dims = (600, 1200)
    exact = [two_points(network, dim) for dim in dims]
    moments = [fc.kernel_moments(isotropic_mixture(dim), network, order=2) for dim in dims]
    shapes = [s for k in (1, 2, 3) for s in connected_multigraphs(k) if count_points(s) <= 2]
    for pairs in shapes:
        coarse, fine = (
            cumulant_by_rule(pairs, *rule) - np.cumsum(series.cumulant(pairs, (0, 1)))
            for rule, series in zip(exact, moments, strict=True)
        )
        if network.activation == "relu" and (0, 1) not in pairs:
            assert abs(fine[2]) < 1e-12  # ReLU's diagonal is linear in the norm.
        else:
            expected = np.maximum([1, 2, 3], len(pairs) - 1)
            assert np.log2(coarse / fine) == pytest.approx(expected, abs=0.15), pairs


def test_the_expansion_agrees_with_a_pool_drawn_from_the_mixture():
    task, network = isotropic_mixture(100), fc.Network(2, sigma_w2=2)
    expanded = fc.kernel_moments(task, network, order=3)
    measured = fc.kernel_moments(task.draw_pool(400, 0), network, order=2)
    for pairs in connected_multigraphs(2) + connected_multigraphs(3):
        if count_points(pairs) > 2:
            classes = (0, 1, 0, 1)
            gap = sum(expanded.cumulant(pairs, classes)) - sum(measured.cumulant(pairs, classes))
            # Student's t with nine degrees of freedom exceeds 5 once in 1,400 times.
            assert abs(gap) < 5 * measured.standard_error(pairs, classes), pairs


def test_a_class_at_the_origin():
    task = fc.GaussianMixture([[0, 0], [1, 1]], [np.zeros((2, 2)), np.eye(2)])
    for activation in ("relu", "tanh"):
        moments = fc.kernel_moments(task, fc.Network(2, activation), order=2)
        assert moments.cumulant([(0, 1)], (0, 1)) == (0, 0, 0)
        assert moments.cumulant([(0, 1), (1, 1)], (0, 1)) == (0, 0, 0)


def test_orders_beyond_the_limit_are_refused():
    with pytest.raises(fc.InputError, match="at most 3 for a non-linear network"):
        fc.kernel_moments(MIXTURE, fc.Network(1), order=4)
