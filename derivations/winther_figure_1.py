"""Figure 1 of Winther (2000): a GP learns a GP, or a network of 30 units, at d = 10 and T = 10."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
options = parser.parse_args()
options.out.mkdir(parents=True, exist_ok=True)
plt.style.use(Path(__file__).with_name("journal.mplstyle"))

largest, trials = (200, 3) if options.quick else (2000, 40)
sizes = [n for n in (5, 10, 20, 35, 50, 75, 100, 200, 500, 1000, 1500, 2000) if n <= largest]
theory = fc.spectral_curve(sizes=np.unique(np.geomspace(1, largest, 150).round()), trials=0)
teachers = {
    "GP teacher": (fc.spectral_curve(sizes=sizes, trials=trials), "o"),
    "teacher of 30 units": (fc.spectral_curve(sizes=sizes, trials=trials, teacher_units=30), "x"),
}
large_d = fc.Spectrum.large_dim(fc.Network(1, "erf", sigma_v2=10 / 2), 10)
plateaus = [large_d.plateau(degree, noise=0.01) for degree in (1, 3, 5)]
lines = {
    "finite-d": ("exact spectrum", "-"),
    "large-d": (r"large $d$, $n_s = d^s/s!$", "--"),
    "large-d-binomial": (r"large $d$, $n_s = \binom{d}{s}$", ":"),
}

figure = plt.figure(figsize=(7, 2.9))
for ax, right, top in zip(figure.subplots(1, 2), (100, largest), (0.75, 0.2), strict=True):
    for key, (label, dashes) in lines.items():
        ax.plot(theory.sizes, theory.theory[key], dashes, label=label)
    for label, (curve, marker) in teachers.items():
        points = curve.simulation
        ax.errorbar(sizes, points.value, points.error, fmt=marker, c="k", mfc="none", label=label)
    ax.plot([0] * 3, plateaus, "*", color="C3", clip_on=False, label="plateaus, $s$ = 1, 3, 5")
    ax.set(xlim=(0, 1.03 * right), ylim=(0, top), xlabel="examples $N$")
figure.axes[0].set_ylabel(r"generalisation error $\epsilon$")
figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
figure.savefig(options.out / "winther_figure_1.pdf")

for label, (curve, _) in teachers.items():
    print(label, curve, sep="\n", end="\n\n")
print("wrote", options.out / "winther_figure_1.pdf")
