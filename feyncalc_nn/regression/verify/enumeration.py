"""The exact observables of linear regression on the synthetic task, for up to three points.

A series in 1/N_dim can be judged only against a value without sampling error. This module finds
it by summing over every training set, which symmetry reduces to O(N_dim^(2^(D−1) − 1)) cases.

Write each point as its class's pattern times pixel-wise signs s = ±1 with mean μ = 2p − 1. The
patterns only flip the sign of the kernel between classes, which is moved into the targets. The
kernel of the training set then depends on how many pixels are of each *type*: the set of points
whose sign differs from that of the first point. Given the types, the first point's signs are
still independent from pixel to pixel, and so are those of the test point. The prediction is linear
in both, so its first two moments over them follow in closed form.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpq_mpoly_ctx, fmpz_mat
from scipy.stats import multinomial

from feyncalc_nn import _checks
from feyncalc_nn._exact import as_written
from feyncalc_nn.errors import InputError

MAX_ENUMERATED_SIZE = 3
MAX_ENUMERATED_DIM = 100_000
MAX_CASES = 10**7
"""Training sets that differ in their kernel: N_dim up to 389 for three points."""

MAX_DIGITS = 1000

Number = float | Fraction


def exact_observables(
    *,
    p: Number,
    dim: int,
    counts: Sequence[int],
    ridge: Number,
    targets: Sequence[Number] = (-1, 1),
    test_index: int = 0,
    sigma_v2: Number = 1,
    digits: int = 50,
) -> dict[str, Fraction]:
    """Every polynomial observable, for ``counts`` training points of the two classes.

    A float stands for its decimal digits, so 0.8 is 4/5. Each term is an exact rational, and only
    their sum is rounded, to at least ``digits`` digits.
    """
    counts = [_checks.integer("each of counts", count) for count in counts]
    if len(counts) != 2 or len(targets) != 2:
        raise InputError("counts and targets must each have one item for each of the two classes")
    size = _checks.integer("the size", sum(counts), minimum=1, maximum=MAX_ENUMERATED_SIZE)
    dim = _checks.integer("dim", dim, minimum=1, maximum=MAX_ENUMERATED_DIM)
    test_index = _checks.integer("test_index", test_index, maximum=1)
    if math.comb(dim + 2 ** (size - 1) - 1, dim) > MAX_CASES:
        raise InputError(f"dim {dim:,} at the size {size} has more than {MAX_CASES:,} cases")
    chance = _rational("p", p, minimum=0, maximum=1)
    gain = _rational("sigma_v2", sigma_v2, positive=True)
    noise = _rational("ridge", ridge, positive=True)
    values = [_rational("each of targets", target) for target in targets]
    signed = [values[c] * (1 if c == test_index else -1) for c in (0, 1) for _ in range(counts[c])]

    types = _types(chance, size)
    fractions = _fractions(types, dim, _fmpq(2 * chance - 1), _fmpq(noise * dim / gain), signed)
    bits = 64 + 4 * _checks.integer("digits", digits, minimum=1, maximum=MAX_DIGITS)
    with ctx.workprec(bits):
        mean, squared_mean, spread, explained = _average(*fractions, types, dim)
    training = squared_mean - mean**2
    return {
        "mean": mean,
        "variance": training + spread,
        "training-variance": training,
        "test-variance": spread,
        "posterior-variance": gain + noise - gain * explained / dim,
        "loss": (mean - values[test_index]) ** 2 + training + spread,
    }


def observables_in_time(
    *, p: float, dim: int, counts: Sequence[int], ridge: float, time: float
) -> dict[str, float]:
    """The same sum after gradient flow for this time, in floats, for the test target −1.

    Flipping the second class makes every target −1. See `_fractions` for the moments.
    """
    types = _types(as_written(p), sum(counts))
    signs = np.array([kind.signs for kind in types])
    bias = np.array([float(kind.bias) for kind in types])
    free = np.indices([dim + 1] * (len(types) - 1)).reshape(len(types) - 1, -1).T
    pixels = np.column_stack([dim - free.sum(axis=1), free])[free.sum(axis=1) <= dim]
    chances = multinomial.pmf(pixels, dim, [float(kind.chance) for kind in types])
    pixels, chances = pixels[chances > 1e-24], chances[chances > 1e-24] / chances.sum()

    values, vectors = np.linalg.eigh(np.einsum("ck,ka,kb->cab", pixels, signs, signs) / dim)
    learnt = -np.expm1(-(values + ridge) * time) / (values + ridge)
    weights = np.einsum("ka,cam,cm->ck", signs, vectors, -learnt * vectors.sum(axis=1)) / dim
    u = (2 * p - 1) ** 2
    means = (2 * p - 1) * (pixels * weights) @ bias
    mean = float(chances @ means)
    training = float(chances @ ((means - mean) ** 2 + u * (pixels * weights**2) @ (1 - bias**2)))
    spread = (1 - u) * float(chances @ (pixels * weights**2).sum(axis=1))
    return {
        "mean": mean,
        "variance": training + spread,
        "training-variance": training,
        "test-variance": spread,
        "loss": (mean + 1) ** 2 + training + spread,
    }


@dataclass(frozen=True)
class _Type:
    """A pixel's signs in the training points, relative to its sign in the first of them."""

    signs: tuple[int, ...]
    chance: Any
    bias: Any  # the mean of that first sign


