"""The perturbation series by brute force, in exact integers, for a handful of points.

This is the check on the diagrams and the reducer, and uses neither. It writes K = m + δK, expands
each K⁻¹ as Σ (−m⁻¹ δK)^j m⁻¹, replaces each product of δK by its cumulants (Wick's theorem), and
sums every index of the dense tensors. At a finite time it differences the matrix exponential.
"""

import functools
import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import flint
import numpy as np

Pairs = tuple[tuple[int, int], ...]


class RandomKernel:
    """Random integers for the cumulants of a kernel of independent samples in classes.

    ``mirrored`` gives the symmetric task: two classes that differ by a sign for each index, a
    diagonal that does not fluctuate, and opposite targets.
    """

    def __init__(self, classes: int, mirrored: bool, seed: int) -> None:
        self.mirrored = mirrored
        self._draw = functools.partial(random.Random(seed).randint, 1, 999)
        self._values: dict[Any, int] = {}
        self.targets = [self._draw() * (-1) ** c for c in range(classes)]
        if mirrored:
            self.targets = [self.targets[0], -self.targets[0]]

    def cumulant(self, pairs: Pairs, classes: Sequence[int]) -> int:
        """The joint cumulant of the entries K[i, j] in ``pairs``; point i has ``classes[i]``."""
        reached = set(pairs[0])
        for _ in pairs:
            reached.update(*(pair for pair in pairs if reached.intersection(pair)))
        has_diagonal = any(i == j for i, j in pairs)
        if len(reached) < len(classes) or (self.mirrored and has_diagonal and len(pairs) > 1):
            return 0
        sign = 1
        if self.mirrored:
            sign, classes = (
                (-1) ** sum(classes[i] + classes[j] for i, j in pairs),
                [0] * len(classes),
            )
        key = _unlabelled(tuple(sorted((min(p), max(p)) for p in pairs)), tuple(classes))
        if key not in self._values:
            # A large diagonal keeps the mean invertible.
            self._values[key] = self._draw() + (20_000 if pairs == ((0, 0),) else 0)
        return sign * self._values[key]


@functools.cache
def _unlabelled(pairs: Pairs, classes: tuple[int, ...]) -> Any:
    return min(
        tuple(sorted(tuple(sorted((name[i], classes[i]) for i in pair)) for pair in pairs))
        for name in itertools.permutations(range(len(classes)))
    )


class _Chain(NamedTuple):
    """sign × fixed tensors × a product of δK, over det(m)^inverses. Indices are integers."""

    sign: int
    fixed: list[tuple[Any, list[int]]]
    random: list[list[int]]
    inverses: int


