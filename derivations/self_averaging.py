"""Is the learning curve self-averaging? The variance of the prediction, split by its origin.

Lindner et al. assume that one training set is as good as the average over many. The variance over
training sets of the test-averaged prediction measures that, and gives the error bars of Figure 3.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import sympy

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
options = parser.parse_args()
options.out.mkdir(parents=True, exist_ok=True)
plt.style.use(Path(__file__).with_name("journal.mplstyle"))

task = fc.SyntheticTask(p=0.8, dim=50)
sizes, trials = ([2, 6, 20], 100) if options.quick else ([2, 4, 6, 10, 20, 30, 50], 20_000)
figure, axes = plt.subplots(1, 2, figsize=(7, 3.2))
for ax, observable in zip(axes, ("training-variance", "test-variance"), strict=True):
    first = fc.derive(observable, order=1).terms[1].closed_form
    leading = first.large_size(depth=1).expression
    print(f"{observable}, order 1: {first}\n    large D: {sympy.sstr(leading)}")
    curve = fc.learning_curve(task, sizes=sizes, observable=observable, order=2, trials=trials)
    curve.plot(ax)
figure.savefig(options.out / "self_averaging.png")
print("wrote", options.out / "self_averaging.png")
