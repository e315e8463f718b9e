"""A diagram that depends on time, written as the integral over the times of its nodes."""

from collections import Counter

import sympy

from feyncalc_nn._combinatorics import components
from feyncalc_nn.engine.diagrams.diagram import (
    Diagram,
    lines_of,
    networks_of,
    nodes_of,
    timed_observable_of,
)
from feyncalc_nn.engine.export.typeset import indexed
from feyncalc_nn.engine.export.typeset.breaking import Piece
from feyncalc_nn.engine.export.typeset.notation import Notation
from feyncalc_nn.engine.fields.observable import LAGGED
from feyncalc_nn.engine.fields.rules import is_probe
from feyncalc_nn.engine.fields.tensors import START
from feyncalc_nn.engine.fields.terms import Leg


def integrand(diagram: Diagram, notation: Notation) -> list[Piece]:
    """The weight, the vertices and the lines, under their integral. For LaTeX only."""
    prefix, times = _times(diagram)
    products: dict[tuple[str, ...], sympy.Expr] = {}
    for vertices, ends in networks_of(diagram):
        names = indexed.IndexNames(notation)
        written = [names.factor(factor) for factor in vertices.factors]
        lines: Counter[str] = Counter()
        for (tail, head, line), slots in zip(lines_of(diagram), ends, strict=True):
            legs = Leg(line.head, slots[: line.head.rank]), Leg(line.tail, slots[line.head.rank :])
            fields = (
                names.legs([leg])[0] + f"({times[node]})" * line.dynamic
                for leg, node in zip(legs, (head, tail), strict=True)
            )
            lines[r"\langle {}\,{} \rangle".format(*fields)] += 1
        names.has_power |= max(lines.values(), default=1) > 1
        written += (text if n == 1 else f"{text}^{{{n}}}" for text, n in lines.items())
        key = (*prefix, *names.with_sum(written))
        products[key] = products.get(key, 0) + vertices.coefficient.xreplace({START: sympy.S.One})
    return notation.writer.sum((coefficient, key) for key, coefficient in products.items())


def _times(diagram: Diagram) -> tuple[list[str], dict[int, str]]:
    """The sums and integrals in front, and the time of each node."""
    nodes, observable = [node for _, node in nodes_of(diagram)], timed_observable_of(diagram)
    timing, prefix = observable.timing if observable else "stationary", []
    given = {n: "t" if observable else "0" for n, node in enumerate(nodes) if is_probe(node)}
    given |= {n: "0" for n, node in enumerate(nodes) if node.initial}
    if observable and timing in LAGGED:
        sources = observable.derivatives[0].sources
        probes = [n for n, node in enumerate(nodes) if node.sources]
        later, earlier = sorted(probes, key=lambda n: sources.index(nodes[n].sources[0]))
        # Either of two equal probes may be the later one.
        alike = sources[0] == sources[1]
        given = {later: r"\pm t" if alike and timing == "correlation" else "t", earlier: "0"}
        if timing == "spectrum":
            prefix = [r"\int dt\," + (r"\cos(\omega t)" if alike else r"e^{i\omega t}")]
        elif alike:
            prefix = [r"\frac{1}{2}\sum_{\pm}"]

    # A piece without a probe is taken per unit of time.
    links = [(line.tail, line.head) for line in lines_of(diagram) if line.propagator.dynamic]
    labels = components(len(nodes), links)
    for n, label in enumerate(labels):
        if label not in (labels[known] for known in given):
            given[n] = "0"
    free = (n for n in range(len(nodes)) if n not in given)
    integrated = {n: f"t_{{{number}}}" for number, n in enumerate(free, start=1)}
    if listed := [f"d{time}" for time in integrated.values()]:
        measure = r"\,".join(listed) if len(listed) < 4 else rf"{listed[0]} \cdots {listed[-1]}"
        prefix.append((r"\int_0^t " if timing == "transient" else r"\int ") + measure)
    return prefix, given | integrated
