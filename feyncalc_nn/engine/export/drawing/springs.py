"""The layout of any diagram: nodes as far apart on the page as they are in the graph.

Distances are matched by stress majorisation (Gansner, Koren and North 2004), from several starts.
The shortest path between two sources is held level, as is a diagram that is one chain.
"""

import cmath
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable

import networkx as nx
import numpy as np

from feyncalc_nn.engine.export.drawing.picture import (
    Bezier,
    around,
    bent,
    clearance,
    straight,
    unit,
    widest_gap,
)
from feyncalc_nn.engine.export.drawing.sketch import CLEARANCE, Graph, Sketch

_STARTS, _STEPS = 12, 80
_LOOP_RADIUS = 0.3


def sketch(graph: Graph) -> Sketch:
    links = list(graph.lines)
    hubs: list[int] = []
    for members in graph.cumulants:
        if len(members) == 2:
            links.append((members[0], members[1]))
        else:
            hubs.append(len(graph.kinds) + len(hubs))
            links += [(member, hubs[-1]) for member in members]
    simple = nx.Graph((a, b) for a, b in links if a != b)
    simple.add_nodes_from(range(len(graph.kinds)))

    drawn, floor = Sketch(), 0.0
    looped = {a for a, b in links if a == b}
    for nodes in sorted(map(sorted, nx.connected_components(simple))):
        places = _arranged(simple.subgraph(nodes), nodes, graph)
        margin = 0.45 + 2 * _LOOP_RADIUS * bool(looped & set(nodes))
        places += 1j * (floor - margin - places.imag.max()) - places.real.min()
        floor = places.imag.min() - margin
        drawn.places |= dict(zip(nodes, map(complex, places), strict=True))

    curves = _curves(links, drawn, graph.strands)
    drawn.lines = {n: curves[n] for n in range(len(graph.lines))}
    drawn.dashes = [curves[n] for n in range(len(graph.lines), len(links))]
    drawn.hubs = [drawn.places.pop(hub) for hub in hubs]
    return drawn


def _arranged(simple: nx.Graph, nodes: list[int], graph: Graph) -> np.ndarray:
    """The places of the nodes of one connected part."""
    if len(nodes) == 1:
        return np.zeros(1, dtype=complex)
    sources = [n for n in nodes if n < len(graph.kinds) and graph.kinds[n] == "source"]
    spine = nx.shortest_path(simple, *sources) if len(sources) == 2 else []
    ends = sorted((n for n in nodes if simple.degree[n] == 1), key=lambda n: n not in sources)
    if len(ends) == 2 and nx.is_tree(simple):
        spine = nx.shortest_path(simple, *ends)
    level = np.isin(nodes, spine)
    # Long distances are stretched a little, which pulls chains straight.
    distances = nx.floyd_warshall_numpy(simple, nodelist=nodes) ** 1.12 + np.eye(len(nodes))
    weights = distances**-2.0 - np.eye(len(nodes))

    # The seed is fixed so that a diagram always looks the same.
    places = np.random.default_rng(0).normal(size=(_STARTS, len(nodes), 2)) @ [1, 1j]
    for n, node in enumerate(spine):
        places[:, nodes.index(node)] = n - len(spine) / 2
    solve = np.linalg.pinv(np.diag(weights.sum(1)) - weights)
    for _ in range(_STEPS):
        apart = places[:, :, None] - places[:, None, :]
        places = (weights * distances * apart / (abs(apart) + 1e-9)).sum(2) @ solve
        places.imag[:, level] = places.imag[:, level].mean(1, keepdims=True) if spine else 0
    stress = (weights * (abs(places[:, :, None] - places[:, None, :]) - distances) ** 2).sum((1, 2))
    edges = [(nodes.index(a), nodes.index(b)) for a, b in simple.edges]
    best = places[np.argmin([s + _clutter(p, edges) for s, p in zip(stress, places, strict=True)])]

    best = best - best.mean()
    if not spine:
        # One source points left. Otherwise the longest axis, or the first edge, lies level.
        axis = cmath.sqrt((best**2).sum())
        axis = axis if abs(axis) > 0.3 else best[edges[0][1]] - best[edges[0][0]]
        best /= unit(-best[nodes.index(sources[0])] if len(sources) == 1 else axis)
    elif best.imag[level][0] > 0:
        best = best.conj()
    nearest = min(abs(a - b) for a, b in itertools.combinations(best, 2))
    return best * min(1.5, max(1, 0.9 / (nearest + 1e-9)))


