"""What a layout is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from feyncalc_nn.engine.export.drawing.picture import Bezier, bent, clearance

CLEARANCE = 0.22
"""How far a line keeps from a node that it does not end at."""


class Graph(NamedTuple):
    """The kind of each node, the propagators as (tail, head), and the nodes of each cumulant.

    ``strands`` is the most that one propagator is drawn with, and ``matrices`` has the numbers of
    the undirected ones that have several.
    """

    kinds: Sequence[str]
    lines: Sequence[tuple[int, int]]
    cumulants: Sequence[Sequence[int]]
    strands: int = 1
    matrices: Sequence[int] = ()


@dataclass
class Sketch:
    """Where each node is, the curve of each propagator from tail to head, and the disorder."""

    places: dict[int, complex] = field(default_factory=dict)
    lines: dict[int, Bezier] = field(default_factory=dict)
    dashes: list[Bezier] = field(default_factory=list)
    hubs: list[complex] = field(default_factory=list)

    def scaled(self, factor: float) -> "Sketch":
        return Sketch(
            {n: factor * place for n, place in self.places.items()},
            {n: tuple(factor * point for point in line) for n, line in self.lines.items()},
            [tuple(factor * point for point in dash) for dash in self.dashes],
            [factor * hub for hub in self.hubs],
        )

    def route(self, start: complex, end: complex, angle: float = 0.0) -> Bezier:
        """The arc nearest to this angle that passes through no other node."""
        obstacles = [*self.places.values(), *self.hubs]
        candidates = []
        for change in (0, 0.25, -0.25, 0.5, -0.5, 0.8, -0.8, 1.2, -1.2):
            curve = bent(start, end, angle + change)
            candidates.append((clearance(curve, obstacles), curve))
            if candidates[-1][0] >= CLEARANCE:
                break
        return max(candidates, key=lambda candidate: candidate[0])[1]