class DenseSeries:
    """The series for ``counts`` training points of each class, and test points of class 0."""

    def __init__(self, kernel: RandomKernel, counts: Sequence[int], gaussian: bool) -> None:
        self.kernel, self.gaussian = kernel, gaussian
        self.training = [c for c, count in enumerate(counts) for _ in range(count)]

    def term(self, observable: str, order: int) -> Fraction:
        """The term of this order alone."""
        self._prepare(2 if observable in ("training-variance", "test-variance") else 1)
        size, target = len(self.training), self.kernel.targets[0]
        one, other = ("prediction", size), ("prediction", size + 1)

        def mean(n: int) -> Fraction:
            return self._average([one], n)

        def covariance(second: tuple[str, int]) -> Fraction:
            means = [mean(n) for n in range(order + 1)]
            products = sum(x * y for x, y in zip(means, reversed(means), strict=True))
            return self._average([one, second], order) - products

        if observable == "posterior-variance":
            prior = self.kernel.cumulant(((0, 0),), [0]) if order == 0 else 0
            return prior - self._average([("explained", size)], order)
        if observable == "loss":
            constant = target**2 if order == 0 else 0
            return self._average([one, one], order) - 2 * target * mean(order) + constant
        if observable == "test-variance":
            return covariance(one) - covariance(other)
        if observable == "mean":
            return mean(order)
        return covariance({"variance": one, "training-variance": other}[observable])

    def _prepare(self, test_points: int) -> None:
        size = len(self.training)
        self._classes = self.training + [0] * test_points
        self._tensors: dict[int, Any] = {}
        self._units = np.eye(len(self._classes), dtype=int).astype(object)
        self._targets = np.array([self.kernel.targets[c] for c in self._classes], dtype=object)
        mean = flint.fmpz_mat(size, size, list(self._tensor(1)[:size, :size].ravel()))
        self._determinant = int(mean.det())
        # Zeros in the rows and columns of the test points confine every sum to the training set.
        self._adjugate: Any = 0 * self._units
        inverse: Any = mean.inv()
        for i, j in np.ndindex(size, size):
            self._adjugate[i, j] = int(inverse[i, j] * self._determinant)

    def _tensor(self, k: int) -> Any:
        """The k-th cumulant with all of its 2k indices."""
        if k not in self._tensors:

            @functools.cache
            def entry(points: tuple[int, ...], classes: tuple[int, ...]) -> int:
                pairs = tuple(zip(points[::2], points[1::2], strict=True))
                return self.kernel.cumulant(pairs, classes)

            values = []
            for indices in itertools.product(range(len(self._classes)), repeat=2 * k):
                distinct = list(dict.fromkeys(indices))
                classes = tuple([self._classes[index] for index in distinct])
                values.append(entry(tuple(map(distinct.index, indices)), classes))
            self._tensors[k] = np.array(values, dtype=object).reshape((len(self._classes),) * 2 * k)
        return self._tensors[k]

    def _chains(self, kind: str, point: int, start: int, most: int) -> Iterator[_Chain]:
        """The terms of K_*α K⁻¹_αβ y_β, or of K_*α K⁻¹_αβ K_β*, with at most ``most`` δK."""
        outer = 2 if kind == "explained" else 1
        for inner in range(most + 1):
            index = list(range(start, start + 2 * inner + 2 + outer))
            links = [index[n : n + 2] for n in range(len(index) - 1)]
            last = self._units[point] if kind == "explained" else self._targets
            fixed = [(self._units[point], index[:1]), (last, index[-1:])]
            fixed += [(self._adjugate, link) for link in links[1::2]]
            ends = [links[0], links[-1]][:outer]
            for fluctuates in itertools.product((False, True), repeat=outer):
                chosen = list(zip(ends, fluctuates, strict=True))
                means = [(self._tensor(1), link) for link, moves in chosen if not moves]
                moving = links[2 : 2 * inner + 1 : 2] + [link for link, moves in chosen if moves]
                yield _Chain((-1) ** inner, fixed + means, moving, inner + 1)

    def _average(self, factors: Sequence[tuple[str, int]], order: int) -> Fraction:
        """The part of this order of the average of a product of chains."""
        spacing = 4 * order + 4
        options = [
            self._chains(*factor, n * spacing, 2 * order) for n, factor in enumerate(factors)
        ]
        total = Fraction(0)
        for chains in itertools.product(*options):
            links = [link for chain in chains for link in chain.random]
            for groups in _groupings(links, order, 2 if self.gaussian else order + 1):
                operands = [item for chain in chains for item in chain.fixed]
                operands += [(self._tensor(len(g)), [*itertools.chain(*g)]) for g in groups]
                flat = [item for operand in operands for item in operand]
                value = Fraction(int(np.einsum(*flat, [], optimize=("greedy", 10**7))))
                for chain in chains:
                    value *= Fraction(chain.sign, self._determinant**chain.inverses)
                total += value
        return total


