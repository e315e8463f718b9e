"""Orders training points so that one factorisation serves many sizes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Chain:
    """Training sets of which each is the beginning of the next.

    A trial draws its points class by class, as many of each as any size needs.

    Attributes:
        positions: Where each size stands in the caller's list.
        sizes: The sizes, ascending.
        order: Which of the drawn points comes first, second and so on.
        classes: The class of each point, in that order.
    """

    positions: np.ndarray
    sizes: np.ndarray
    order: np.ndarray
    classes: np.ndarray


def nest(counts: Sequence[Sequence[int]], positions: Iterable[int]) -> list[Chain]:
    """Group the sizes at ``positions`` into chains. ``counts`` has one row of classes a size.

    One chain is not always enough: with three classes or more, rounding by largest remainder can
    give a class fewer points in a larger training set (the Alabama paradox).
    """
    table = np.array(counts)
    groups: list[list[int]] = []
    for position in sorted(positions, key=lambda position: -table[position].sum()):
        home = next((g for g in groups if (table[position] <= table[g[-1]]).all()), None)
        if home is None:
            groups.append([position])
        else:
            home.append(position)
    return [_chain(table, np.array(group[::-1])) for group in groups]


def _chain(table: np.ndarray, positions: np.ndarray) -> Chain:
    drawn = table.max(axis=0)
    starts = np.cumsum(drawn) - drawn
    added = np.diff(table[positions], axis=0, prepend=0)
    classes = np.repeat(np.tile(np.arange(len(drawn)), len(positions)), added.ravel())
    order = np.empty(len(classes), dtype=np.intp)
    for c, count in enumerate(table[positions[-1]]):
        order[classes == c] = starts[c] + np.arange(count)
    return Chain(positions, table[positions].sum(axis=1), order, classes)
