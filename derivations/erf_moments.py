"""Lindner et al., (52) to (63): the kernel's moments through erf layers, derived and corrected.

Writes the formulas as LaTeX, and prints them beside an exact enumeration of the overlap.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import binom

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

sections = {
    "One layer, linearised: (54) to (61)": fc.moment_map(fc.Network(1), mean_shift=False),
    "One layer, with the shift of the mean": fc.moment_map(fc.Network(1)),
    "Three layers: (62) and (63)": fc.moment_map(fc.Network(3)),
}
lines = [r"\documentclass{article}", r"\usepackage{amsmath}", r"\allowdisplaybreaks"]
lines.append(r"\begin{document}")
for title, formulas in sections.items():
    lines += [rf"\section*{{{title}}}", formulas.latex()]
lines.append(r"\end{document}")
(args.out / "erf_moments.tex").write_text("\n".join(lines) + "\n", encoding="utf-8")

task, network = fc.SyntheticTask(p=0.8, dim=50), fc.Network(2 if args.quick else 6)
print(f"erf applied {network.depth} times, p = {task.p}, N_dim = {task.dim}")
print(f"{'':12}{'mean b':>14}{'variance K':>14}")
variants = {"linearised": {"mean_shift": False}, "order 1": {}, "order 2": {"order": 2}}
for name, options in variants.items():
    values = fc.moment_map(network, **options).evaluate(task)
    print(f"{name:12}{values['b']:14.8f}{values['K']:14.8f}")

# Two points of one class agree in a binomial number of pixels.
agreeing = np.arange(task.dim + 1)
chance = binom.pmf(agreeing, task.dim, task.p**2 + (1 - task.p) ** 2)
entry = network.kernel_map(2 * agreeing / task.dim - 1, 1, 1)
mean = chance @ entry
print(f"{'exact':12}{mean:14.8f}{chance @ (entry - mean) ** 2:14.8f}")
