"""What the theory asks of a kernel: its joint cumulants, split by order."""

import copy
import math
from collections.abc import Sequence
from typing import Any

from feyncalc_nn import _checks
from feyncalc_nn.errors import InputError
from feyncalc_nn.regression.moments.multigraphs import Graph, Point, components, graph


class KernelMoments:
    """The cumulants of a network's kernel on a task. ``kernel_moments`` builds them.

    Attributes:
        n_classes: The number of classes.
        order: The highest order in 1/N_dim. It takes in the cumulants of up to order + 1 entries.
    """

    def __init__(self, n_classes: int, order: int, settings: dict[str, Any]) -> None:
        self._n_classes, self._order, self._settings = n_classes, order, settings
        self._known: dict[Graph, tuple[Any, ...]] = {}

    @property
    def n_classes(self) -> int:
        return self._n_classes

    @property
    def order(self) -> int:
        return self._order

    def cumulant(self, pairs: Sequence[Sequence[int]], classes: Sequence[int]) -> tuple[Any, ...]:
        """The joint cumulant of the entries K[i, j], for (i, j) in ``pairs``, without the ridge.

        The points 0, 1, … are distinct independent samples, and point i is of the class with the
        index ``classes[i]``. Item n of the result is the part of order n, with its factor
        N_dim^−n, so the sum is the cumulant through ``order``. A measured cumulant of k entries
        stands whole in item k − 1.
        """
        edges = self._graph(pairs, classes)
        if len(edges) > self.order + 1:
            # A cumulant of k entries begins at order k − 1.
            return (0,) * (self.order + 1)
        if edges not in self._known:
            connected = len(components(edges)) == 1
            parts = tuple(self._cumulant(edges)) if connected else (0,) * (self.order + 1)
            if any(isinstance(part, float) and not math.isfinite(part) for part in parts):
                raise InputError(
                    "the kernel's cumulants overflow: lower the gains, the depth or the scale "
                    "of the inputs"
                )
            self._known[edges] = parts
        return self._known[edges]

    def standard_error(self, pairs: Sequence[Sequence[int]], classes: Sequence[int]) -> float:
        """The uncertainty that a pool's size leaves in the cumulant; 0 for an analytic task."""
        self._graph(pairs, classes)
        values = [sum(replicate.cumulant(pairs, classes)) for replicate in self.replicates()]
        if not values:
            return 0.0
        mean = math.fsum(values) / len(values)
        return math.sqrt(1 - 1 / len(values)) * math.hypot(*(value - mean for value in values))

    def replicates(self) -> tuple["KernelMoments", ...]:
        """Jackknife copies, each measured without one of G groups of the pool; () if analytic.

        A quantity x that is computed from each has the variance (G − 1)/G · Σ (x − mean x)².
        """
        return ()

    def settings(self) -> dict[str, Any]:
        """How the cumulants were obtained, as JSON. ``method`` is exact, expanded or measured."""
        return {"order": self.order, **copy.deepcopy(self._settings)}

    def __repr__(self) -> str:
        shown = ", ".join(f"{key}={value!r}" for key, value in self.settings().items())
        return f"<KernelMoments n_classes={self.n_classes}, {shown}>"

    def _cumulant(self, edges: Graph) -> Sequence[Any]:
        """The parts by order, for a connected graph of at most order + 1 edges."""
        raise NotImplementedError

    def _whole(self, edges: Graph, value: Any) -> list[Any]:
        """A cumulant of k entries that is all of order k − 1."""
        return [value if n == len(edges) - 1 else 0 * value for n in range(self.order + 1)]

    def _graph(self, pairs: Any, classes: Any) -> Graph:
        try:
            ends, indices = [(i, j) for i, j in pairs], list(classes)
        except (TypeError, ValueError):
            raise InputError(
                "pairs must be pairs of points, such as ((0, 1), (0, 2)), "
                "and classes must give each point's class index, such as (0, 0, 1)"
            ) from None
        if not ends:
            raise InputError("pairs must hold at least one pair of points")

        def point(given: Any) -> Point:
            number = _checks.integer("each point in pairs", given)
            if number >= len(indices):
                raise InputError(f"classes gives no class for the point {number}")
            last = self.n_classes - 1
            return Point(number, _checks.integer("each class index", indices[number], maximum=last))

        return graph((point(i), point(j)) for i, j in ends)
