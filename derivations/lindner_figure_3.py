"""Lindner et al., Figure 3: linear regression on the synthetic task.

The bars are standard errors; the paper's are standard deviations over trials. The exact value at
D → ∞ and the resummed curve go beyond the paper.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
plt.style.use(Path(__file__).with_name("journal.mplstyle"))

sizes = np.unique(2 * np.geomspace(1, 200, 5 if args.quick else 18).round())
figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3.2), sharey=True)
for p, color in ((0.6, "#E69F00"), (0.7, "#0072B2"), (0.8, "#D55E00")):
    task = fc.SyntheticTask(p, dim=50)
    curve = fc.learning_curve(task, ridge=0.8, sizes=sizes, trials=20 if args.quick else 500)
    curve.plot(right, theories=["1"], color=color, label=f"p = {p}")
    curve.save(args.out / f"lindner_figure_3_p{p}.json")
curve.plot(left, title="(a) p = 0.8")
right.set(title="(b) order 1, shaded where not reliable, and its limit", ylabel=None)
figure.savefig(args.out / "lindner_figure_3.pdf")