def _clutter(places: np.ndarray, edges: list[tuple[int, int]]) -> float:
    """A price for each crossing of two edges, and for each edge that runs through a node."""

    def separates(edge: tuple[int, int], other: tuple[int, int]) -> bool:
        sides = ((places[list(other)] - places[edge[0]]) / unit(np.diff(places[[*edge]])[0])).imag
        return bool(sides.prod() < -1e-6)

    pairs = itertools.combinations(edges, 2)
    crossings = sum(separates(one, other) and separates(other, one) for one, other in pairs)
    hits = sum(
        clearance(straight(places[a], places[b]), list(places)) < CLEARANCE for a, b in edges
    )
    return float(crossings + 2 * hits)


def _curves(links: list[tuple[int, int]], drawn: Sketch, strands: int) -> dict[int, Bezier]:
    """Lines between the same nodes fan out, and loops take the free space around their node."""
    bundles = defaultdict(list)
    for number, link in enumerate(links):
        bundles[min(link), max(link)].append(number)
    curves: dict[int, Bezier] = {}
    leaving: dict[int, list[complex]] = defaultdict(list)
    for (a, b), numbers in bundles.items():
        if a == b:
            continue
        start, end = drawn.places[a], drawn.places[b]
        # A fan opens to a circle where it has the room, and stays narrow in a crowd.
        room = min(_room(a, b, bundles, drawn), _room(b, a, bundles, drawn))
        spread = math.pi / 2 if room > 2.6 else min(max(0.45 * room, 0.3), 0.7)
        if strands > 1 and len(numbers) > 2:
            # The gaps between lines must be plainly wider than those between strands.
            spread = max(spread, min(0.8 * room, 1.1))
        for number, angle in zip(numbers, np.linspace(-spread, spread, len(numbers)), strict=True):
            curve = bent(start, end, angle) if len(numbers) > 1 else drawn.route(start, end)
            curves[number] = curve if links[number][0] == a else curve[::-1]
            leaving[a] += [curve[1] - start, end - start]
            leaving[b] += [curve[-2] - end, start - end]
    for (node, other), numbers in bundles.items():
        if node == other:
            loops = _loops(drawn.places[node], len(numbers), leaving[node])
            curves |= dict(zip(numbers, loops, strict=True))
    return curves


def _room(node: int, towards: int, pairs: Iterable[tuple[int, int]], drawn: Sketch) -> float:
    """The angle at a node between the way to one neighbour and the way to the nearest other."""
    others = {sum(pair) - node for pair in pairs if node in pair} - {node, towards}
    ways = [drawn.places[other] - drawn.places[node] for other in (towards, *others)]
    return min((abs(cmath.phase(way / ways[0])) for way in ways[1:]), default=math.pi)


def _loops(at: complex, count: int, leaving: list[complex]) -> list[Bezier]:
    """Circles where there is room for them, and otherwise petals."""
    first, gap = widest_gap(leaving)
    if count == 1:
        angles = [first + gap / 2]
    elif count == 2 and len(leaving) == 4 and abs(gap - math.pi) < 0.3:
        angles, gap = [first + gap / 2, first + gap / 2 + math.pi], 2 * gap
    else:
        angles = [
            first + gap * (n + 0.5) / count - math.pi / 2 * (not leaving) for n in range(count)
        ]
    share = gap / count
    if share > 0.95 * math.pi:
        return [around(at + cmath.rect(_LOOP_RADIUS, a), at, 2 * math.pi) for a in angles]
    half = min(0.36 * share, 0.7)
    reach = 0.8 / math.cos(half)
    return [
        (at, at + cmath.rect(reach, a - half), at + cmath.rect(reach, a + half), at) for a in angles
    ]
