"""The kernel's cumulants as functions of the overlaps' cumulants."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from feyncalc_nn.kernels.jets import Exponents
from feyncalc_nn.kernels.network import Network, taylor
from feyncalc_nn.regression.moments.base import KernelMoments
from feyncalc_nn.regression.moments.expansion import Expansion, arguments
from feyncalc_nn.regression.moments.multigraphs import Edge, Graph, graph

Overlaps = Callable[[Graph], Any]
"""The joint cumulant of some overlaps."""


def as_typed(number: float) -> Fraction:
    """The ratio that a float stands for: 4/5 for 0.8, and 1/3 for 1/3."""
    simple = Fraction(number).limit_denominator(10**6)
    return simple if float(simple) == number else Fraction(repr(number))


class AffineMoments(KernelMoments):
    """For K = scale·overlap + offset, the k-th cumulant is scale^k times that of the overlaps."""

    def __init__(
        self, overlaps: Overlaps, affine: tuple[float, float], n_classes: int, order: int
    ) -> None:
        super().__init__(n_classes, order, {"method": "exact"})
        self._overlaps = overlaps
        self._scale, self._offset = map(as_typed, affine)

    def _cumulant(self, edges: Graph) -> Sequence[Any]:
        value = self._overlaps(edges)
        for _ in edges:
            value *= self._scale
        return self._whole(edges, value + self._offset if len(edges) == 1 else value)


class ExpandedMoments(KernelMoments):
    """The kernel map, expanded about the mean overlaps and norms.

    Without ``mean_shift`` the map is linearised, as Lindner et al. do: the mean is f(mean), and
    each entry of a cumulant brings one factor f′.
    """

    def __init__(
        self,
        overlaps: Overlaps,
        network: Network,
        n_classes: int,
        order: int,
        *,
        mean_shift: bool,
        fixed_norms: bool = False,
    ) -> None:
        super().__init__(n_classes, order, {"method": "expanded", "mean_shift": mean_shift})
        self._overlaps, self._network, self._fixed_norms = overlaps, network, fixed_norms
        self._degree = 2 * order if mean_shift else min(order, 1)
        self._polynomials: dict[Graph, dict[Exponents, float]] = {}
        self._expansion = Expansion(self._overlap_cumulant, self._taylor, order)

    def _cumulant(self, edges: Graph) -> Sequence[Any]:
        return [float(part) for part in self._expansion.cumulant(edges)]

    def _overlap_cumulant(self, edges: Graph) -> float:
        return float(self._overlaps(edges))

    def _taylor(self, edge: Edge) -> dict[Exponents, float]:
        key = graph([edge])
        if key not in self._polynomials:
            point = tuple(self._overlap_cumulant(graph([x])) for x in arguments(edge))
            evaluate: Callable = self._network.kernel_map if point[1:] else self._network.diagonal
            varied = 1 if self._fixed_norms else len(point)
            value = {(0,) * varied: float(evaluate(*point))}
            terms = {}
            if any(self._overlap_cumulant(graph([x, x])) for x in arguments(edge) if self._degree):
                terms = taylor(self._network, point, varied=varied, degree=self._degree)
            self._polynomials[key] = terms | value
        return self._polynomials[key]
