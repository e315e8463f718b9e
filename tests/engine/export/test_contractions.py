"""A typeset contraction, summed literally over dense tensors, is the diagram's closed form."""

import itertools
import re

import numpy as np
import pytest
from support.actions import random_network, regression, vector_model
from support.reading import evaluate, latex_equations

SIZE = 4
_TENSOR = re.compile(r"(\\sum|\\delta|\\bar\{J\}|C\^\{J\}|[A-Za-z])(\^\{-1\})?_\{([^{}]*)\}")


def summed(formula, tensors, scalars, external, free=()):
    """The value of a sum of products. Tensors reach one point past the population."""
    total = 0
    for sign, product in re.findall(
        r"(^|\{-\}| - | \+ )(?!\{-\})(.+?)(?= - | \+ |$)", formula.strip()
    ):
        operands, numbers = [], {index: n for n, index in enumerate(free)}
        for name, inverse, below in _TENSOR.findall(product):
            if name != r"\sum":
                indices = re.findall(r"\\[a-z]+|[*k]'?", below)
                array = tensors[name]
                if inverse:
                    array = np.linalg.inv(array[:SIZE, :SIZE])
                operands.append(array[tuple(external.get(i, slice(SIZE)) for i in indices)])
                inner = (index for index in indices if index not in external)
                operands.append([numbers.setdefault(index, len(numbers)) for index in inner])
        coefficient = re.sub(r"\\,|\\times", " ", _TENSOR.sub("", product)).strip()
        value = np.einsum(*operands, list(range(len(free))), optimize="greedy")
        total += (-1 if "-" in sign else 1) * float(evaluate(coefficient or "1", scalars)) * value
    return total


def value_of(diagram, tensors, scalars, external):
    (_, _, formula), *definitions = latex_equations(diagram.latex())
    for left, _, right in definitions:
        matrix = summed(right, tensors, scalars, external, free=[r"\alpha", r"\beta"])
        tensors = tensors | {left[0]: matrix}
    return summed(formula, tensors, scalars, external)


def share_of(term, diagram, values):
    share = term.share(diagram)
    return share(**{symbol.name: values[symbol.name] for symbol in share.symbols})


def dense(rank, entry):
    points = itertools.product(range(SIZE + 2), repeat=rank)
    return np.reshape([entry(*point) for point in points], (SIZE + 2,) * rank).astype(float)


@pytest.mark.parametrize(
    "observable", ["mean", "test-variance", "posterior-variance", "loss"], ids=str
)
def test_regression(observable):
    values = {"a": 2.0, "b": 0.5, "K": 0.3, "v": 0.07, "y": 1.3, "D": SIZE}

    def covariance(i, j, k, m):
        shared = len({i, j} & {k, m}) if i != j and k != m else 0
        return [0, values["v"], values["K"]][shared]

    tensors = {
        "m": dense(2, lambda i, j: values["a" if i == j else "b"]),
        "C": dense(4, covariance),
        "y": dense(1, lambda i: values["y"]),
    }
    for term in regression(observable, 2).terms:
        for diagram in term.diagrams:
            read = value_of(diagram, tensors, {}, {"*": SIZE, "*'": SIZE + 1})
            assert read == pytest.approx(share_of(term, diagram, values), rel=1e-10, abs=1e-13)


def test_a_coupling_matrix_that_is_not_symmetric():
    values = {"mu": 0.11, "s": 0.3, "r": 0.07, "h0": 1.3, "N": SIZE}
    tensors = {
        r"\delta": np.eye(SIZE),
        r"\bar{J}": dense(2, lambda i, j: values["mu"] * (i != j)),
        "C^{J}": dense(
            4,
            lambda i, j, k, m: (
                (i != j) * (values["s"] * ((i, j) == (k, m)) + values["r"] * ((i, j) == (m, k)))
            ),
        ),
        "h": dense(1, lambda i: values["h0"]),
    }
    for term in random_network().terms:
        for diagram in term.diagrams:
            read = value_of(diagram, tensors, {}, {"k": 0})
            assert read == pytest.approx(share_of(term, diagram, values))


def test_a_vertex_that_pairs_its_legs_in_several_ways():
    scalars = {"m": 1.7, r"\lambda": 0.3}
    term = vector_model(2).terms[2]
    for diagram in term.diagrams:
        read = value_of(diagram, {r"\delta": np.eye(SIZE)}, scalars, {"k": 0})
        assert read == pytest.approx(term.share(diagram)(m=1.7, D=SIZE, **{"lambda": 0.3}))


def test_the_first_order_is_equation_37():
    written = {latex_equations(d.latex())[0][2] for d in regression().terms[1].diagrams}
    assert {formula.replace(r"\,", " ") for formula in written} == {
        r"{-}C_{(*\alpha)(\beta\gamma)} m^{-1}_{\alpha\beta} m^{-1}_{\gamma\delta} y_{\delta}",
        r"m_{*\alpha} m^{-1}_{\alpha\beta} C_{(\beta\gamma)(\delta\epsilon)} "
        r"m^{-1}_{\gamma\delta} m^{-1}_{\epsilon\zeta} y_{\zeta}",
    }


def test_the_rules_are_the_derivatives_of_the_action():
    rules = [
        (left, right.strip()) for left, _, right in latex_equations(regression().rules.latex())
    ]
    assert (r"\langle Q_{\alpha}\,\tilde{Q}_{\beta} \rangle_{0}", r"-m^{-1}_{\alpha\beta}") in rules
    assert [right for left, right in rules if not left] == [
        r"l\,m_{*\alpha}",
        r"{-}y_{\alpha}",
        r"l\,C_{(*\alpha)(\beta\gamma)}",
        r"C_{(\alpha\beta)(\gamma\delta)}",
    ]
    free = [r"\alpha", r"\beta", r"\gamma", r"\delta"]
    one = np.eye(SIZE)
    quartic = latex_equations(vector_model().rules.latex())[-1][2]
    pairings = sum(np.einsum(f"{p}->abcd", one, one) for p in ("ab,cd", "ac,bd", "ad,bc"))
    assert summed(quartic, {r"\delta": one}, {r"\lambda": 2}, {}, free) == pytest.approx(
        -2 * pairings
    )
