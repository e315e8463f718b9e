"""Lindner et al., Figure 6: an erf network on Gaussianised MNIST, 0 against 4.

The caption gives neither gains nor ridge; these are Figure 5's, with one hidden layer. Its ρ is
read as the first class's share of the training set, which the values 0.5 to 0.7 suggest. The bars
are standard errors.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)
plt.style.use(Path(__file__).with_name("journal.mplstyle"))

gaussians = fc.GaussianMixture.fit(fc.load_data("mnist", classes=(0, 4)))
figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3.2), sharey=True)
for share, color in ((0.5, "#E69F00"), (0.6, "#0072B2"), (0.7, "#D55E00")):
    curve = fc.learning_curve(
        gaussians.replace(fractions=(share, 1 - share)),
        fc.Network(1, "erf"),
        ridge=2,
        # Multiples of 10, so that every share is met exactly.
        sizes=(10, 30, 100) if args.quick else (10, 20, 30, 50, 70, 100, 150, 200, 300, 500),
        trials=4 if args.quick else 50,
        resummed=not args.quick,
    )
    if share == 0.5:
        curve.plot(left, limits=False, title="(a) equal classes")
    curve.plot(right, theories=["1"], limits=False, color=color, label=f"ρ = {share}")
    curve.save(args.out / f"lindner_figure_6_rho{share}.json")
right.set(title="(b) order 1, shaded where not reliable", ylabel=None)
figure.savefig(args.out / "lindner_figure_6.pdf")
