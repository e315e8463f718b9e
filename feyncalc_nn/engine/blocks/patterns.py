"""Coincidence patterns: all that an entry of a block-structured tensor can depend on."""

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from feyncalc_nn._combinatorics import partitions
from feyncalc_nn.engine.fields.tensors import Permutation


class Pattern(NamedTuple):
    """Which slots hold the same point, and the class of each point.

    Points are numbered as they first appear: C_(αβ)(αδ) has the points (0, 1, 0, 2).
    """

    points: tuple[int, ...]
    classes: tuple[int, ...]


def pattern_of(labels: Sequence[Hashable], classes: Mapping[Any, int] | Sequence[int]) -> Pattern:
    """The pattern of slots with these labels, where ``classes[label]`` is a label's class."""
    points, distinct = _numbered(tuple(labels))
    return Pattern(points, tuple([classes[label] for label in distinct]))


@lru_cache(maxsize=2**16)
def _numbered(labels: tuple[Any, ...]) -> tuple[tuple[int, ...], tuple[Any, ...]]:
    distinct = tuple(dict.fromkeys(labels))
    return tuple(map(distinct.index, labels)), distinct


@cache
def slot_orders(generators: tuple[Permutation, ...], slots: int) -> list[Permutation]:
    """The whole group of permutations that these generate."""
    group = [tuple(range(slots))]
    for order in group:
        group += {tuple([order[n] for n in move]) for move in generators}.difference(group)
    return group


def smallest_pattern(
    entries: Sequence[tuple[int, ...]], classes: Sequence[int], generators: tuple[Permutation, ...]
) -> Pattern:
    """The canonical pattern of a joint cumulant, from the points of its entries.

    It equals what `Symmetry` finds, without going through the k!·|group|^k equal patterns: the
    entries are laid down one at a time, and only the smallest beginnings go on.
    """
    # A point that has no number yet is held as ~point. Each rest maps to the classes so far.
    start = tuple(sorted(tuple([~p for p in entry]) for entry in entries))
    ahead: dict[tuple[tuple[int, ...], ...], tuple[int, ...]] = {start: ()}
    points: list[int] = []
    for _ in entries:
        count = max(points, default=-1) + 1
        least = min(_laid(entry, count, generators)[0] for rest in ahead for entry in rest)
        points += least
        before, ahead = ahead, {}
        for rest, found in before.items():
            for entry in set(rest):
                labels, numberings = _laid(entry, count, generators)
                for new in numberings if labels == least else ():
                    left = [tuple(map(new.get, other, other)) for other in rest]
                    del left[rest.index(entry)]
                    key, more = tuple(sorted(left)), (*found, *[classes[~p] for p in new])
                    ahead[key] = min(more, ahead.get(key, more))
    return Pattern(tuple(points), ahead[()])


@lru_cache(maxsize=2**12)
def _laid(
    entry: tuple[int, ...], count: int, generators: tuple[Permutation, ...]
) -> tuple[tuple[int, ...], list[dict[int, int]]]:
    """The smallest numbers that an entry can have next, and each numbering that gives them."""
    ways: dict[tuple[int, ...], list[dict[int, int]]] = {}
    for turned in {
        tuple([entry[n] for n in order]) for order in slot_orders(generators, len(entry))
    }:
        new = dict(zip(dict.fromkeys(p for p in turned if p < 0), itertools.count(count)))
        ways.setdefault(tuple(map(new.get, turned, turned)), []).append(new)
    return min(ways), ways[min(ways)]


def count_patterns(slots: int, classes: int) -> int:
    """The number of patterns, Σ_k S(slots, k) classes^k with Stirling numbers S."""
    totals = [1]
    for n in range(slots):
        totals.append(classes * sum(math.comb(n, k) * totals[k] for k in range(n + 1)))
    return totals[-1]


def count_refinements(slots: int, classes: int) -> int:
    """The pairs of a pattern and a finer one, which are the terms of the Möbius inversion."""
    totals = [1]
    for n in range(slots):
        ways = (math.comb(n, k) * count_patterns(n - k + 1, 1) * totals[k] for k in range(n + 1))
        totals.append(classes * sum(ways))
    return totals[-1]


class Symmetry:
    """The patterns that a tensor's symmetries make equal, found when first asked for."""

    def __init__(self, generators: tuple[Permutation, ...]) -> None:
        self._generators = generators
        self._first: dict[Pattern, Pattern] = {}
        self.moebius = cache(self._moebius)

    def canonical(self, pattern: Pattern) -> Pattern:
        """The smallest pattern that is equal to this one."""
        if pattern not in self._first:
            orbit, fresh = {pattern}, [pattern]
            while fresh:
                points, classes = fresh.pop()
                for move in self._generators:
                    image = pattern_of([points[slot] for slot in move], classes)
                    if image not in orbit:
                        orbit.add(image)
                        fresh.append(image)
            self._first.update(dict.fromkeys(orbit, min(orbit)))
        return self._first[pattern]

    def _moebius(self, pattern: Pattern) -> dict[Pattern, int]:
        """The coefficient of this pattern's Kronecker deltas, as a combination of entries.

        An entry is the sum of the coefficients of all finer patterns, so Möbius inversion gives
        coefficient(π) = Σ_(σ ≤ π) μ(σ, π) entry(σ); a point split into k gives (−1)^(k−1) (k−1)!.
        A point of class ~c lies outside the population, in class c, and is never split.
        """
        points, classes = pattern
        width = len(points)
        ranks = [points[:slot].count(point) for slot, point in enumerate(points)]
        # Part k of point p has the label p × width + k.
        class_of = [~c if c < 0 else c for c in classes for _ in range(width)]
        ways = [_splits(points.count(point), c < 0) for point, c in enumerate(classes)]
        total: Counter[Pattern] = Counter()
        for split in itertools.product(*ways):
            labels = [p * width + split[p][0][rank] for p, rank in zip(points, ranks, strict=True)]
            finer = pattern_of(labels, class_of)
            total[self.canonical(finer)] += math.prod([weight for _, weight in split])
        return {entry: weight for entry, weight in total.items() if weight}


@lru_cache(maxsize=16)
def symmetry_of(generators: tuple[Permutation, ...]) -> Symmetry:
    """One `Symmetry` for all tensors and calls, since it does not depend on any entry."""
    return Symmetry(generators)


@cache
def _splits(slots: int, whole: bool) -> list[tuple[tuple[int, ...], int]]:
    options = partitions(slots)[:1] if whole else partitions(slots)
    return [(p, (-1) ** max(p) * math.factorial(max(p))) for p in options]


def classed_partitions(slots: int, classes: int) -> Iterator[Pattern]:
    """Every pattern of this many slots."""
    for points in partitions(slots):
        for assigned in itertools.product(range(classes), repeat=max(points, default=-1) + 1):
            yield Pattern(points, assigned)
