"""Zero-dimensional φ³ + φ⁴ theory: the series of the mean and variance, against the integral."""

import argparse
from pathlib import Path

import mpmath
import sympy

import feyncalc_nn as fc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("out"))
parser.add_argument("--quick", action="store_true")
options = parser.parse_args()
options.out.mkdir(parents=True, exist_ok=True)
order = 4 if options.quick else 6

phi = fc.Field("phi", rank=0)[()]
r, g, u, j = sympy.symbols("r g u j")
S = -r * phi**2 / 2 - g * phi**3 / 6 - u * phi**4 / 24 + j * phi
action = fc.Action(S, sources=[j], couplings={g: 1, u: 2})
mean = fc.derive(fc.Observable.cumulant(j), action=action, order=order)
variance = fc.derive(fc.Observable.cumulant(j, j), action=action, order=order)
print("mean     =", mean.total())
print("variance =", variance.total())


def integral(power: int, point: dict[str, float]) -> float:
    weight = sympy.lambdify(phi, sympy.exp(S.subs(j, 0).subs(point)), "mpmath")
    return mpmath.quad(lambda x: x**power * weight(x), [-mpmath.inf, 0, mpmath.inf])


print(f"\n{'g':>6} {'mean':>12} {'residual':>10} {'variance':>12} {'residual':>10}")
previous = None
for strength in (0.2, 0.1, 0.05):
    point = {"r": 1.5, "g": strength, "u": strength**2}
    norm, first, second = (integral(power, point) for power in range(3))
    exact = (float(first / norm), float(second / norm - (first / norm) ** 2))
    errors = [abs(d.total()(**point) - x) for d, x in zip((mean, variance), exact, strict=True)]
    print(f"{strength:6} {exact[0]:12.8f} {errors[0]:10.1e} {exact[1]:12.8f} {errors[1]:10.1e}")
    if previous and max(e / p for e, p in zip(errors, previous, strict=True)) > 2 ** -(order + 0.5):
        raise SystemExit("the residual does not fall faster than the last order kept")
    previous = errors

report = fc.derive(fc.Observable.cumulant(j, j), action=action, order=2)
print("wrote", report.save(options.out / "phi3_phi4.tex"))
