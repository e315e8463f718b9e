"""The two first-order corrections to the mean prediction, side by side against D.

One comes from the variability of the data, and the other from the width n of a Bayesian erf
network. Each is drawn beside its simulation: the first is the simulated infinite network less
order 0, and the second the sampled finite network less the infinite one.
"""

import argparse
from functools import partial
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

WIDTH, RIDGE = 80, 0.8
task, network = fc.SyntheticTask(p=0.8, test_class=1), fc.Network(1, "erf")
sizes = np.array([4, 10, 40]) if args.quick else np.arange(2, 41, 2)
simulated = np.array([4, 10] if args.quick else [2, 6, 10, 20, 30, 40])

theory = partial(fc.learning_curve, task, network, ridge=RIDGE, sizes=sizes, trials=0)
infinite, finite = theory(), theory(width=WIDTH)
simulate = partial(fc.simulate, task, network, ridge=RIDGE, sizes=simulated)
plain = simulate(trials=200 if args.quick else 40_000)
sampled = simulate(width=WIDTH, trials=4 if args.quick else 400)

figure, (data, width) = plt.subplots(1, 2, figsize=(7, 2.8), sharey=True)
data.plot(sizes, infinite.theory["1"] - infinite.theory["0"], label="order 1")
order_0 = np.interp(simulated, sizes, infinite.theory["0"])
data.errorbar(simulated, plain.value - order_0, plain.error, fmt="ko", label="simulation")
width.plot(sizes, finite.theory["1"] - infinite.theory["1"])
error = np.hypot(sampled.error, plain.error)
width.errorbar(simulated, sampled.value - plain.value, error, fmt="ko")
for axes, curve in ((data, infinite), (width, finite)):
    shade = {"color": "0.92", "transform": axes.get_xaxis_transform(), "label": "not valid"}
    axes.fill_between(sizes, 0, 1, where=~curve.valid, zorder=0, **shade)
    axes.axhline(0, color="0.6", lw=0.6)
    axes.set(xlabel="training points $D$", xlim=(0, 41))
data.set(title=r"Data variability, $N_\mathrm{dim} = 50$", ylabel=r"shift of $\langle y_* \rangle$")
width.set(title=f"Finite width, $n = {WIDTH}$")
figure.legend(*data.get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure.savefig(args.out / "finite_width.pdf")
