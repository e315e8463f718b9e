"""Lindner et al., Figure 4: the mean prediction of deep erf networks against the gain.

The paper's L hidden layers apply erf L + 1 times. Its text puts the critical gain at 1; for
erf(x) it is π/4. The bars are standard errors.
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

colors = {5: "#E69F00", 10: "#0072B2", 20: "#D55E00", 50: "#009E73"}
figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3.2), sharey=True)
for layers, color in colors.items():
    scan = fc.scan(
        fc.SyntheticTask(p=0.8, dim=50),
        fc.Network(layers + 1, "erf"),
        parameter="sigma_w2",
        values=np.linspace(0.4, 3, 4 if args.quick else 40),
        size=100,
        ridge=1,
        trials=4 if args.quick else 200,
        resummed=not args.quick,
    )
    print(f"L = {layers}: best gain {scan.optimum.at:.2f}, critical {scan.critical_gain:.3f}")
    if layers == 5:
        scan.plot(left, title="(a) L = 5")
    scan.plot(right, theories=["1"], color=color, label=f"L = {layers}")
    scan.save(args.out / f"lindner_figure_4_L{layers}.json")
right.set(title="(b) order 1; vertical lines mark the optima", ylabel=None)
figure.savefig(args.out / "lindner_figure_4.pdf")
