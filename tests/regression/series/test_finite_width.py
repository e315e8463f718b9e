"""The derived 1/n terms, against exact posteriors and dense sums that use no diagram."""

import itertools

import mpmath
import numpy as np
import pytest

import feyncalc_nn as fc

U, RIDGE = 0.36, 0.8


def block_kernel(diagonal, means, classes):
    kernel = np.array(means)[np.ix_(classes, classes)]
    np.fill_diagonal(kernel, np.array(diagonal)[classes])
    return kernel


def gaussian_process(kernel, y):
    """The evidence, and the first two moments at point 0. The kernel holds the ridge."""
    dual = np.linalg.solve(kernel[1:, 1:], y)
    mean = kernel[0, 1:] @ dual
    variance = kernel[0, 0] - kernel[0, 1:] @ np.linalg.solve(kernel[1:, 1:], kernel[0, 1:])
    evidence = np.exp(-y @ dual / 2) / np.sqrt(np.linalg.det(kernel[1:, 1:]))
    return evidence * np.array([1, mean, variance + mean**2])


def annealed_coefficient(kernel, y, directions, observable, step=1e-3):
    """The response to K ± εΔ, each weighted by its evidence, for V = Σ Δ ⊗ Δ."""
    z, first, second = centre = gaussian_process(kernel, y)
    moved = (
        gaussian_process(kernel + s * step * d, y) - centre for d in directions for s in (1, -1)
    )
    dz, d_first, d_second = sum(moved) / (2 * step**2)
    mean = (d_first - first * dz / z) / z
    return mean if observable == "mean" else (d_second - second * dz / z - 2 * first * mean) / z


@pytest.mark.parametrize(("observable", "count"), [("mean", 6), ("posterior-variance", 12)])
def test_general_blocks_match_a_dense_annealed_average(observable, count):
    rng, classes = np.random.default_rng(0), [0, 0, 0, 0, 0, 1, 1, 1, 1]
    kernel = block_kernel([1.9, 1.4], [[0.5, -0.2], [-0.2, 0.3]], classes)
    # Any V with the symmetry of the blocks: one perturbation, averaged over relabellings.
    seed = rng.normal(size=(9, 9)) / 4
    seed += seed.T
    orders = itertools.product(
        itertools.permutations(range(5)), itertools.permutations(range(5, 9))
    )
    directions = np.array([seed[np.ix_(a + b, a + b)] for a, b in orders])
    directions /= np.sqrt(len(directions))
    _, values, rows = np.linalg.svd(directions.reshape(-1, 81), full_matrices=False)
    directions = (values[:, None] * rows).reshape(-1, 9, 9)

    term = fc.derive(observable, blocks=2, width=True).terms[1]
    numbers = {
        "a1": 1.9,
        "a2": 1.4,
        "b11": 0.5,
        "b12": -0.2,
        "b22": 0.3,
        "D1": 4,
        "D2": 4,
        "y1": 0.7,
        "y2": -1.2,
        "n": 1,
    }
    for symbol in term.closed_form.symbols:
        if symbol.name.startswith("V_"):
            _, letters, labels = symbol.name.split("_")
            a, b, c, d = (5 * (labels[n] == "2") + n for n in map("ijkl".index, letters))
            numbers[symbol.name] = directions[:, a, b] @ directions[:, c, d]
    y = np.repeat([0.7, -1.2], 4)
    assert len(term.diagrams) == count
    expected = annealed_coefficient(kernel, y, directions, observable)
    assert term.closed_form(**numbers) == pytest.approx(expected, rel=1e-5)


def linear_posterior(size, width):
    """The mean and the variance on the mirrored blocks at depth 1, by the integral over t."""

    def moments(t):
        c = t * (1 - U) + RIDGE
        lam = c + t * U * size
        weight = mpmath.exp(width / 2 * (mpmath.log(t) - t + 1) - size / lam / 2) / t
        weight /= mpmath.sqrt(lam * c ** (size - 1))
        mean = t * U * size / lam
        return weight, weight * mean, weight * (t + RIDGE - t * U * mean + mean**2)

    z, first, second = (
        mpmath.quad(lambda t, n=n: moments(t)[n], [0, 0.7, 1, 1.3, 4]) for n in range(3)
    )
    return {"mean": first / z, "posterior-variance": second / z - (first / z) ** 2}


