"""Lindner et al., Figure 2: samples of the synthetic task, and their overlaps."""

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

rng = np.random.default_rng(0)
figure, axes = plt.subplots(3, 3, figsize=(3.4, 3.4), height_ratios=(2, 3, 3))
for column, p in zip(axes.T, (0.5, 0.8, 1.0), strict=True):
    task = fc.SyntheticTask(p, dim=6)
    few, many = (np.vstack([task.sample(rng, c, n) for c in (0, 1)]) for n in (2, 25))
    for ax, matrix in zip(column, (few, *map(fc.Network().gram, (few, many))), strict=True):
        image = ax.imshow(matrix, vmin=-1, vmax=1, cmap="cividis")
        ax.set_xticks([])
        ax.set_yticks([len(matrix) / 4 - 0.5, 3 * len(matrix) / 4 - 0.5], ["class 0", "class 1"])
        ax.tick_params(length=0, labelleft=p == 0.5)
    column[0].set_title(f"$p = {p:g}$")
rows = ("(a) pixels", "(b) $D = 4$", "(c) $D = 50$")
for ax, name in zip(axes[:, 0], rows, strict=True):
    ax.set_ylabel(name)
figure.align_ylabels()
scale = {"ticks": (-1, 0, 1), "label": "pixel value (a) or overlap (b, c)"}
figure.colorbar(image, ax=axes, location="bottom", shrink=0.6, **scale)
figure.savefig(args.out / "lindner_figure_2.pdf")
