"""Unrestricted sums of products of kernel entries over a pool, for graphs of up to three edges.

With A the centred kernel without its diagonal, and d the centred diagonal, a graph stands for
Σ Π A_ij Π d_i, each point running over its class. A connected graph of three edges is a star
(whose rays may be multiple, and whose points may have loops), a path or a triangle. Stars need
only row sums, which one pass over the kernel gives without storing it.
"""

import itertools
from collections import Counter

import numpy as np

from feyncalc_nn._progress import progress
from feyncalc_nn.regression.moments.multigraphs import Graph, Point
from feyncalc_nn.regression.moments.tiles import GROUPS, TILE, Tiles

_RAYS = {1: [(1, 0)], 2: [(1, 0), (2, 0)], 3: [(1, 0), (2, 0), (3, 0), (1, 1)]}
"""By the number of edges, the (p, q) for which Σ_j A_ij^p d_j^q is needed."""


def memory_needed(class_sizes: list[int], edges: int) -> int:
    """An upper estimate of the bytes that ``GraphSums`` takes, the pool itself aside."""
    points, classes, copies = sum(class_sizes), len(class_sizes), GROUPS + 1
    cell = min(TILE, max(class_sizes) // GROUPS + 1)
    numbers = points * classes * copies * (len(_RAYS[edges]) + 1) + 3 * cell * points
    if edges == 3:
        numbers += points * (points + cell) // 2 + 2 * classes**4 * copies
    return 8 * numbers


class GraphSums:
    """``sums(graph)`` is the sum for a connected graph, in each of the jackknife's copies."""

    def __init__(self, tiles: Tiles, edges: int) -> None:
        self.tiles = tiles
        self.n_classes = len(tiles.centres)
        self.bounds = np.searchsorted(tiles.point_classes, np.arange(self.n_classes + 1))
        self.known: dict[Graph, np.ndarray] = {}
        shape = (len(tiles.order), self.n_classes, tiles.groups + 1)
        self.rays = {ray: np.zeros(shape) for ray in _RAYS[edges]}
        strips = []
        with progress("Measuring the kernel", len(tiles.cells)) as advance:
            for cell in range(len(tiles.cells)):
                strip = tiles.strip(cell)
                self._add_rays(cell, strip)
                if edges == 3:
                    strips.append(strip)
                advance()
        if edges == 3:
            self.paths = self._paths(strips)
            self.triangles = self._triangles(strips)

    def __call__(self, edges: Graph) -> np.ndarray:
        if edges not in self.known:
            self.known[edges] = self._sum(edges)
        return self.known[edges]

    def counts(self, class_index: int) -> np.ndarray:
        """The number of points of a class in each copy."""
        return self.tiles.point_kept[self._span(class_index)].sum(axis=0)

    def _span(self, class_index: int) -> slice:
        return slice(*self.bounds[class_index : class_index + 2])

    def _sum(self, edges: Graph) -> np.ndarray:
        loops = Counter(a for a, b in edges if a == b)
        links = Counter(edge for edge in edges if edge[0] != edge[1])
        points = sorted({point for edge in edges for point in edge})
        hubs = [point for point in points if all(point in link for link in links)]
        if hubs:
            return self._star(max(hubs, key=loops.__getitem__), links, loops)
        if len(points) == 3:
            return self.triangles[tuple(sorted(point.class_index for point in points))]
        neighbours = {x: [a if b == x else b for a, b in links if x in (a, b)] for x in points}
        path = [next(point for point in points if len(neighbours[point]) == 1)]
        while len(path) < len(points):
            path.append(next(point for point in neighbours[path[-1]] if point not in path))
        return self.paths[tuple(point.class_index for point in path)]

    def _star(self, hub: Point, links: Counter, loops: Counter) -> np.ndarray:
        span = self._span(hub.class_index)
        product = self.tiles.point_kept[span] * self.tiles.diagonal[span, None] ** loops[hub]
        for (a, b), power in links.items():
            leaf = a if b == hub else b
            product *= self.rays[power, loops[leaf]][span, leaf.class_index]
        return product.sum(axis=0)

    def _add_rays(self, cell: int, strip: np.ndarray) -> None:
        """Add a strip to the row sums of its own points and, by symmetry, of the later ones."""
        tiles, rows = self.tiles, self.tiles.cells[cell]
        height, own_class = len(strip), tiles.classes[cell]
        powered, reached = strip, 1
        for (power, loops), sums in sorted(self.rays.items()):
            if power > reached:
                powered, reached = powered * strip, power
            weights = tiles.diagonal**loops
            down = weights[rows] @ powered[:, height:]
            sums[rows.stop :, own_class] += np.outer(down, tiles.kept[cell])
            for c in range(own_class, self.n_classes):
                start, stop = max(self.bounds[c], rows.start), self.bounds[c + 1]
                kept = weights[start:stop, None] * tiles.point_kept[start:stop]
                sums[rows, c] += powered[:, start - rows.start : stop - rows.start] @ kept

    def _paths(self, strips: list[np.ndarray]) -> np.ndarray:
        """Σ A_hi A_ij A_jk, by the classes of h, i, j and k."""
        tiles, n = self.tiles, self.n_classes
        ends = self.rays[1, 0] * tiles.point_kept[:, None, :]
        half = np.zeros((n, n, n, n, tiles.groups + 1))
        for cell, (rows, strip) in enumerate(zip(tiles.cells, strips, strict=True)):
            for c in range(tiles.classes[cell], n):
                start, stop = max(self.bounds[c], rows.start), self.bounds[c + 1]
                far = ends[start:stop].copy()
                # The cell's tile with itself would count twice once the mirror image is added.
                far[: max(rows.stop - start, 0)] /= 2
                reach = np.tensordot(strip[:, start - rows.start : stop - rows.start], far, 1)
                half[:, tiles.classes[cell], c] += np.einsum("ihg,ikg->hkg", ends[rows], reach)
        return half + half.transpose(3, 2, 1, 0, 4)

    def _triangles(self, strips: list[np.ndarray]) -> np.ndarray:
        """Σ A_ij A_jk A_ki, by the classes of i, j and k in rising order."""
        tiles, n, cells = self.tiles, self.n_classes, len(strips)
        totals = np.zeros((n, n, n, tiles.groups + 1))
        with progress("Summing triangles", cells * (cells + 1) // 2) as advance:
            for i, j in itertools.combinations_with_replacement(range(cells), 2):
                k = np.arange(j, cells)
                onward = strips[i][:, tiles.starts[j] - tiles.starts[i] :]
                closed = np.einsum("ik,ik->k", onward[:, : len(strips[j])] @ strips[j], onward)
                by_cell = np.add.reduceat(closed, tiles.starts[k] - tiles.starts[j])
                # Only i ≤ j ≤ k is visited. It stands for each order of the cells within a class.
                a, b, c = tiles.classes[i], tiles.classes[j], tiles.classes[k]
                orders = _symmetries(a, b, c) / _symmetries(i, j, k)
                kept = tiles.kept[i] * tiles.kept[j] * tiles.kept[k]
                np.add.at(totals[a, b], c, (orders * by_cell)[:, None] * kept)
                advance()
        return totals


def _symmetries(first: int, second: int, third: np.ndarray) -> np.ndarray:
    """The number of permutations that leave a sorted triple as it is."""
    return np.where(first == third, 6, np.where((first == second) | (second == third), 2, 1))
