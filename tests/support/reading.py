"""Read typeset formulas back as a person would. No code is shared with what sets them."""

import random
import re
from fractions import Fraction

import sympy

_CLOSING = {"(": ")", "[": "]", "{": "}", "«": "»"}


def random_point(symbols, seed=0):
    """A rational value for each symbol, by name."""
    rng = random.Random(seed)
    return {
        s.name: Fraction(rng.randint(11, 999), rng.randint(7, 97)) for s in sorted(symbols, key=str)
    }


def exact(expression, point):
    value = expression.xreplace({s: _rational(point[s.name]) for s in expression.free_symbols})
    return Fraction(value.p, value.q)


def _rational(fraction):
    return sympy.Rational(fraction.numerator, fraction.denominator)


def latex_equations(source):
    """(left, relation, right) for each equation of each alignment, with its lines joined."""
    found = []
    for body in re.findall(r"\\begin\{align(?:\*|ed)?\}(.*?)\\end\{align", source, re.DOTALL):
        for row in body.split("\\\\"):
            row = re.sub(r"\\notag|\\label\{.*\}", "", row)
            left, right = (part.strip() for part in row.split("&"))
            if not left and " = " in right and not right.startswith(r"\quad"):
                left, right = right.replace(" = ", "&=", 1).split("&")
            if right.startswith(r"\quad"):
                rest = right.replace(r"\quad", "").strip()
                if rest.startswith("="):
                    found[-1] = [found[-1][2], "=", rest[1:]]
                    continue
                assert re.match(r"[-+]|\\times|\\text", rest), (
                    f"a line resumes without a sign: {row}"
                )
                found[-1][2] += " " + rest
            else:
                relation = re.match(r"=|\\to|\\sim|" if left else "", right)[0]
                found.append([left, relation, right.removeprefix(relation)])
    return found


def plain_equations(text):
    """The same for terminal output."""
    found, open_equation = [], False
    for line in text.splitlines():
        if start := re.fullmatch(r" +(\w+) (=|->|~) (.*)", line):
            found.append(list(start.groups()))
        elif open_equation and re.match(r" +[-+*] ", line):
            found[-1][2] += " " + line.strip()
            continue
        open_equation = bool(start)
    return found


def evaluate(formula, values):
    """The value of a formula, in which juxtaposition binds more tightly than / does."""
    formula = re.sub(r"\\bigg?[lr]|\\,", " ", formula).replace("{-}", "-")
    formula = formula.replace(r"\times", "*").replace(r"\{", "«").replace(r"\}", "»")
    names = "".join(re.escape(name) + "|" for name in sorted(values, key=len, reverse=True))
    tokens = [*re.findall(names + r"\\frac|\d+|\S", formula), "end"][::-1]

    def total():
        value = 0 if tokens[-1] == "-" else product()
        while tokens[-1] in ("+", "-"):
            value += product() if tokens.pop() == "+" else -product()
        return value

    def product():
        value = adjacent()
        while tokens[-1] in ("*", "/"):
            value *= adjacent() if tokens.pop() == "*" else 1 / adjacent()
        return value

    def adjacent():
        value = power()
        while tokens[-1] not in ("+", "-", "*", "/", "end", *_CLOSING.values()):
            assert not tokens[-1].isdigit(), f"a number follows a factor in {formula}"
            value *= power()
        return value

    def power():
        value = atom()
        if tokens[-1] == "^":
            tokens.pop()
            return value ** (-atom() if tokens[-1] == "-" and tokens.pop() else atom())
        return value

    def atom():
        token = tokens.pop()
        if token == r"\frac":
            return atom() / atom()
        if token in _CLOSING:
            value = total()
            assert tokens.pop() == _CLOSING[token], f"brackets do not match in {formula}"
            return value
        return Fraction(token) if token.isdigit() else values[token]

    value = total()
    assert tokens == ["end"], f"{tokens[-1]} is left over in {formula}"
    return value


def with_definitions(equations, values, names):
    """The values, with those that the equations define for these names, in their order."""
    values = dict(values)
    for left, _, right in equations:
        if left in names:
            values[left] = evaluate(right, values)
    return values
