"""The layout of a theory in which at most two propagators meet: one that is bilinear.

Open lines run horizontally with the source on the left, in the order of their contraction.
Closed lines are circles. The disorder arches over a line, or runs across to another.
"""

import cmath
import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from feyncalc_nn.engine.export.drawing.picture import Bezier, around, clearance, straight
from feyncalc_nn.engine.export.drawing.sketch import CLEARANCE, Graph, Sketch

_ROW_GAP = 1.2
_LOOP_GAP = 0.7


class _Strand(NamedTuple):
    """Nodes in their order along a line. ``lines[n]`` leads from ``nodes[n]`` to the next."""

    nodes: list[int]
    lines: list[int]

    @property
    def closed(self) -> bool:
        return len(self.lines) == len(self.nodes)

    @property
    def radius(self) -> float:
        return 0.2 + 0.13 * len(self.nodes)


def applies(graph: Graph) -> bool:
    return max(Counter(itertools.chain(*graph.lines)).values(), default=0) <= 2


def sketch(graph: Graph) -> Sketch:
    strands = _strands(graph)
    rows = sorted((s for s in strands if not s.closed), key=lambda s: -len(s.nodes))
    loops = [strand for strand in strands if strand.closed]
    gap = _LOOP_GAP + 0.5 * any(len(members) > 2 for members in graph.cumulants)
    band = max((2 * (loop.radius + gap) for loop in loops), default=_ROW_GAP)
    drawn = Sketch()
    for number, row in enumerate(rows):
        # Loops lie above a single line, and between the first two of several.
        height = -band - _ROW_GAP * (number - 1) if number else 0
        drawn.places |= {node: complex(n, height) for n, node in enumerate(row.nodes)}
        for line in row.lines:
            tail, head = graph.lines[line]
            drawn.lines[line] = straight(drawn.places[tail], drawn.places[head])
    _place_loops(loops, band / 2 if len(rows) < 2 else -band / 2, graph, drawn)

    row_of = {node: number for number, row in enumerate(rows) for node in row.nodes}
    for members in sorted(graph.cumulants, key=len):
        points = [drawn.places[member] for member in members]
        held = {row_of.get(member) for member in members}
        if len(held) == 1 and None not in held:
            below = (len(rows) > 1 and held != {0}) or (len(rows) == 1 and bool(loops))
            _arch(points, -1 if below else 1, drawn)
        elif len(members) == 2:
            drawn.dashes.append(drawn.route(points[0], points[1]))
        else:
            _star(points, drawn)
    return drawn


def rainbow(graph: Graph) -> Sketch | None:
    """The same layout with the lines of matrices arching as the disorder does.

    None unless the other lines form strands through every node, and no two arches share one.
    """
    arches = graph.matrices
    others = [n for n in range(len(graph.lines)) if n not in arches]
    feet = [graph.lines[n] for n in arches]
    plain = graph._replace(lines=[graph.lines[n] for n in others], cumulants=feet)
    covered = len(set(itertools.chain(*plain.lines))) == len(graph.kinds)
    apart = len(set(itertools.chain(*feet))) == 2 * len(feet)
    if graph.cumulants or not (covered and apart and applies(plain)):
        return None
    drawn = sketch(plain)
    lines = {others[n]: curve for n, curve in drawn.lines.items()}
    return Sketch(drawn.places, lines | dict(zip(arches, drawn.dashes, strict=True)))


def _strands(graph: Graph) -> list[_Strand]:
    touching: dict[int, list[int]] = {node: [] for node in range(len(graph.kinds))}
    for line, ends in enumerate(graph.lines):
        for node in ends:
            touching[node].append(line)

    def precedence(node: int) -> tuple[bool, bool, bool]:
        is_tail = any(graph.lines[line][0] == node for line in touching[node])
        return len(touching[node]) == 2, graph.kinds[node] != "source", is_tail

    strands, seen = [], set()
    for start in sorted(touching, key=precedence):
        strand, node = _Strand([], []), start
        while node not in seen:
            seen.add(node)
            strand.nodes.append(node)
            for line in [line for line in touching[node] if line not in strand.lines][:1]:
                strand.lines.append(line)
                node = sum(graph.lines[line]) - node
        strands += [strand] if strand.nodes else []
    return strands


