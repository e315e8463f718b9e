"""The definitions of abbreviations, as short as cancelling can make them."""

from collections.abc import Mapping

import sympy

from feyncalc_nn.engine.formulas.rational import Rational, Ring
from feyncalc_nn.engine.formulas.shape import Shaper


def shortest(value: sympy.Expr, earlier: Mapping[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
    """The value in lowest terms, with an ``earlier`` abbreviation written out where terms cancel.

    With λ = c + D b, the numerator b′λ − D b b′ is just b′c.
    """
    sums = {s: x for s, x in earlier.items() if x.is_Add and value.has(s)}
    ring = Ring([value, *sums, *sums.values()])
    best = ring.convert(value).cancelled()
    for symbol, definition in reversed(sums.items()):
        written = ring.convert(definition)
        if written.denominator:
            continue
        generators = zip(ring.variables, ring.context.gens(), strict=True)
        images = (written.numerator if x == symbol else same for x, same in generators)
        numerator = best.numerator.compose(*images)
        if len(numerator) < len(best.numerator):
            best = Rational(ring, numerator, best.denominator).cancelled()
    forms = (value, Shaper(ring, (), (), {}).shape(best))
    return min(map(_with_fewest_signs, forms), key=_length)


def _length(value: sympy.Expr) -> int:
    return sum(node.is_Atom and node != -1 for node in sympy.preorder_traversal(value))


def _with_fewest_signs(value: sympy.Expr) -> sympy.Expr:
    """−(−a + b)/c is (a − b)/c, and (−a − b)/c is −(a + b)/c."""
    number, factors = value.as_coeff_mul()
    turned = []
    for factor in factors:
        signs = sum(-1 if term.as_coeff_Mul()[0] < 0 else 1 for term in factor.args)
        if factor.is_Add and (signs < 0 or (signs == 0 and number < 0)):
            number, factor = -number, -factor
        turned.append(factor)
    return sympy.Mul(number, *turned)
