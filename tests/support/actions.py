"""Derivations from actions other than kernel regression, for tests of the output."""

import warnings
from functools import cache

import sympy

import feyncalc_nn as fc

j, g3, g4, mass, g = sympy.symbols("j g3 g4 m g")


def quietly(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fc.ReliabilityWarning)
        return fc.derive(*arguments, **options)


@cache
def regression(observable="mean", order=1, blocks="symmetric", disorder="gaussian"):
    return quietly(observable, order=order, blocks=blocks, disorder=disorder)


@cache
def zero_dimensional(sources=2, order=2):
    """φ³ + φ⁴ without indices, whose diagrams have multiple lines and self-loops."""
    phi = fc.Field("phi", 0)[()]
    weight = -mass * phi**2 / 2 - g3 * phi**3 / 6 - g4 * phi**4 / 24 + j * phi
    action = fc.Action(weight, sources=[j], couplings={g3: 1, g4: 2})
    observable = fc.Observable.cumulant(*[j] * sources)
    return quietly(observable, order=order, action=action, blocks=fc.Blocks())


@cache
def random_network(order=2):
    """The mean activity of a linear network with a random coupling matrix that is not symmetric."""
    a, b = fc.indices("a b")
    (k,) = fc.indices("k", "member")
    x = fc.Field("x")
    xt = fc.Field("xt", response_to=x, latex=r"\tilde{x}")
    J, h = fc.Tensor("J", 2, random=True), fc.Tensor("h", 1)
    weight = (1 - sympy.I * fc.omega) * xt[a] * x[a] - xt[a] * J[a, b] * x[b] - xt[a] * h[a]
    mu, s, r = sympy.symbols("mu s r")
    entries = {
        J.cumulant(1): {"ij": mu},
        J.cumulant(2): {"ijij": s, "ijji": r},
        h: {"i": sympy.Symbol("h0")},
    }
    action = fc.Action(weight + j * x[k], sources=[j])
    blocks = fc.Blocks(entries, sizes=[sympy.Symbol("N")])
    return quietly(fc.Observable.cumulant(j), order=order, action=action, blocks=blocks)


@cache
def vector_model(order=1):
    """The O(N) model without space, whose vertex pairs its legs in three ways."""
    a, b = fc.indices("a b")
    (k,) = fc.indices("k", "member")
    phi, coupling = fc.Field("phi"), sympy.Symbol("lambda")
    weight = -mass * phi[a] ** 2 / 2 - coupling * phi[a] ** 2 * phi[b] ** 2 / 8 + j * phi[k]
    action = fc.Action(weight, sources=[j])
    return quietly(fc.Observable.cumulant(j, j), order=order, action=action, blocks=fc.Blocks())


@cache
def langevin(order=2):
    """A noisy nonlinear relaxation, whose loops hold time integrals."""
    x = fc.Field("x", 0)
    xt = fc.Field("xt", 0, response_to=x, latex=r"\tilde{x}")
    x, xt, noise = x[()], xt[()], sympy.Symbol("T")
    weight = (mass - sympy.I * fc.omega) * xt * x + g * xt * x**2 + noise * xt**2 - xt + j * x
    action = fc.Action(weight, sources=[j])
    return quietly(fc.Observable.cumulant(j), order=order, action=action, blocks=fc.Blocks())


@cache
def oscillator(order=1):
    """An anharmonic oscillator in imaginary time. Its lines are not retarded, so its loops stay."""
    phi = fc.Field("phi", 0)[()]
    weight = -(mass + fc.omega**2) * phi**2 / 2 - g * phi**3 + j * phi
    return quietly(fc.Observable.cumulant(j), order=order, action=fc.Action(weight, sources=[j]))