def _types(p: Fraction, size: int) -> list[_Type]:
    types = []
    for rest in itertools.product((1, -1), repeat=size - 1):
        flips = rest.count(-1)
        up = p ** (size - flips) * (1 - p) ** flips
        down = p**flips * (1 - p) ** (size - flips)
        if up + down:
            types.append(_Type((1, *rest), _fmpq(up + down), _fmpq((up - down) / (up + down))))
    return types


def _fractions(
    types: list[_Type], dim: int, mu: Any, ridge: Any, targets: list[Fraction]
) -> tuple[list[Any], Any]:
    """E m, E m², E w and E[k*ᵀG⁻¹k*], as four numerators over the square of one determinant.

    These are polynomials in the numbers of pixels of each type but the first. With G = s sᵀ + ridge
    and k* = s s*, the prediction is k*ᵀG⁻¹y, and m and w are its mean and variance over s*.
    """
    ring = fmpq_mpoly_ctx.get(("n", 3))
    free = ring.gens()[: len(types) - 1]
    kinds = list(zip((ring.constant(dim) - sum(free), *free), types, strict=True))
    points = range(len(targets))
    gram = [
        [sum(n * t.signs[a] * t.signs[b] for n, t in kinds) + ridge * int(a == b) for b in points]
        for a in points
    ]
    determinant = _minor(gram)
    adjugate = [[(-1) ** (a + b) * _minor(gram, a, b) for b in points] for a in points]

    def form(left: Sequence[Any], right: Sequence[Any]) -> Any:
        terms = (adjugate[a][b] * left[a] * right[b] for a in points for b in points)
        return sum(terms, ring.constant(0))

    y, u = [_fmpq(target) for target in targets], mu * mu
    drift = [sum(n * t.signs[a] * t.bias for n, t in kinds) for a in points]
    mean = mu * form(drift, y)
    squared_mean = mean**2 + sum(u * n * (1 - t.bias**2) * form(t.signs, y) ** 2 for n, t in kinds)
    spread = sum((1 - u) * n * form(t.signs, y) ** 2 for n, t in kinds)
    explained = u * form(drift, drift) + sum(
        n * (1 - u * t.bias**2) * form(t.signs, t.signs) for n, t in kinds
    )
    return [mean * determinant, squared_mean, spread, explained * determinant], determinant


def _minor(matrix: list[list[Any]], row: int = -1, column: int = -1) -> Any:
    """The determinant, without the given row and column."""
    rest = [[x for b, x in enumerate(r) if b != column] for a, r in enumerate(matrix) if a != row]
    if not rest:
        return 1
    return sum((-1) ** b * entry * _minor(rest, 0, b) for b, entry in enumerate(rest[0]))


def _average(numerators: list[Any], root: Any, types: list[_Type], dim: int) -> list[Fraction]:
    """The mean of each numerator/root² over the multinomial numbers of pixels of each type."""
    # A case has the chance N! Π chanceⁿ/n!. A type that does not occur has n = 0 alone.
    weights = [[arb(1)] for _ in range(4)]
    for row, kind in zip(weights, types, strict=False):
        for n in range(1, dim + 1):
            row.append(row[-1] * kind.chance / n)
    first, outer, middle, inner = weights
    total, sums = arb(0), [arb(0)] * len(numerators)
    for z, inner_weight in enumerate(inner):
        rows, columns = (min(len(axis), dim - z + 1) for axis in (outer, middle))
        cases = [(x, y) for x in range(rows) for y in range(min(columns, dim - z - x + 1))]
        chances = [first[dim - x - y - z] * outer[x] * middle[y] for x, y in cases]
        roots, root_scale = _values(root, z, cases)
        shares = arb_mat([[chance / (r * r) for chance, r in zip(chances, roots, strict=True)]])
        total += inner_weight * sum(chances)
        for index, numerator in enumerate(numerators):
            values, scale = _values(numerator, z, cases)
            weighted = (shares * arb_mat(len(values), 1, values))[0, 0]
            sums[index] += inner_weight * weighted * root_scale**2 / scale
    halves = [(value / total).mid().man_exp() for value in sums]
    return [int(mantissa) * Fraction(2) ** int(exponent) for mantissa, exponent in halves]


def _values(polynomial: Any, z: int, cases: list[tuple[int, int]]) -> tuple[list[Any], Any]:
    """The polynomial at each (x, y, z), as integers and their common denominator.

    The whole plane is one product of the coefficients with two Vandermonde matrices.
    """
    width = max(polynomial.total_degree(), 0) + 1
    coefficients = fmpq_mat(width, width)
    for (i, j, k), coefficient in polynomial.terms():
        coefficients[i, j] += coefficient * z**k
    integers, denominator = coefficients.numer_denom()
    left, right = (_vandermonde(max(axis) + 1, width) for axis in zip(*cases, strict=True))
    plane = left * integers * right.transpose()
    return [plane[case] for case in cases], denominator


@functools.lru_cache(maxsize=8)
def _vandermonde(rows: int, columns: int) -> Any:
    return fmpz_mat([[n**power for power in range(columns)] for n in range(rows)])


def _rational(name: str, value: Number, **bounds: Any) -> Fraction:
    number = _checks.real(name, value, **bounds)
    return Fraction(value) if isinstance(value, int | Fraction) else as_written(number)


def _fmpq(value: Fraction) -> Any:
    return fmpq(value.numerator, value.denominator)
