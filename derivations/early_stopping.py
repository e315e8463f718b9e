"""The loss over training time and training size: the double-descent peak appears as t grows.

Gradient flow, Eq. (28) of Lindner et al., learns a mode of rate x by the time 1/x. The peak at
D = N_dim comes from the slowest modes, so it is absent at the best time to stop. Lines and colours
are the resummed theory; points are simulations, with their standard errors.
"""

import argparse
import math
import warnings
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
# Only the resummed theory is drawn.
warnings.filterwarnings("ignore", "The series through", fc.ReliabilityWarning)

task = fc.SyntheticTask(p=0.6, dim=50)
simulated = [50] if options.quick else [10, 20, 36, 50, 70, 120, 250]
between = [10, 250] if options.quick else [14, 26, 32, 40, 44, 48, 52, 56, 62, 80, 96, 160, 200]
sizes = sorted(simulated + between)
times = np.logspace(-1, 3, 5 if options.quick else 25)
scans = {
    size: fc.scan(
        task,
        parameter="time",
        values=[*times, math.inf],
        size=size,
        ridge=0.01,
        observable="loss",
        order=0,
        trials=(10 if options.quick else 400) * (size in simulated),
        audit=False,
    )
    for size in sizes
}
loss = np.array([scan.theory["resummed"] for scan in scans.values()]).T
best = [scan.optimum for scan in scans.values()]
peak = scans[task.dim]
print(
    f"At D = {task.dim}, stopping at t = {peak.optimum.at:.3f} cuts the loss from "
    f"{peak.theory['resummed'][-1]:.2f} to {peak.optimum.value:.2f}"
)

figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3))
colors = {0.1: "#E69F00", 1: "#009E73", 10: "#0072B2", math.inf: "#D55E00"}
for time, color in colors.items():
    row = np.isclose(peak.values, time).argmax()
    left.plot(sizes, loss[row], color=color, label=f"$t = {time:g}$".replace("inf", r"\infty"))
    found = [(scans[n].simulation.value[row], scans[n].simulation.error[row]) for n in simulated]
    left.errorbar(simulated, *np.transpose(found), fmt="o", color=color, mfc="none")
left.plot(sizes, [optimum.value for optimum in best], "k--", label="best time")
left.set(ylabel="test loss", title="(a)")
left.legend()

filled = right.contourf(sizes, times, loss[:-1], levels=np.linspace(0.3, 1.8, 16))
right.plot(sizes, [optimum.at for optimum in best], "w--")
right.set(yscale="log", ylabel="training time $t$", title="(b)")
for ax in (left, right):
    ax.set(xscale="log", xlabel="training points $D$")
    ax.set_xticks([10, 20, 50, 100, 200], labels=["10", "20", "50", "100", "200"])
figure.colorbar(filled, label="test loss")
figure.savefig(options.out / "early_stopping.png")
print("wrote", options.out / "early_stopping.png")
