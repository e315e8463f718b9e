"""Cumulants the slow way, for comparison with the package. None of this shares its code."""

import itertools
import math

from sympy.utilities.iterables import multiset_partitions


def connected_multigraphs(edges):
    """One list of pairs for each connected multigraph with so many edges, loops included."""
    shapes = {((0, 0),), ((0, 1),)}
    for _ in range(edges - 1):
        shapes = {
            _smallest_labelling((*shape, (i, j)))
            for shape in shapes
            for i in range(count_points(shape))
            for j in range(i, count_points(shape) + 1)
        }
    return sorted(shapes)


def count_points(pairs):
    return 1 + max(map(max, pairs))


def _smallest_labelling(pairs):
    return min(
        tuple(sorted(tuple(sorted((new[i], new[j]))) for i, j in pairs))
        for new in itertools.permutations(range(count_points(pairs)))
    )


def partitions_with_weights(pairs):
    """κ = Σ (−1)^(n−1) (n − 1)! Π moment(block), over the partitions into n blocks."""
    for blocks in multiset_partitions(len(pairs)):
        weight = (-1) ** (len(blocks) - 1) * math.factorial(len(blocks) - 1)
        yield weight, [[pairs[index] for index in block] for block in blocks]


def cumulant_from_moments(pairs, moment):
    return sum(
        weight * math.prod(moment(block) for block in blocks)
        for weight, blocks in partitions_with_weights(pairs)
    )
