"""Formulas whose names and functions mean something else, or nothing, in another language."""

import random
import re

import sympy

import feyncalc_nn as fc

_WORDS = """E e I i N S D O Q K pi Pi oo nan gamma beta zeta exp sqrt Symbol Module Sign True None
    lambda lambda_ map float complex sum abs numpy math functools result shape others x
    sE sN g_3 g3 gx3 __debug__ _ α σ² ﬁ fi 1-p 2x x' a+b $a x*) (*"""
NAMES = [*_WORDS.split(), "two words", "line\nbreak"]

_OF_ONE = """exp log sqrt cbrt sin cos tan cot sec csc asin acos atan acot asec sinh cosh tanh
    coth sech asinh acosh atanh sinc erf erfc erfi gamma loggamma factorial sign floor ceiling frac
    re im arg conjugate Abs Heaviside LambertW airyai zeta Ei"""
FUNCTIONS = [
    *(getattr(sympy, name) for name in _OF_ONE.split()),
    lambda x: sympy.Max(x, 1 - x, sympy.Rational(1, 3)),
    lambda x: sympy.Min(x, 1 - x),
    lambda x: sympy.Mod(-x, sympy.Rational(2, 7)),
    lambda x: sympy.atan2(x, x - 3),
    lambda x: sympy.binomial(x + 3, x),
    lambda x: sympy.besselj(1, x),
    lambda x: sympy.KroneckerDelta(x, 1),
    lambda x: sympy.Piecewise((x, (x > 2) | (x < 0)), (2, (x > 1) & sympy.Ne(x, 3)), (5, True)),
    lambda x: (2**x) ** -x * x ** sympy.Rational(-3, 2),
    sympy.Function("gamma"),
]

CONSTANTS = [sympy.E, sympy.exp(-3), sympy.pi, sympy.I, sympy.EulerGamma, sympy.Rational(-2, 3)]


def closed_form(expression):
    return fc.ClosedForm(expression, {}, [])


def cases():
    """Each function at two points, and each name, in seeded company: a formula and its values."""
    rng = random.Random(0)
    for number, function in enumerate(2 * FUNCTIONS):
        names = dict.fromkeys([NAMES[number % len(NAMES)], *rng.sample(NAMES, 3)])
        first, second, *others = symbols = [sympy.Symbol(name) for name in names]
        rest = sum(rng.choice(CONSTANTS) * symbol ** rng.choice([-2, 1, 3]) for symbol in others)
        values = {symbol: sympy.Rational(rng.randint(11, 89), 97) for symbol in symbols}
        if function in (sympy.acosh, sympy.asec) or (
            number >= len(FUNCTIONS) and function not in (sympy.asin, sympy.acos, sympy.atanh)
        ):
            values[first] += 1
        yield function(first) / second**2 + rest, values


def holds_own_function(expression):
    return bool(expression.atoms(sympy.core.function.AppliedUndef))


def refused_by_name(error, expression):
    named = re.search(r"of the formula: (\w+)", str(error))[1]
    return named in {type(part).__name__ for part in sympy.preorder_traversal(expression)}
