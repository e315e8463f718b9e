"""Sums of products of coefficients, recorded once and evaluated later in any ring."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import sympy

Key = TypeVar("Key")

Product = tuple[int, ...]
"""The numbers of the weights that are multiplied."""


class WeightTable:
    """Each weight is an input, or a sum of integer multiples of products of earlier weights."""

    def __init__(self) -> None:
        self.inputs: dict[int, Any] = {}
        self._numbers: dict[Hashable, int] = {}
        self.terms: dict[int, tuple[tuple[Product, int], ...]] = {}

    def input(self, value: Any) -> int:
        # Balls and arrays cannot be hashed. `inputs` keeps them alive, so their ids stay theirs.
        key = ("input", value if isinstance(value, sympy.Basic) else id(value))
        number = self._numbers.setdefault(key, len(self._numbers))
        self.inputs.setdefault(number, value)
        return number

    def sum(self, terms: Mapping[Product, int]) -> int:
        key = tuple(sorted(terms.items()))
        if len(key) == 1 and key[0][1] == 1 and len(key[0][0]) == 1:
            return key[0][0][0]
        if key not in self._numbers:
            self.terms[len(self._numbers)] = key
            self._numbers[key] = len(self._numbers)
        return self._numbers[key]

    def sums(self, terms: Mapping[Key, Mapping[Product, int]]) -> dict[Key, int]:
        return {key: self.sum(products) for key, products in terms.items()}


class Values(dict[int, Any]):
    """The value of each weight, once ``lift`` has taken the inputs into a ring."""

    def __init__(self, weights: WeightTable, lift: Callable[[Any], Any]) -> None:
        self.weights, self.lift = weights, lift

    def __missing__(self, number: int) -> Any:
        if number in self.weights.inputs:
            self[number] = self.lift(self.weights.inputs[number])
        else:
            terms = self.weights.terms[number]
            self[number] = sum(math.prod([self[n] for n in p], start=count) for p, count in terms)
        return self[number]
