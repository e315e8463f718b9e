"""From the cumulants of the overlaps to those of the kernel, order by order in 1/N_dim.

An entry of the kernel is f(overlap, norm, norm). Expanded about the means, it is a polynomial
in their fluctuations, whose k-th cumulants are of order k − 1. A moment of d fluctuations then
begins at order d/2, so order n needs f through degree 2n. At order 1 this gives Eqs. (56) to (63)
of Lindner et al. (2023), and the shift of the mean f″·Var/2 that their (55) leaves out.

The numbers may be floats or SymPy expressions.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from feyncalc_nn.kernels.jets import Exponents
from feyncalc_nn.regression.moments.multigraphs import Edge, Graph, graph, splits

Polynomial = dict[Graph, Any]
"""A coefficient for each product of fluctuations."""

Series = list[Any]
"""The parts of order 0, 1, …."""


def arguments(edge: Edge) -> Graph:
    """The overlaps on which an entry depends, in the order that the kernel map takes them."""
    a, b = edge
    return (edge,) if a == b else (edge, (a, a), (b, b))


class CumulantExpansion:
    """The kernel's cumulants through ``order``.

    ``overlaps`` gives the cumulants of the overlaps. ``taylor`` gives an entry's Taylor
    coefficients, by exponents of its ``arguments``; those that never fluctuate may be left off
    the end.
    """

    def __init__(
        self,
        overlaps: Callable[[Graph], Any],
        taylor: Callable[[Edge], Mapping[Exponents, Any]],
        order: int,
    ) -> None:
        self.overlaps, self.taylor, self.order = overlaps, taylor, order
        self.zero: Series = [0] * (order + 1)
        self.overlap_cumulants: dict[Graph, Any] = {}
        self.overlap_moments: dict[Graph, Series] = {(): [1, *self.zero[1:]]}
        self.moments: dict[Graph, Series] = {}
        self.cumulants: dict[Graph, Series] = {}

    def cumulant(self, edges: Graph) -> Series:
        series = list(self._centred_cumulant(edges))
        if len(edges) == 1:
            # The constant term is held back until here, as it would only cancel in the others.
            series[0] = next(c for powers, c in self.taylor(edges[0]).items() if not any(powers))
        # Below order k − 1 the terms cancel exactly, and only their rounding is left.
        return self.zero[: len(edges) - 1] + series[len(edges) - 1 :]

    def _centred_cumulant(self, edges: Graph) -> Series:
        if edges not in self.cumulants:
            series = list(self._moment(edges))
            for number, block, rest in splits(edges):
                if rest:
                    second = self._moment(graph(rest))
                    for n, part in enumerate(self._centred_cumulant(graph(block))):
                        self._add(series, -number * part, n, second)
            self.cumulants[edges] = series
        return self.cumulants[edges]

    def _moment(self, edges: Graph) -> Series:
        """E Π (entry − its constant term)."""
        if edges not in self.moments:
            series = list(self.zero)
            for fluctuations, coefficient in self._product(edges).items():
                self._add(series, coefficient, 0, self._overlap_moment(fluctuations))
            self.moments[edges] = series
        return self.moments[edges]

    def _product(self, edges: Graph) -> Polynomial:
        product: Polynomial = {(): 1}
        for done, edge in enumerate(edges, start=1):
            # Each entry still to come brings at least one more fluctuation.
            room = 2 * self.order - (len(edges) - done)
            factor = self._fluctuation(edge)
            grown: Polynomial = defaultdict(int)
            for left, first in product.items():
                for right, second in factor.items():
                    if len(left) + len(right) <= room:
                        grown[tuple(sorted(left + right))] += first * second
            product = grown
        return product

    def _fluctuation(self, edge: Edge) -> Polynomial:
        variables = arguments(edge)
        return {
            tuple(x for x, power in zip(variables, powers, strict=False) for _ in range(power)): c
            for powers, c in self.taylor(edge).items()
            if any(powers)
        }

    def _overlap_moment(self, edges: Graph) -> Series:
        """E Π (overlap − its mean)."""
        if edges not in self.overlap_moments:
            series = list(self.zero)
            for number, block, rest in splits(edges):
                if 1 < len(block) <= self.order + 1:
                    weight = number * self._overlap_cumulant(block)
                    self._add(series, weight, len(block) - 1, self._overlap_moment(rest))
            self.overlap_moments[edges] = series
        return self.overlap_moments[edges]

    def _overlap_cumulant(self, edges: Graph) -> Any:
        if edges not in self.overlap_cumulants:
            self.overlap_cumulants[edges] = self.overlaps(graph(edges))
        return self.overlap_cumulants[edges]

    def _add(self, total: Series, weight: Any, weight_order: int, series: Series) -> None:
        """total += weight · series, cut at the order."""
        for n, part in enumerate(series[: self.order + 1 - weight_order]):
            # Skipped, so that a steep map of an overlap that never varies gives 0 and not NaN.
            if part != 0:
                total[n + weight_order] += weight * part
