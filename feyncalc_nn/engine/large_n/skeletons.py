"""The diagrams behind a Dyson equation: the skeletons of a propagator, with dressed lines."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import sympy

from feyncalc_nn._combinatorics import components
from feyncalc_nn.engine.diagrams.diagram import Diagram, lines_of, nodes_of
from feyncalc_nn.engine.fields.tensors import Field
from feyncalc_nn.engine.large_n.scaling import Expansion, Scaling
from feyncalc_nn.engine.series.derivation import Derivation, SeriesTerm

MAX_SEARCHED = 1_000
"""The most diagrams of one order that are searched for skeletons."""


@dataclass(frozen=True)
class SkeletonSums:
    """What the skeletons of some orders add up to, and if those are known to be the ``whole``."""

    by_order: dict[int, sympy.Expr] = field(default_factory=dict)
    whole: bool = False


@dataclass(frozen=True)
class Leading:
    """The part of each diagram that an equation sums: that of the size's leading ``power``.

    Without a ``scaling`` it is the whole diagram.
    """

    series: Derivation
    scaling: Scaling | None = None
    power: sympy.Rational = sympy.S.Zero

    def value(self, diagram: Diagram) -> sympy.Expr:
        term = self.series.terms[diagram.order]
        share = term.closed_form if term.diagrams == (diagram,) else term.share(diagram)
        if self.scaling is None:
            return share.expression
        return Expansion(share, self.scaling).coefficient(self.power)

    def family(self, terms: Sequence[SeriesTerm], orders: int) -> list[Diagram]:
        """The leading diagrams of the first ``orders`` that have any."""
        found = ([d for d in term.diagrams if self.value(d) != 0] for term in terms)
        return [*itertools.chain(*itertools.islice(filter(None, found), orders))]

    def skeletons(self, sums: dict[int, sympy.Expr]) -> dict[int, list[Diagram]]:
        """The skeletons of each order in turn, for as long as they add up to its entry in ``sums``.

        The sums come from reverting the series, so they check that the pictures say the same.
        """
        found = {}
        for order, expected in sums.items():
            term = self.series.terms[order]
            if term.diagram_count is None or term.diagram_count > MAX_SEARCHED:
                break
            values = {d: self.value(d) for d in term.diagrams if _is_skeleton(d)}
            if sympy.cancel(sum(values.values()) - expected) != 0:
                break
            found[order] = [diagram for diagram, value in values.items() if value != 0]
        return found


def _field(diagram: Diagram, line: int) -> Field:
    head = lines_of(diagram)[line].propagator.head
    return head.partner or head


def _outer(diagram: Diagram) -> list[int]:
    """The lines that end on a probe."""
    nodes = nodes_of(diagram)
    ends = ((nodes[tail][1], nodes[head][1]) for tail, head, _ in lines_of(diagram))
    return [n for n, (tail, head) in enumerate(ends) if tail.sources or head.sources]


def dressed_lines(diagram: Diagram) -> set[int]:
    """In G = G₀ + G₀ Σ G, all lines of the probed field but the first."""
    first, *_ = _outer(diagram)
    alike = range(len(lines_of(diagram)))
    return {n for n in alike if n != first and _field(diagram, n) == _field(diagram, first)}


def _is_skeleton(diagram: Diagram) -> bool:
    """Whether no inner line of the probed field splits it, and no two cut out a self-energy."""
    nodes, outer = nodes_of(diagram), _outer(diagram)
    links = [(nodes[tail][0], nodes[head][0]) for tail, head, _ in lines_of(diagram)]
    probes = {owner for owner, node in nodes if node.sources}
    entries = {vertex for n in outer for vertex in links[n]} - probes
    inner = dressed_lines(diagram) - {*outer}
    for cut in [(), *zip(inner), *itertools.combinations(inner, 2)]:
        kept = (link for n, link in enumerate(links) if n not in (*cut, *outer))
        labels = components(nodes[-1][0] + 1, kept)
        parts = {label for vertex, label in enumerate(labels) if vertex not in probes}
        if len(parts) > (len({labels[vertex] for vertex in entries}) if len(cut) == 2 else 1):
            return False
    return True