class DifferencedSeries(DenseSeries):
    """The series at a finite time, from finite differences of the matrix exponential.

    ⟨f(K)⟩ = exp(Σ_k κ_k·∂^k/k!) f(m), with κ_k the cumulants. So order 1 is ½ C·∂²f, and order n
    takes differences up to the 2n-th. The step is so small that only 10⁻⁷⁰ is lost.
    """

    STEP_BITS = 256

    def __init__(
        self, kernel: RandomKernel, counts: Sequence[int], gaussian: bool, time: Fraction
    ) -> None:
        super().__init__(kernel, counts, gaussian)
        self.time = flint.fmpq(time.numerator, time.denominator)

    def term(self, observable: str, order: int) -> Fraction:
        with flint.ctx.workprec((2 * order + 2) * self.STEP_BITS):
            return super().term(observable, order)

    def _prepare(self, test_points: int) -> None:
        size = len(self.training)
        self._classes = self.training + [0] * test_points
        # The entries among the training points come first.
        self._entries = [(i, j) for i in range(size + test_points) for j in range(min(i + 1, size))]
        self._means = [self._cumulant([entry]) for entry in self._entries]
        self._ring = flint.fmpq_mpoly_ctx.get(("z", len(self._entries)))
        self._operators = [self._ring.constant(1)]
        self._solutions: dict[tuple[int, ...], list[Any]] = {}

    def _cumulant(self, entries: Sequence[tuple[int, int]]) -> int:
        points = list(dict.fromkeys(itertools.chain(*entries)))
        pairs = tuple((points.index(i), points.index(j)) for i, j in entries)
        return self.kernel.cumulant(pairs, [self._classes[point] for point in points])

    def _operator(self, order: int) -> Any:
        """The part of this order, as a polynomial in the shifts z of each entry by one step."""
        derivatives = [(z - 1) * 2**self.STEP_BITS for z in self._ring.gens()]
        for n in range(len(self._operators), order + 1):
            total = self._ring.constant(0)
            for k in range(2, 3 if self.gaussian else n + 2):
                part = self._ring.constant(0)
                for some in itertools.combinations_with_replacement(range(len(derivatives)), k):
                    if value := self._cumulant([self._entries[e] for e in some]):
                        repeats = math.prod(map(math.factorial, Counter(some).values()))
                        product: Any = math.prod(derivatives[e] for e in some)
                        part += product * value / repeats
                total += (k - 1) * part * self._operators[n - k + 1]
            self._operators.append(total / n)
        return self._operators[order]

    def _prediction(self, point: int, shifts: Sequence[int]) -> Any:
        """K_*α Q_α(t). Q is the last column of exp(t [[−K, y], [0, 0]])."""
        size, step = len(self.training), flint.arb(2) ** -self.STEP_BITS
        inner = tuple(shifts[: size * (size + 1) // 2])
        if inner not in self._solutions:
            matrix = flint.arb_mat(size + 1, size + 1)
            for (i, j), mean, shift in zip(self._entries, self._means, inner, strict=False):
                matrix[i, j] = matrix[j, i] = -(mean + shift * step)
                matrix[i, size] = self.kernel.targets[self.training[i]]
            flow = (matrix * self.time).exp()
            self._solutions[inner] = [flow[i, size] for i in range(size)]
        first = len(inner) + (point - size) * size
        row = enumerate(self._solutions[inner], first)
        return sum((self._means[e] + shifts[e] * step) * weight for e, weight in row)

    def _average(self, factors: Sequence[tuple[str, int]], order: int) -> Fraction:
        total = flint.arb(0)
        for shifts, weight in self._operator(order).terms():
            total += weight * math.prod(self._prediction(point, shifts) for _, point in factors)
        mantissa, exponent = total.mid().man_exp()
        return int(mantissa) * Fraction(2) ** int(exponent)


def _groupings(items: list[Any], order: int, largest: int) -> Iterator[list[list[Any]]]:
    """Partitions into groups of 2 to ``largest`` items, with Σ (group size − 1) = ``order``."""
    if not items:
        if order == 0:
            yield []
        return
    for more in range(1, min(order, largest - 1) + 1):
        for others in itertools.combinations(items[1:], more):
            rest = [item for item in items[1:] if item not in others]
            for groups in _groupings(rest, order - more, largest):
                yield [[items[0], *others], *groups]
