"""The non-crossing diagrams of the mean, and the Dyson equation that sums them.

Every non-crossing diagram is a chain of arcs, each with another such chain beneath it. So the
dressed inverse G obeys G⁻¹ = m − Σ, where the self-energy Σ_αδ = C_(αβ)(γδ) G_βγ is the one arc of
first order, and the mean is (m_*α − Σ_*α) G_αβ y_β. This is the self-consistent Born approximation.
"""

import argparse
import itertools
import warnings
from pathlib import Path

import networkx as nx
import sympy

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
options = parser.parse_args()
options.out.mkdir(parents=True, exist_ok=True)
ORDER = 3


def crossing(diagram: fc.Diagram) -> str | None:
    graph = diagram.graph
    line = nx.DiGraph((t, h) for t, h, kind in graph.edges(data="kind") if kind == "propagator")
    if not nx.is_directed_acyclic_graph(line):
        return None
    place = {node: n for n, node in enumerate(nx.topological_sort(line))}
    hubs = [node for node, kind in graph.nodes(data="kind") if kind == "cumulant"]
    arcs = sorted(sorted(place[end] for end in graph.successors(hub)) for hub in hubs)
    crosses = any(a < c < b < d for (a, b), (c, d) in itertools.combinations(arcs, 2))
    return "two disorder lines cross" if crosses else None


# The disorder is Gaussian by assumption here, so the warning about higher cumulants is not news.
with warnings.catch_warnings(action="ignore", category=fc.ReliabilityWarning):
    planar = fc.derive("mean", order=ORDER, prune=crossing)
print("non-crossing diagrams:", [len(term.diagrams) for term in planar.terms])

# G has the block structure of m: q + r on its diagonal, and r elsewhere within a class.
q, r, small = sympy.symbols("q r epsilon")
G = fc.Tensor("G", 2, symmetric=True)
blocks = planar.blocks.extended({G: {"ii": q + r, "ij": r}})
kernel, y = planar.action["K"], planar.action["y"]
m, C = kernel.cumulant(1), kernel.cumulant(2)
alpha, beta, gamma, delta = fc.indices("alpha beta gamma delta")
i, j = fc.indices("i j", kind="member")
(star,) = fc.indices("*", kind="outside")


def inverse_of_g(row, column):
    """m − Σ. The factor ``small`` counts the order."""
    return m[row, column] - small * C[row, beta, gamma, column] * G[beta, gamma]


def block_sum(expression):
    return fc.contract(expression, blocks).expression


diagonal = block_sum(inverse_of_g(i, alpha) * G[alpha, i])
off_diagonal = block_sum(inverse_of_g(i, alpha) * G[alpha, j])
equations = [sympy.expand(diagonal - off_diagonal - 1), sympy.expand(off_diagonal)]
mean = block_sum(inverse_of_g(star, alpha) * G[alpha, delta] * y[delta])

# Solve order by order, in exact rational functions, and compare with the diagrams.
parameters = sorted(
    mean.free_symbols.union(*(e.free_symbols for e in equations)) - {q, r, small}, key=str
)
field = sympy.QQ.frac_field(*parameters)
ring, *unknowns, power = sympy.ring([q, r, small], field)
(start,) = sympy.solve([e.subs(small, 0) for e in equations], [q, r], dict=True)
jacobian = sympy.Matrix(equations).subs(small, 0).jacobian([q, r]).subs(start)
step = [[field(sympy.cancel(entry)) for entry in row] for row in jacobian.inv().tolist()]
solution = [ring(field(start[q])), ring(field(start[r]))]


def coefficient(expression, n):
    """The coefficient of εⁿ, with the solution found so far in place of q and r."""
    total = ring.zero
    for (power_q, power_r, own), factor in ring(expression).terms():
        product = factor * power**own
        for series in [solution[0]] * power_q + [solution[1]] * power_r:
            product = (product * series).rem(power ** (n + 1))
        total += product
    return total.coeff(power**n if n else 1)


for n, term in enumerate(planar.terms):
    rest = [coefficient(equation, n) for equation in equations]
    solution = [
        s - power**n * (a * rest[0] + b * rest[1]) for s, (a, b) in zip(solution, step, strict=True)
    ]
    if coefficient(mean, n) != field(term.expression):
        raise SystemExit(f"the Dyson equation misses the diagrams of order {n}")
    print(f"order {n}: the Dyson equation gives the sum of the non-crossing diagrams")


def typeset(expression):
    return sympy.latex(sympy.collect(sympy.expand(expression.subs(small, 1)), [q, r], sympy.factor))


lines = [rf"0 &= {typeset(equation)}" for equation in equations]
lines.append(rf"\langle y_* \rangle &= {sympy.latex(sympy.factor(mean.subs(small, 1)))}")
path = options.out / "dyson_equation.tex"
path.write_text(
    "\\documentclass{article}\n\\usepackage{amsmath}\n\\usepackage[margin=2cm]{geometry}\n"
    "\\begin{document}\n\\section*{The Dyson equation of the non-crossing diagrams}\n"
    r"With $\Sigma_{\alpha\delta} = C_{(\alpha\beta)(\gamma\delta)} G_{\beta\gamma}$ and "
    r"$G_{\alpha\beta} = q\,\delta_{\alpha\beta} \pm r$, the equation $(m - \Sigma)\,G = 1$ and "
    r"the mean $(m_{*\alpha} - \Sigma_{*\alpha})\,G_{\alpha\beta}\,y_\beta$ read"
    "\n\\begin{align}\n" + " \\\\\n".join(lines) + "\n\\end{align}\n\\end{document}\n"
)
print("wrote", path)
