"""Floats as the exact numbers that they stand for: 0.1 is 1/10, not the binary fraction near it."""

from fractions import Fraction


def as_written(number: float) -> Fraction:
    """The shortest decimal that rounds to this float."""
    return Fraction(repr(float(number)))


def simplest_ratio(number: float) -> Fraction:
    """The same, except that a ratio of small integers is recognised: 1/3 for 0.333…."""
    simple = Fraction(number).limit_denominator(10**7)
    return simple if float(simple) == number else as_written(number)