def _place_loops(loops: Sequence[_Strand], level: float, graph: Graph, drawn: Sketch) -> None:
    """Set the loops side by side, each near what it is tied to and turned towards it."""
    tied = {n: [m for m in group if m != n] for group in graph.cumulants for n in group}

    def anchors(loop: _Strand) -> list[complex]:
        others = (other for node in loop.nodes for other in tied.get(node, ()))
        return [drawn.places[other] for other in others if other in drawn.places]

    def wanted(loop: _Strand) -> float:
        xs = [point.real for point in anchors(loop)]
        return sum(xs) / len(xs) if xs else math.inf

    centres, waiting, edge = [], list(loops), -math.inf
    while waiting:
        loop = min(waiting, key=wanted)
        waiting.remove(loop)
        x = max(wanted(loop) if anchors(loop) else -math.inf, edge + loop.radius)
        centres.append((loop, complex(x if math.isfinite(x) else 0, level)))
        edge = centres[-1][1].real + loop.radius + _LOOP_GAP
        drawn.places |= dict.fromkeys(loop.nodes, centres[-1][1])

    for loop, centre in centres:
        _turn(loop, centre, tied, graph, drawn)


def _turn(
    loop: _Strand, centre: complex, tied: dict[int, list[int]], graph: Graph, drawn: Sketch
) -> None:
    """Lay a loop around its centre in the way that makes its longest dashed lines shortest."""
    step = 2 * math.pi / len(loop.nodes)
    ties = [(n, other) for n in loop.nodes for other in tied.get(n, ()) if other not in loop.nodes]

    def places(first: float, sense: int) -> dict[int, complex]:
        angles = {node: first + sense * step * n for n, node in enumerate(loop.nodes)}
        return {node: centre + cmath.rect(loop.radius, angle) for node, angle in angles.items()}

    def tension(option: tuple[float, int]) -> float:
        tried = places(*option)
        return sum(abs(tried[node] - drawn.places[other]) ** 4 for node, other in ties)

    first, sense = min(((math.pi * n / 12, s) for s in (1, -1) for n in range(-6, 18)), key=tension)
    drawn.places |= places(first, sense)
    for node, line in zip(loop.nodes, loop.lines, strict=True):
        arc = around(centre, drawn.places[node], sense * step)
        drawn.lines[line] = arc if graph.lines[line][0] == node else arc[::-1]


def _arch(points: Sequence[complex], side: int, drawn: Sketch) -> None:
    """Half an ellipse over the outermost nodes. A higher cumulant has its hub at the top."""
    left, *inner, right = sorted(points, key=lambda point: point.real)
    top = (left + right) / 2 + 1j * side * (0.2 + 0.3 * abs(right - left))
    if not inner:
        drawn.dashes.append(_rising(left, top) + _rising(right, top)[-2::-1])
        return
    top += 0.15j * side
    while any(clearance(dash, [top]) < CLEARANCE / 2 for dash in drawn.dashes):
        top += 0.15j * side
    drawn.hubs.append(top)
    drawn.dashes += [_rising(left, top), _rising(right, top)]
    drawn.dashes += [straight(point, top) for point in inner]


def _rising(foot: complex, top: complex) -> Bezier:
    """A quarter of an ellipse, upright at its foot and level at its top."""
    corner = complex(foot.real, top.imag)
    return foot, foot + 0.552 * (corner - foot), top + 0.552 * (corner - top), top


def _star(points: Sequence[complex], drawn: Sketch) -> None:
    """A hub in free space near the middle of its nodes, with a line to each."""
    heights = [point.imag for point in points]
    middle = complex(sum(points).real / len(points), (min(heights) + max(heights)) / 2)
    curves = [*drawn.lines.values(), *drawn.dashes]

    def crowding(hub: complex) -> float:
        nodes = [*drawn.places.values(), *drawn.hubs]
        gaps = [abs(hub - node) / 2 for node in nodes] + [clearance(c, [hub]) for c in curves]
        gaps += [clearance(straight(hub, point), nodes) for point in points]
        return abs(hub - middle) + 20 * max(0, CLEARANCE - min(gaps))

    shifts = (complex(x, y) for x in (0, 0.35, -0.35, 0.7, -0.7) for y in (0, 0.3, -0.3, 0.6, -0.6))
    hub = middle if crowding(middle) == 0 else min((middle + s for s in shifts), key=crowding)
    drawn.dashes += [drawn.route(point, hub) for point in points]
    drawn.hubs.append(hub)
