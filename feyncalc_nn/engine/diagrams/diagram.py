"""A Feynman diagram: its graph, its weight, and the contractions that it stands for."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy

from feyncalc_nn._combinatorics import components
from feyncalc_nn._files import PathLike
from feyncalc_nn.engine.display import Typeset, exporter
from feyncalc_nn.engine.fields.observable import Observable
from feyncalc_nn.engine.fields.rules import Propagator, is_probe, role
from feyncalc_nn.engine.fields.tensors import Contraction, Factor, Field, Slot
from feyncalc_nn.engine.fields.terms import Node, Term

if TYPE_CHECKING:
    import networkx as nx


class Line(NamedTuple):
    """A propagator from node ``tail`` to node ``head``."""

    tail: int
    head: int
    propagator: Propagator


@dataclass(frozen=True, eq=False, repr=False)
class Diagram(Typeset):
    """Vertices joined by lines. Nodes are numbered through the vertices, in order.

    Its value is ``weight`` × its vertices × its propagators. The weight is 1/symmetry factor, and
    a vertex is the derivative of its term in the action: g φ⁴/4! gives g. ``scale`` is the factor
    that the observable gives to the diagram. ``pruned`` says why it was left out, if it was.

    >>> fc.enumerate_diagrams("mean", order=0)
    (<Diagram of order 0: 2 vertices, 1 lines, weight 1>,)
    """

    _vertices: tuple[Term, ...]
    _lines: tuple[Line, ...]
    weight: Fraction
    scale: sympy.Expr = sympy.S.One
    pruned: str | None = None
    _timed: Observable | None = None

    @property
    def order(self) -> int:
        """Its order in the series: the sum of those of its vertices."""
        return sum(vertex.order for vertex in self._vertices)

    @property
    def symmetry_factor(self) -> Fraction:
        """The reciprocal of the weight."""
        return 1 / self.weight

    @cached_property
    def _nodes(self) -> tuple[tuple[int, Node], ...]:
        """Each node with the number of its vertex."""
        return tuple((n, node) for n, vertex in enumerate(self._vertices) for node in vertex.nodes)

    @property
    def connected(self) -> bool:
        """Whether propagators and cumulants join all of it."""
        links = [(self._nodes[line.tail][0], self._nodes[line.head][0]) for line in self._lines]
        return len(set(components(len(self._vertices), links))) == 1

    @cached_property
    def frequency_integrals(self) -> int:
        """How many frequencies are not fixed to zero, in a stationary state at equal times.

        Each loop of lines that carry a frequency has one. So has each further probe (a source
        without a response field, which reads the fields at one instant) that such lines join.
        """
        links = [(line.tail, line.head) for line in self._lines if line.propagator.dynamic]
        labels = components(len(self._nodes), links)
        probes = [labels[n] for n, (_, node) in enumerate(self._nodes) if is_probe(node)]
        loops = len(links) - len(labels) + len(set(labels))
        return loops + len(probes) - len(set(probes))

    @property
    def graph(self) -> "nx.MultiDiGraph":
        """The diagram as a new networkx graph.

        Nodes have a ``kind`` (source, monopole, interaction or cumulant) and ``sources``. The
        nodes of one cumulant vertex are joined to a further node of kind cumulant, which has the
        ``order`` of the cumulant. Edges have a ``kind`` (propagator or disorder); a propagator has
        ``field``, ``directed`` and ``retarded``, and points from the response field to the field.
        """
        import networkx as nx

        graph = nx.MultiDiGraph()
        for number, (owner, node) in enumerate(self._nodes):
            kind = role(node)
            graph.add_node(number, kind=kind, sources=node.sources, vertex=owner)
        for owner, vertex in enumerate(self._vertices):
            if len(vertex.nodes) > 1:
                hub = len(graph)
                graph.add_node(hub, kind="cumulant", sources=(), vertex=owner)
                graph.nodes[hub]["order"] = len(vertex.nodes)
                members = (n for n, (other, _) in enumerate(self._nodes) if other == owner)
                graph.add_edges_from(((hub, member) for member in members), kind="disorder")
        for tail, head, line in self._lines:
            traits = {"directed": line.directed, "retarded": line.retarded}
            graph.add_edge(tail, head, kind="propagator", field=line.head.name, **traits)
        return graph

    @cached_property
    def _contractions(self) -> tuple[Contraction, ...]:
        """The tensor networks that add up to the diagram, with every line at ω = 0."""
        lines = [line.propagator for line in self._lines]
        common = sympy.Mul(*(line.coefficient for line in lines))
        return tuple(
            Contraction(
                common * vertices.coefficient,
                vertices.factors
                + tuple(
                    Factor(g.inverse, e) for g, e in zip(lines, ends, strict=True) if g.inverse
                ),
            )
            for vertices, ends in networks_of(self)
        )

    def tikz(self) -> str:
        """The picture as TikZ code that plain pdflatex compiles."""
        return exporter().tikz(self)

    def draw(self, ax: Any = None) -> Any:
        """Draw with matplotlib, on ``ax`` if given, and return the axes."""
        return exporter().draw(self, ax)

    def save(self, path: PathLike) -> None:
        """Write the picture to a ``path`` in .svg, .pdf or .png, or its TikZ code to a .tex."""
        exporter().save_diagram(self, path)

    def __repr__(self) -> str:
        status = f", pruned: {self.pruned}" if self.pruned else ""
        parts = f"{len(self._vertices)} vertices, {len(self._lines)} lines"
        return f"<Diagram of order {self.order}: {parts}, weight {self.weight}{status}>"


def vertices_of(diagram: Diagram) -> tuple[Term, ...]:
    return diagram._vertices


def lines_of(diagram: Diagram) -> tuple[Line, ...]:
    return diagram._lines


def nodes_of(diagram: Diagram) -> tuple[tuple[int, Node], ...]:
    return diagram._nodes


def timed_observable_of(diagram: Diagram) -> Observable | None:
    """The observable that it belongs to, if that is a function of time or frequency."""
    return diagram._timed


def for_observable(diagram: Diagram, observable: Observable) -> Diagram:
    return diagram if observable.timing == "stationary" else replace(diagram, _timed=observable)


def is_static(diagram: Diagram) -> bool:
    """Whether all its lines are at ω = 0, so that its contractions are its value."""
    return diagram._timed is None and not diagram.frequency_integrals


def contractions_of(diagram: Diagram) -> tuple[Contraction, ...]:
    return diagram._contractions


class Network(NamedTuple):
    """The weight times the vertices, and the slots at the head and tail of each line."""

    vertices: Contraction
    ends: list[tuple[Slot, ...]]


def networks_of(diagram: Diagram) -> list[Network]:
    """The diagram without its lines, for each way to hand indices to the equal legs of vertices."""
    vertices = diagram._vertices
    common = sympy.Mul(
        diagram.scale,
        diagram.weight * math.prod(vertex.symmetry for vertex in vertices),
        *(vertex.coefficient for vertex in vertices),
    )
    return [
        _network(common * math.prod(share for share, _ in choice), choice, diagram._lines)
        for choice in itertools.product(*(vertex.symmetrised for vertex in vertices))
    ]


def _network(
    coefficient: sympy.Expr, choice: Sequence[tuple[Any, Term]], lines: Sequence[Line]
) -> Network:
    factors: list[Factor] = []
    free: dict[tuple[int, Field], list[tuple[Slot, ...]]] = {}
    numbers: Iterator[int] = itertools.count()
    offset = 0
    for _, vertex in choice:
        names: dict[Slot, Slot] = {slot: offset + slot for slot in vertex.summed}
        offset += len(names)
        factors += [factor.renamed(names) for factor in vertex.factors]
        for node, number in zip(vertex.nodes, numbers, strict=False):
            for leg in node.legs:
                slots = tuple(names.get(slot, slot) for slot in leg.slots)
                free.setdefault((number, leg.field), []).append(slots)
    ends = [free[head, line.head].pop() + free[tail, line.tail].pop() for tail, head, line in lines]
    return Network(Contraction(coefficient, tuple(factors)), ends)
