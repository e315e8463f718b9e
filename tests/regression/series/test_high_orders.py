"""Complete terms past the reach of a list, against the Taylor series of a 3 × 3 regression.

The kernel is a mean over N pixels, so ⟨f(K)⟩ = exp(Σₖ N¹⁻ᵏ κₖ(∂)/k!) f at the mean kernel, where
κₖ are the cumulants of one pixel. That needs no diagram, block or pattern.
"""

import itertools
import math

import flint
import numpy as np
import pytest

import feyncalc_nn as fc
from feyncalc_nn.regression.series.perturbative import series_terms

P, DIM, RIDGE = flint.fmpq(3, 4), 10, flint.fmpq(1, 2)


def exact_terms(observable, classes, targets, order):
    """The last of the ``classes`` is that of the test point."""
    points, signs = range(len(classes) - 1), [(-1) ** c for c in classes]
    pairs = list(itertools.combinations(range(len(classes)), 2))
    ring = flint.fmpq_mpoly_ctx.get(("t", len(pairs)))
    t = dict(zip(pairs, ring.gens(), strict=True))

    def mean(a, b):
        return 1 + RIDGE if a == b else signs[a] * signs[b] * (2 * P - 1) ** 2

    def change(a, b):
        return 0 if a == b else t[min(a, b), max(a, b)]

    # The parts of each degree, of the moment generating function, its logarithm and the operator.
    pixels = [
        (
            math.prod(P if x == sign else 1 - P for x, sign in zip(xs, signs, strict=True)),
            sum(xs[a] * xs[b] * t[a, b] for a, b in pairs),
        )
        for xs in itertools.product((1, -1), repeat=len(classes))
    ]
    moments = [sum(w * z**k for w, z in pixels) / math.factorial(k) for k in range(order + 2)]
    cumulants, operator = [0], [ring.constant(1)]
    for n in range(1, order + 2):
        cumulants.append(moments[n] - sum(k * cumulants[k] * moments[n - k] for k in range(n)) / n)
    for n in range(1, order + 1):
        operator.append(sum(k * cumulants[k + 1] * operator[n - k] for k in range(1, n + 1)) / n)

    inverse = flint.fmpq_mat([[mean(a, b) for b in points] for a in points]).inv()
    source, taylor = [targets[c] for c in classes], [ring.constant(0)]
    for _ in range(2 * order + 1):
        weights = [sum(inverse[a, b] * source[b] for b in points) for a in points]
        source = [-sum(change(a, b) * weights[b] for b in points) for a in range(len(classes))]
        taylor[-1] += sum(mean(-1, b) * weights[b] for b in points)
        taylor.append(-source[-1])

    def averaged(function):
        return [
            sum(c * function[e] * math.prod(math.factorial(k) for k in e) for e, c in part.terms())
            / DIM**n
            for n, part in enumerate(operator)
        ]

    first = averaged(sum(taylor))
    if observable == "mean":
        return first
    degrees = range(2 * order + 1)
    second = averaged(
        sum(taylor[a] * taylor[b] for a in degrees for b in degrees[: len(degrees) - a])
    )
    return [x - sum(first[k] * first[n - k] for k in range(n + 1)) for n, x in enumerate(second)]


def assert_exact(observable, targets, order, counts=(2, 1)):
    classes = [c for c, count in enumerate(counts) for _ in range(count)]
    expected = [float(x) for x in exact_terms(observable, [*classes, 0], targets, order)]
    found = series_terms(
        fc.kernel_moments(fc.SyntheticTask(float(P), DIM), order=order),
        targets=targets,
        test_index=0,
        counts=[counts],
        ridge=float(RIDGE),
        observable=observable,
        order=order,
    )
    assert expected[-1] != 0
    np.testing.assert_allclose(found[:, 0], expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("observable", "targets", "order"),
    [("mean", (-1, 1), 5), ("variance", (-1, 1), 4), ("mean", (3, 1), 3)],
)
def test_all_cumulants_give_the_exact_series_in_the_number_of_pixels(observable, targets, order):
    assert_exact(observable, targets, order)