@pytest.mark.parametrize("observable", ["mean", "posterior-variance"])
def test_the_residual_falls_as_the_inverse_square_of_the_width(observable):
    total = fc.derive(observable, width=True).total()
    values = {"a": 1 + RIDGE, "b": U, "D": 6, "y": 1}
    for name in ("iiii", "iiij", "iijj", "ijij", "iijk", "ijik", "ijkl"):
        a, b, c, d = name
        K = {(p, q): 1 if p == q else U for p in name for q in name}
        values[f"V_{name}"] = K[a, c] * K[b, d] + K[a, d] * K[b, c]
    widths = np.array([100, 200, 400, 800])
    residuals = [
        float(linear_posterior(6, n)[observable]) - total(n=n, **values) for n in widths.tolist()
    ]
    slopes = np.diff(np.log(np.abs(residuals))) / np.diff(np.log(widths))
    assert slopes == pytest.approx(-2, abs=0.05)


def test_the_mixed_term_has_its_reference_values():
    blocks, mixed = (term.closed_form for term in fc.derive(width="linear").terms)
    values = {"a": 1 + RIDGE, "b": U, "s": RIDGE, "y": 1, "K": 1 - U * U, "v": U - U * U, "n": 1}
    assert blocks(D=6, L=2, **values) == pytest.approx(-0.8691358, abs=5e-8)
    assert mixed(D=6, L=1, **values) == pytest.approx(0.9385968, abs=5e-8)
    assert mixed(D=np.array([40, 160]), L=1, **values).round(1).tolist() == [11.9, 45.3]


@pytest.mark.parametrize("observable", ["mean", "posterior-variance"])
def test_the_mixed_term_is_the_quenched_average_of_the_term_for_fixed_data(observable):
    """Three training points, and kernel entries with the variance K and the covariance v."""
    size, variance, covariance, step = 3, 0.7, 0.2, 0.01
    pairs = list(itertools.combinations(range(size + 1), 2))
    shared = np.array([[len({*p} & {*q}) for p in pairs] for q in pairs])
    directions = np.zeros((len(pairs), size + 1, size + 1))
    directions[:, *zip(*pairs, strict=True)] = np.linalg.cholesky(
        np.choose(shared, [0, covariance, variance])
    ).T

    def term(kernel):
        scaled = [np.sqrt(2) * kernel]
        noisy = kernel + RIDGE * np.eye(size + 1)
        return annealed_coefficient(noisy, np.ones(size), scaled, observable, step=3e-3)

    mean = block_kernel([1], [[U]], [0] * (size + 1))
    moved = (term(mean + s * step * (d + d.T)) - term(mean) for d in directions for s in (1, -1))
    mixed = fc.derive(observable, width="linear").terms[1].closed_form
    derived = mixed(a=1 + RIDGE, b=U, s=RIDGE, y=1, K=variance, v=covariance, n=1, L=1, D=size)
    assert derived == pytest.approx(sum(moved) / (2 * step**2), rel=2e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"observable": "loss", "width": True}, "mean or posterior-variance"),
        ({"order": 2, "width": True}, "six-point vertex"),
        ({"width": 40}, "n stays a symbol"),
        ({"width": True, "prune": lambda diagram: None}, "its own action"),
    ],
)
def test_what_a_width_cannot_be_derived_for_is_refused(arguments, cause):
    with pytest.raises(fc.InputError, match=cause):
        fc.derive(**arguments)


@pytest.mark.filterwarnings("error")
def test_disorder_declared_annealed_needs_no_warning_and_gives_the_same_average():
    x, (a, b) = fc.Field("x"), fc.indices("a b")

    def average(**kind):
        coupling = fc.Tensor("J", 2, **kind)
        terms = fc.Action(-(x[a] ** 2) + x[a] * coupling[a, b] * x[b]).average().terms
        return [(term.coefficient, len(term.factors)) for term in terms]

    with pytest.warns(fc.ReliabilityWarning, match="annealed=True"):
        announced = average(random=True)
    assert average(annealed=True) == announced
