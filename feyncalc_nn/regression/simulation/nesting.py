"""Orders training points so that one factorisation serves many sizes."""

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


def nest(counts: np.ndarray, positions: np.ndarray, drawn: np.ndarray) -> list[Chain]:
    """Group sizes into chains. Each has a row of class ``counts`` and one of the ``positions``.

    One chain is not always enough: with three classes or more, rounding by largest remainder can
    give a class fewer points in a larger training set (the Alabama paradox).
    """
    groups: list[list[int]] = []
    for row in np.argsort(-counts.sum(axis=1), kind="stable"):
        home = next((group for group in groups if (counts[row] <= counts[group[0]]).all()), None)
        if home is None:
            groups.append([row])
        else:
            home.insert(0, row)
    return [_chain(counts[group], positions[group], drawn) for group in groups]


def _chain(counts: np.ndarray, positions: np.ndarray, drawn: np.ndarray) -> Chain:
    starts = np.cumsum(drawn) - drawn
    added = np.diff(counts, axis=0, prepend=0)
    classes = np.repeat(np.tile(np.arange(len(drawn)), len(counts)), added.ravel())
    order = np.empty(len(classes), dtype=np.intp)
    for c, count in enumerate(counts[-1]):
        order[classes == c] = starts[c] + np.arange(count)
    return Chain(positions, counts.sum(axis=1), order, classes)
