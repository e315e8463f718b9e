"""The main result of Lindner et al., (35) to (47), derived from the action (30)."""

import argparse
from pathlib import Path

import sympy

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
options = parser.parse_args()
options.out.mkdir(parents=True, exist_ok=True)

derivation = fc.derive("mean", order=1)
for term in derivation.terms:
    print(f"order {term.order}, (39) and (40):", term.closed_form)
    print("    D → ∞, (42) and (43):", term.closed_form.limit())

# The moments (46) of the linear kernel turn (43) into (47).
u, N, gain, ridge = sympy.symbols("u N sigma_v2 sigma_reg2")
linear = {
    "a": gain + ridge,
    "b": gain * u,
    "K": gain**2 * (1 - u**2) / N,
    "v": gain**2 * u * (1 - u) / N,
}
print("linear kernel, (47):", derivation.terms[1].closed_form.subs(linear).limit())
print("wrote", derivation.save(options.out / "first_order.tex"))
