"""A picture as a few shapes, which TikZ and matplotlib both draw as they are.

A point is a complex number. The unit is the length of a propagator.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from feyncalc_nn.engine.export.typeset import tex

DISORDER_COLOUR = (0, 114, 178)
CENTIMETRES_PER_UNIT = 1.0
LABEL_POINTS = 8
STRANDS_WIDTH = 0.1
"""The most that the strands of one line spread, so that they end within a node's mark."""

BAND_WIDTH, BAND_GREY = 0.22, 0.72

_EM = LABEL_POINTS / 28.45 / CENTIMETRES_PER_UNIT
_MARGIN = 0.12
_STRAND_GAP = 0.07

Bezier = tuple[complex, ...]
"""A start, and then two controls and an end for each cubic segment."""


class Stroke(NamedTuple):
    """A propagator, or a dashed line of ``disorder``."""

    points: Bezier
    disorder: bool = False


class Polygon(NamedTuple):
    """A filled shape."""

    corners: tuple[complex, ...]
    disorder: bool = False


class Disc(NamedTuple):
    centre: complex
    radius: float
    filled: bool


class MathLabel(NamedTuple):
    """``plain`` stands in where a program cannot set the ``latex``."""

    centre: complex
    latex: str
    plain: str


@dataclass
class Picture:
    strokes: list[Stroke] = field(default_factory=list)
    polygons: list[Polygon] = field(default_factory=list)
    discs: list[Disc] = field(default_factory=list)
    labels: list[MathLabel] = field(default_factory=list)
    bands: list[Bezier] = field(default_factory=list)
    """A dressed propagator lies on a grey band, so that its strands and its arrow still show."""
    axis: float | None = None
    """The height of the line that all sources lie on, which a formula aligns with its signs."""

    def bounds(self) -> tuple[complex, complex]:
        """The lower left and the upper right corner, with a margin."""
        points = [point for stroke in self.strokes for point in sample(stroke.points)]
        points += [corner for polygon in self.polygons for corner in polygon.corners]
        points += [disc.centre for disc in self.discs]
        for label in self.labels:
            reach = _reach(label.latex)
            points += [label.centre - reach, label.centre + reach]
        x, y = np.real(points), np.imag(points)
        margin = _MARGIN * (1 + 1j)
        return complex(x.min(), y.min()) - margin, complex(x.max(), y.max()) + margin

    def mark(self, at: complex, kind: str) -> None:
        """A source is a square, a monopole an open circle, a cumulant a diamond, the rest a dot.

        Noise is a crossed circle.
        """
        if kind == "source":
            self.polygons.append(Polygon(tuple(at + (0.08 + 0.08j) * 1j**n for n in range(4))))
        elif kind == "cumulant":
            self.polygons.append(Polygon(tuple(at + 0.095 * 1j**n for n in range(4)), True))
        elif kind == "noise":
            self.discs.append(Disc(at, 0.11, filled=False))
            bar = (0.11 + 0.011j, -0.11 + 0.011j, -0.11 - 0.011j, 0.11 - 0.011j)
            for turn in (unit(1 + 1j), unit(1 - 1j)):
                self.polygons.append(Polygon(tuple(at + turn * corner for corner in bar)))
        else:
            hollow = kind == "monopole"
            self.discs.append(Disc(at, 0.09 if hollow else 0.055, filled=not hollow))

    def line(self, points: Bezier, directed: bool, rank: int = 1) -> None:
        """A propagator: a strand for each index, and an arrow halfway that points to its end."""
        count = max(rank, 1)
        gap = min(_STRAND_GAP, STRANDS_WIDTH / max(count - 1, 1))
        self.strokes += [Stroke(_beside(points, (n - (count - 1) / 2) * gap)) for n in range(count)]
        if directed:
            at, heading = halfway(points)
            corners = (0.1, -0.08 + 0.065j, -0.04, -0.08 - 0.065j)
            self.polygons.append(Polygon(tuple(at + heading * corner for corner in corners)))

    def label(self, beside: complex, direction: complex, latex: str, plain: str) -> None:
        reach = _reach(latex)
        distance = 0.15 + abs(direction.real) * reach.real + abs(direction.imag) * reach.imag
        self.labels.append(MathLabel(beside + distance * direction, latex, plain))


def _beside(points: Bezier, distance: float) -> Bezier:
    """The curve moved to its left. Each control moves with the end that it belongs to."""
    moved = list(points)
    for n in range(0, len(points), 3) if distance else ():
        near = range(max(n - 1, 0), min(n + 2, len(points)))
        for k in near:
            moved[k] += 1j * distance * unit(points[near[-1]] - points[near[0]])
    return tuple(moved)


def _reach(latex: str) -> complex:
    return complex(tex.width(latex) / 2, 0.55) * _EM


def sample(points: Bezier, per_segment: int = 17) -> np.ndarray:
    t = np.linspace(0, 1, per_segment)[:, None]
    basis = np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)
    return np.concatenate([basis @ points[n : n + 4] for n in range(0, len(points) - 1, 3)])


def halfway(points: Bezier) -> tuple[complex, complex]:
    """The middle of a curve, and its direction there."""
    along = sample(points)
    middle = len(along) // 2
    return complex(along[middle]), unit(along[middle + 1] - along[middle - 2])


def unit(vector: complex) -> complex:
    return complex(vector / abs(vector)) if abs(vector) > 1e-9 else 1j


def straight(start: complex, end: complex) -> Bezier:
    return start, (2 * start + end) / 3, (start + 2 * end) / 3, end


def around(centre: complex, start: complex, angle: float) -> Bezier:
    """The arc of a circle from ``start`` through ``angle``, anticlockwise if that is positive."""
    segments = max(1, math.ceil(abs(angle) / (math.pi / 2) - 1e-9))
    turn, handle = cmath.exp(1j * angle / segments), 4j / 3 * math.tan(angle / segments / 4)
    points, spoke = [start], start - centre
    for _ in range(segments):
        points += [centre + spoke * (1 + handle), centre + spoke * turn * (1 - handle)]
        spoke *= turn
        points.append(centre + spoke)
    return tuple(points)


def bent(start: complex, end: complex, angle: float) -> Bezier:
    """The arc of a circle that leaves ``start`` at this angle to the left of the straight line."""
    if abs(angle) < 1e-9:
        return straight(start, end)
    centre = (start + end) / 2 - 1j * (end - start) / 2 / math.tan(angle)
    return around(centre, start, -2 * angle)


def clearance(points: Bezier, obstacles: Sequence[complex]) -> float:
    """How near the curve comes to any of these points, its own ends aside."""
    others = [p for p in obstacles if min(abs(p - points[0]), abs(p - points[-1])) > 1e-6]
    return float(np.abs(sample(points, 33)[:, None] - others).min()) if others else math.inf


def widest_gap(directions: Sequence[complex]) -> tuple[float, float]:
    """The angle at which the widest gap between directions starts, and its size."""
    angles = sorted(cmath.phase(direction) for direction in directions) or [0.0]
    ends = [*angles[1:], angles[0] + 2 * math.pi]
    gaps = [(start, end - start) for start, end in zip(angles, ends, strict=True)]
    # Of equal gaps, the one that points up is taken.
    return max(gaps, key=lambda gap: gap[1] + 1e-3 * math.sin(gap[0] + gap[1] / 2))
