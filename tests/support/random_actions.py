"""Seeded random actions with exact rational entries, on which routes are compared."""

import random
from typing import Any, NamedTuple

import sympy

import feyncalc_nn as fc

KINDS = ("static", "annealed", "causal", "bilinear", "frozen")
"""``static`` has undirected and conjugate fields, and ``annealed`` adds disorder to them.

``causal`` is a nonlinear fixed point with disorder, and ``bilinear`` a linear one. In ``frozen`` a
static field with its own interaction drives such a fixed point.
"""


class Case(NamedTuple):
    action: fc.Action
    observable: fc.Observable
    blocks: fc.Blocks


def random_case(kind: str, seed: int, classes: int = 1) -> Case:
    """Every tensor has an entry at each pattern, and a random one has cumulants of every order."""
    rng = random.Random(f"{kind} {seed}")

    def number() -> sympy.Rational:
        return sympy.Rational(rng.choice([-3, -2, -1, 1, 2, 3]), rng.randint(1, 4))

    def some(terms: list[Any], most: int) -> Any:
        return sum(number() * term for term in rng.sample(terms, rng.randint(1, most)))

    i, k = fc.indices("i k")
    n, m = fc.indices("n m", "member")
    (star,) = fc.indices("star", "outside")
    symmetric = rng.random() < 0.5
    A, B = fc.Tensor("A", 2, symmetric=symmetric), fc.Tensor("B", 2)
    J = fc.Tensor("J", 2, symmetric=rng.random() < 0.5, random=True)
    h, w = fc.Tensor("h", 1), fc.Tensor("w", 1, random=True)
    j1, j2 = sympy.symbols("j1 j2")
    x, s = fc.Field("x"), fc.Field("s", 0)[()]

    if kind in ("static", "annealed"):
        y = fc.Field("y", conjugate_to=x) if rng.random() < 0.4 else x
        weight = -y[i] * (20 * x[i] + A[i, k] * x[k]) - s**2
        # Without monopoles, symmetries would make most terms vanish.
        weight += (h[i] * x[i] + 2 * y[i] + s) * rng.choice([0, 1, 1, 1])
        vertices = [y[i] * x[i] * s, y[i] ** 2 * x[i], y[i] * x[i] * y[k] * x[k], s**3]
        vertices += [B[i, k] * y[i] * x[k] * s, x[n] * y[i] * x[i]]
        if kind == "annealed":
            weight += some([J[i, k] * y[i] * x[k], w[i] * (x[i] + y[i]), w[i] * y[i] * x[i]], 2)
        weight += some(vertices, 3 if kind == "static" else 1)
        probes = [x[n], y[m], y[n], s, y[i] * x[i], B[star, i] * x[i], h[n], s * y[m]]
        sources = some(probes, 2), some(probes, 2)
    else:
        xt = fc.Field("xt", response_to=x)
        weight = xt[i] * ((20 - sympy.I * fc.omega) * x[i] + A[i, k] * x[k] - h[i])
        weight += some([xt[i] * J[i, k] * x[k], xt[i] * w[i], xt[i] * w[i] * x[i]], 2)
        if kind == "causal":
            weight += some([xt[i] * x[i] ** 2, xt[i] * x[i] * x[k], xt[i] * w[k] * x[k] ** 2], 1)
        if kind == "frozen":
            weight += -(s**2) + some([s**3, s**4, s], 1) + some([xt[i] * s, xt[i] * x[i] * s], 2)
        probes = [x[n], x[m], J[star, i] * x[i], h[i] * x[i], w[i] * x[i]]
        pushes = [xt[m], xt[i] * J[i, star], xt[i] * x[i], J[star, star]]
        sources = some(probes, 1), some([*probes, *pushes], 2)
        if kind != "bilinear" and rng.random() < 0.3:
            sources = x[n] * x[i], sources[1]

    action = fc.Action(weight + j1 * sources[0] + j2 * sources[1], sources=[j1, j2])
    moment, cumulant = fc.Observable.moment, fc.Observable.cumulant
    observables = [cumulant(j1), cumulant(j1, j2), moment(j1, j2), cumulant(j1, j1)]
    observables += [number() * moment(j2) - cumulant(j1, j2)]
    if kind in ("static", "annealed"):
        observables += [cumulant(), cumulant(j1, j1, j2) if kind == "static" else cumulant(j2)]

    def entries(name: str) -> Any:
        def entry(pattern: Any) -> sympy.Rational:
            draw = random.Random(f"{seed} {name} {pattern.points} {pattern.classes}")
            return sympy.Rational(draw.randint(-9, 9), 7)

        return entry

    held = {atom.head for atom in action.expression.free_symbols if hasattr(atom, "head")}
    used = {
        index for atom in action.expression.free_symbols for index in getattr(atom, "indices", ())
    }
    blocks = fc.Blocks(
        {tensor: entries(tensor.name) for tensor in (A, B, J, h, w) if tensor in held},
        sizes=[rng.randint(2, 5) for _ in range(classes)],
        external_class={e: rng.randrange(classes) for e in (n, m, star) if e in used},
    )
    return Case(action, rng.choice(observables), blocks)
