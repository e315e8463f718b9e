"""Helpers for the tests of the symbolic engine."""

import functools
import warnings

import sympy

import feyncalc_nn as fc

a, b, K, v, D, y = sympy.symbols("a b K v D y")
POINT = {
    "a": 2,
    "b": sympy.Rational(1, 2),
    "K": sympy.Rational(1, 50),
    "v": sympy.Rational(1, 200),
    "D": 6,
    "y": 1,
}


@functools.cache
def derived(observable="mean", order=1, blocks="symmetric", disorder="gaussian"):
    with warnings.catch_warnings(action="ignore", category=fc.ReliabilityWarning):
        return fc.derive(observable, order=order, blocks=blocks, disorder=disorder)


def same(one, other):
    return sympy.cancel(one - other) == 0


def scalar_action(*degrees):
    """S = −φ²/2 + Σ g_n φⁿ/n! + (j + k) φ, and its sources."""
    phi = fc.Field("phi", 0)[()]
    j, k = sympy.symbols("j k")
    vertices = sum(sympy.Symbol(f"g{n}") * phi**n / sympy.factorial(n) for n in degrees)
    return fc.Action(-(phi**2) / 2 + vertices + (j + k) * phi, sources=[j, k]), j, k
