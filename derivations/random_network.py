"""The fixed point of a linear random network, ∂_t x = −x + J x + h, against simulation.

J is not symmetric: its entries have mean μ/N and variance g²/N, and J_ij has correlation τ with
J_ji. The series is in g².
"""

import argparse
from pathlib import Path

import numpy as np
import sympy

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
options = parser.parse_args()
options.out.mkdir(parents=True, exist_ok=True)

i, k = fc.indices("i k")
(unit,) = fc.indices("n", kind="member")
x = fc.Field("x")
response = fc.Field("xt", response_to=x, latex=r"\tilde{x}")
J = fc.Tensor("J", 2, random=True)
N, mu, g, tau, h, source = sympy.symbols("N mu g tau h l")

action = fc.Action(
    response[i] * ((1 - sympy.I * fc.omega) * x[i] - J[i, k] * x[k] - h) + source * x[unit],
    sources=[source],
)
blocks = fc.Blocks(
    {
        J.cumulant(1): {"ii": mu / N, "ij": mu / N},
        J.cumulant(2): {"ijij": g**2 / N, "ijji": tau * g**2 / N, "iiii": (1 + tau) * g**2 / N},
    },
    sizes=[N],
)
mean = fc.derive(fc.Observable.cumulant(source), action=action, blocks=blocks, order=3)
variance = fc.derive(fc.Observable.cumulant(source, source), action=action, blocks=blocks, order=3)
for name, derivation in (("mean", mean), ("variance", variance)):
    for term in derivation.terms:
        print(f"{name}, order {term.order}, N → ∞:", term.closed_form.limit())

rng = np.random.default_rng(0)
size, trials = 20, 4_000 if options.quick else 100_000
print(f"\n{'tau':>5} {'':9} {'theory':>9} {'simulation':>11} {'error':>8} {'last term':>10}")
for correlation in (-0.8, 0.0, 0.8):
    point = {"N": size, "mu": -0.5, "g": 0.2, "tau": correlation, "h": 1.0}
    noise = rng.standard_normal((trials, size, size))
    angle = np.arcsin(correlation) / 2
    mixed = np.cos(angle) * noise + np.sin(angle) * noise.transpose(0, 2, 1)
    couplings = point["mu"] / size + point["g"] / np.sqrt(size) * mixed
    fixed = np.linalg.solve(np.eye(size) - couplings, np.full(size, point["h"]))
    samples = {"mean": fixed.mean(axis=1), "variance": ((fixed - fixed.mean()) ** 2).mean(axis=1)}
    for name, derivation in (("mean", mean), ("variance", variance)):
        theory, last = derivation.total()(**point), derivation.terms[-1].closed_form(**point)
        value, error = samples[name].mean(), samples[name].std() / np.sqrt(trials)
        print(f"{correlation:5} {name:9} {theory:9.5f} {value:11.5f} {error:8.1e} {last:10.1e}")
        if abs(theory - value) > 5 * error + abs(last):
            raise SystemExit("theory and simulation disagree")

report = fc.derive(fc.Observable.cumulant(source), action=action, blocks=blocks, order=1)
print("wrote", report.save(options.out / "random_network.tex"))
