"""Equations (9) and (10) of Winther (2000), derived from his (6) and (7), and the plateaus."""

import argparse
from pathlib import Path

import sympy

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
options = parser.parse_args()
options.out.mkdir(parents=True, exist_ok=True)

equations = fc.Spectrum.equations()
for name in ("(9)", "(10)", "bayes-optimal"):
    print(f"{name}: {equations[name].lhs} = {equations[name].rhs}")

rho, z = sympy.symbols("rho z", positive=True)
for degree in (1, 3, 5):
    excess = fc.Spectrum.plateau_formula(2 / sympy.pi * sympy.asin(rho * z), degree)
    print(f"error less noise after degree {degree}, with rho = T/(1 + T): {excess}")

equations.save(options.out / "winther_gp_equations.tex")
print("wrote", options.out / "winther_gp_equations.tex")
