"""Exact cumulants of the overlaps of Gaussian inputs, by Wick's theorem."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from feyncalc_nn.data.mixture import GaussianMixture
from feyncalc_nn.regression.moments.multigraphs import Graph, Point

Classes = tuple[int, ...]


class GaussianOverlaps:
    """The joint cumulant of the overlaps x_a·x_b/N_dim, for x_a ~ N(μ_a, Σ_a).

    An overlap has two ends. Each end is either a mean, or is contracted through Σ with another
    end on the same point. A cumulant keeps the connected contractions, which are the open chains
    μᵀΣ…Σμ and the rings tr(Σ…Σ) that pass through every overlap once.
    """

    def __init__(self, mixture: GaussianMixture) -> None:
        self.means, self.covariances = mixture.means, mixture.covariances
        self.dim = self.means.shape[1]
        self.vectors: dict[Classes, np.ndarray] = {}
        self.traces: dict[Classes, float] = {}

    def __call__(self, edges: Graph) -> float:
        total = 0.0
        for start in {point for edge in edges for point in edge}:
            for walk in _walks(start, edges):
                # A chain is found from both its ends, and a ring from each of its 2k ends.
                classes = tuple(point.class_index for point in walk)
                total += float(self._vector(classes[:-1]) @ self.means[classes[-1]]) / 2
                if walk[-1] == start:
                    total += self._trace(classes[:-1]) / (2 * len(edges))
        return total

    def _vector(self, classes: Classes) -> np.ndarray:
        """μᵀΣ…Σ, with 1/N_dim for each factor."""
        if classes not in self.vectors:
            *before, last = classes
            if before:
                self.vectors[classes] = (
                    self._vector(classes[:-1]) @ self.covariances[last] / self.dim
                )
            else:
                self.vectors[classes] = self.means[last] / self.dim
        return self.vectors[classes]

    def _trace(self, classes: Classes) -> float:
        """tr(Σ…Σ), with 1/N_dim for each factor. It is the same for a turned or mirrored ring."""
        turns = range(len(classes))
        ring = min(way[n:] + way[:n] for way in (classes, classes[::-1]) for n in turns)
        if ring not in self.traces:
            last, *others = (self.covariances[c] / self.dim for c in ring)
            trace = np.vdot(reduce(np.matmul, others), last) if others else np.trace(last)
            self.traces[ring] = float(trace)
        return self.traces[ring]


def _walks(start: Point, edges: Graph) -> Iterator[tuple[Point, ...]]:
    """The points of each walk that uses every edge once. A loop can be taken in two directions."""
    if not edges:
        yield (start,)
    for index, edge in enumerate(edges):
        for here, there in (edge, edge[::-1]):
            if here == start:
                for walk in _walks(there, edges[:index] + edges[index + 1 :]):
                    yield (start, *walk)
