"""Values that are filled in later, so that one plan of a sum serves any sizes and precision."""

import operator
from collections.abc import Callable, Mapping
from typing import Any


def _recorded(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: "Deferred", other: Any) -> "Deferred":
        return Deferred(operation, (other, self) if reflected else (self, other))

    return method


class Deferred:
    """An unknown, or an operation on values of which some are deferred."""

    def __init__(self, operation: Any = None, operands: tuple[Any, ...] = ()) -> None:
        self.operation, self.operands = operation, operands

    __add__ = __radd__ = _recorded(operator.add)
    __mul__ = __rmul__ = _recorded(operator.mul)
    __sub__, __rsub__ = _recorded(operator.sub), _recorded(operator.sub, reflected=True)
    __truediv__, __rtruediv__ = _recorded(operator.truediv), _recorded(operator.truediv, True)

    def __neg__(self) -> "Deferred":
        return Deferred(operator.neg, (self,))


def filling_in(unknowns: Mapping[Deferred, Any]) -> Callable[[Any], Any]:
    """The function that gives any value, at these values of the unknowns."""
    known = dict(unknowns)

    def filled(value: Any) -> Any:
        if not isinstance(value, Deferred):
            return value
        if value not in known:
            known[value] = value.operation(*map(filled, value.operands))
        return known[value]

    return filled
