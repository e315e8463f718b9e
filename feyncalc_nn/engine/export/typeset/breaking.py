"""Where to break a long formula: the cheapest set of breaks, as TeX does for a paragraph."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Piece(NamedTuple):
    """A part of a formula that stays on one line, inside ``depth`` open brackets.

    It begins a term, and then holds its own sign, or it is a further ``factor`` of a product.
    It is ``tied`` to the piece before it within a short bracket, such as (D − 2).
    """

    text: str
    depth: int = 0
    factor: bool = False
    tied: bool = False

    @property
    def level(self) -> float:
        """How tightly it is bound to what precedes it."""
        return self.depth + 0.5 * self.factor


# Costs, in lines. They keep each term together where that is possible, and otherwise give it
# lines of its own, so that the grouping of the formula can be read off the left margin.
_PER_LEVEL = 0.6
_INSIDE_PRODUCT = 1.2
_SHARED_LINE = 2.5
_TIED = 10.0


def break_lines(
    pieces: Sequence[Piece], widths: Sequence[float], room: Callable[[Piece], float]
) -> list[Sequence[Piece]]:
    """The pieces, line by line. ``room`` is the width left on a line that starts with a piece."""
    count = len(pieces)
    if sum(widths) <= room(pieces[0]):
        return [pieces]
    levels = [piece.level for piece in pieces] + [0]
    prices = [
        _PER_LEVEL * p.level + _INSIDE_PRODUCT * p.factor + _TIED * p.tied for p in pieces
    ] + [0]
    cost, previous = [0.0] + [math.inf] * count, [0] * (count + 1)
    for start in range(count):
        left, loosest = room(pieces[start]), math.inf
        for stop in range(start + 1, count + 1):
            left -= widths[stop - 1]
            if stop > start + 1:
                if left < 0:
                    break
                # A factor may open a bracket, and so begin a term one level further in.
                loosest = min(loosest, math.ceil(levels[stop - 1]))
            shared = (loosest < levels[start]) + (loosest < levels[stop])
            total = cost[start] + 1 + prices[stop] + _SHARED_LINE * shared
            # On a tie the later start wins, which fills the earlier lines.
            if total <= cost[stop] + 1e-9:
                cost[stop], previous[stop] = total, start
    lines = []
    while count:
        lines.append(pieces[previous[count] : count])
        count = previous[count]
    return lines[::-1]
