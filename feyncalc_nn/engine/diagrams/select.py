"""The diagrams of an observable: which are kept, and why the others are not."""

import graphlib
from collections.abc import Callable
from dataclasses import replace

from feyncalc_nn.engine.diagrams.diagram import (
    Diagram,
    for_observable,
    lines_of,
)
from feyncalc_nn.engine.diagrams.generate import generate
from feyncalc_nn.engine.diagrams.irreducible import amputated
from feyncalc_nn.engine.diagrams.legs import LegTables
from feyncalc_nn.engine.fields.observable import Observable, Probe
from feyncalc_nn.engine.fields.rules import FeynmanRules

PruningRule = Callable[[Diagram], str | bool | None]
"""Given a diagram, the reason to leave it out (or True), and otherwise None or False."""

RESPONSE_LOOP = "closed response loop: a retarded propagator cannot return to its starting time"


def surviving(
    rules: FeynmanRules, observable: Observable, order: int, prune: PruningRule | None = None
) -> tuple[Diagram, ...]:
    """The diagrams of this order that contribute."""
    found = _judged(rules, observable, order, prune, skip_loops=True)
    return tuple(diagram for diagram in found if not diagram.pruned)


def pruned(
    rules: FeynmanRules, observable: Observable, order: int, prune: PruningRule | None = None
) -> tuple[Diagram, ...]:
    """The diagrams of this order that vanish or that ``prune`` rejects, each with its reason."""
    found = _judged(rules, observable, order, prune, skip_loops=False)
    return tuple(diagram for diagram in found if diagram.pruned)


def _judged(
    rules: FeynmanRules,
    observable: Observable,
    order: int,
    prune: PruningRule | None,
    skip_loops: bool,
) -> list[Diagram]:
    judged = []
    for scale, sources, connected in observable.derivatives:
        loop_free = skip_loops and bool(sources) and LegTables(rules).causal
        for diagram in generate(rules, sources, order, skip_loops=skip_loops):
            if connected and len(sources) > 1 and not diagram.connected:
                continue
            if sources and isinstance(sources[0], Probe):
                if (part := amputated(diagram)) is None:
                    continue
                diagram = part
            diagram = for_observable(diagram, observable)
            if scale != 1:
                diagram = replace(diagram, scale=scale)
            reason = RESPONSE_LOOP if not loop_free and _has_response_loop(diagram) else None
            if reason is None and prune is not None and (verdict := prune(diagram)):
                reason = verdict if isinstance(verdict, str) else "rejected by the pruning rule"
            judged.append(replace(diagram, pruned=reason) if reason else diagram)
    return judged


def _has_response_loop(diagram: Diagram) -> bool:
    times: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for tail, head, propagator in lines_of(diagram):
        if propagator.retarded:
            times.add(head, tail)
    try:
        times.prepare()
    except graphlib.CycleError:
        return True
    return False
