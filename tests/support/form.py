"""Runs FORM, and reads the diagrams of its generator as weighted graphs."""

import re
import subprocess
from collections import defaultdict
from fractions import Fraction

import networkx as nx

GENERATOR = """#-
Off statistics;
Vectors q1, ..., q4, p1, ..., p40;
Symbol g;
Model theory;
{model}
EndModel;
Set outer: q1, ..., q4;
Set inner: p1, ..., p40;
Local F = diagrams_(theory, {{{incoming}}}, {{{outgoing}}}, outer, inner, {loops}, 0);
Print;
.end
"""


def run_form(form, script, **definitions):
    """The expressions that a script prints, by name."""
    options = [part for item in definitions.items() for part in ("-d", "{}={}".format(*item))]
    done = subprocess.run([form, "-q", *options, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    printed = re.sub(r"[\s\\]", "", done.stdout.replace("#-", ""))
    return dict(re.findall(r"(\w+)=([^;]+);", printed))


def form_diagrams(form, folder, *, particles, vertices, incoming, outgoing, loops):
    """Every connected diagram of a model of bosons, as a graph with the attribute ``weight``.

    A particle is "phi", or "Q,Qt" with its antiparticle. A vertex lists its legs in the same way.
    """
    model = [f"Particle {names}, +1;" for names in particles]
    # FORM wants the power of the coupling to be the number of legs less two.
    model += [f"Vertex {legs}: g^{legs.count(',') - 1};" for legs in vertices]
    script = folder / "diagrams.frm"
    script.write_text(
        GENERATOR.format(model="\n".join(model), incoming=incoming, outgoing=outgoing, loops=loops)
    )
    terms = run_form(form, script)["F"].split("+")
    directed = {names.split(",")[0] for names in particles if "," in names}
    return [] if terms == ["0"] else [_graph(term, directed) for term in terms]


def _graph(term, directed):
    """Read 1/2*topo_(1)*node_(1,1,phi(-q1))*node_(2,g,phi(q1),…)*…. A momentum names a line."""
    weight, nodes = re.fullmatch(r"(?:([\d/]+)\*)?topo_\(\d+\)\*(.*)", term).groups()
    sources, ends = {}, defaultdict(list)
    for node, text in enumerate(nodes.split("*")):
        legs = re.findall(r"(\w+)\(-?([pq]\d+)\)", text)
        sources[node] = legs[0][1] if len(legs) == 1 else None
        for particle, momentum in legs:
            ends[momentum].append((particle in directed, node))
    # A directed line ends where the particle, not its antiparticle, enters a node.
    lines = [
        (tail, head, is_directed) for (_, tail), (is_directed, head) in map(sorted, ends.values())
    ]
    return weighted_graph(Fraction(weight or 1), sources, lines)


def weighted_graph(weight, sources, lines):
    """A simple graph that holds all of a diagram, so that isomorphism compares plain labels.

    ``sources`` labels each node. ``lines`` are (tail, head, directed).
    """
    graph = nx.DiGraph(weight=weight)
    graph.add_nodes_from((node, {"label": source}) for node, source in sources.items())
    counts = defaultdict(lambda: [0, 0])
    for tail, head, directed in lines:
        counts[tail, head][directed] += 1
        if not directed:
            counts[head, tail][directed] += 1
    for pair, (undirected, directed) in counts.items():
        graph.add_edge(*pair, undirected=undirected, directed=directed)
    return graph
