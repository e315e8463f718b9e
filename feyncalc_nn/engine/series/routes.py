"""The choice among the ways to sum a series, and the refusal of one that would take too long."""

from collections.abc import Callable
from typing import Protocol

from feyncalc_nn.engine.blocks.expansion import DeltaExpansion
from feyncalc_nn.engine.blocks.sums import ContractionSums, Sums
from feyncalc_nn.engine.fields.observable import Observable, is_amputated
from feyncalc_nn.engine.fields.rules import FeynmanRules
from feyncalc_nn.engine.recursions.schwinger_dyson.route import SchwingerDyson
from feyncalc_nn.engine.recursions.walk.route import Walk
from feyncalc_nn.engine.series import budget
from feyncalc_nn.engine.series.diagram_sum import DiagramSum
from feyncalc_nn.errors import InputError


class Route(Protocol):
    """One way to sum a model's series."""

    def seconds(self, order: int, symbolic: bool) -> float:
        """The CPU time that the orders through this one are expected to take."""

    def prepare(self, order: int) -> Sums:
        """The sums of the orders through this one."""


RECURSIONS: list[Callable[[FeynmanRules, Observable, DeltaExpansion], Route | None]] = [
    Walk.serving,
    SchwingerDyson.serving,
]
"""Each gives its route, or None for a model that breaks one of its assumptions. The first
that serves is the most specialised, and the fastest."""

_QUICK_SECONDS = 2.0
"""A route this fast is taken at once, since estimating another would cost more than it saves."""


class Listing:
    """The route that lists every diagram. It serves any model, and the others are tested on it."""

    def __init__(self, series: DiagramSum, tables: DeltaExpansion) -> None:
        self.series, self.tables = series, tables

    def seconds(self, order: int, symbolic: bool) -> float:
        rules, observable = self.series.rules, self.series.observable
        return budget.listing_seconds(rules, observable, order, len(self.tables.sizes), symbolic)

    def prepare(self, order: int) -> Sums:
        sums = [self.series.contractions(n) for n in range(order + 1)]
        return ContractionSums(sums, self.tables)


def fastest(series: DiagramSum, tables: DeltaExpansion, symbolic: bool) -> tuple[Route, float]:
    """The route that is expected to be fastest, and its seconds."""
    servings = () if series.needs_list else RECURSIONS
    if servings and is_amputated(series.observable):
        servings = [SchwingerDyson.serving]  # The walk cannot leave out reducible diagrams.
    serving = (serve(series.rules, series.observable, tables) for serve in servings)
    recursion, timed = next(filter(None, serving), None), list[tuple[Route, float]]()
    if recursion:
        timed.append((recursion, recursion.seconds(series.order, symbolic)))
    if all(seconds > _QUICK_SECONDS for _, seconds in timed):
        listing = Listing(series, tables)
        seconds = listing.seconds(series.order, symbolic)
        if symbolic and isinstance(recursion, Walk):
            # With many classes most of the time goes into the result, however it is found.
            seconds += recursion.formula_seconds(series.order)
        timed.append((listing, seconds))
    route, seconds = min(timed, key=lambda item: item[1])
    return route, series.slowdown * seconds + tables.seconds(series.gaussian)


def prepared(
    series: DiagramSum, tables: DeltaExpansion, *, symbolic: bool, advice: str | None
) -> Sums:
    """The sums by the fastest route. One that is too slow is refused, if there is ``advice``."""
    route, seconds = fastest(series, tables, symbolic)
    if advice is not None and seconds > budget.MAX_SECONDS:
        raise InputError(
            f"order {series.order} is too large to finish: it would take {budget.spoken(seconds)}, "
            f"and the limit is {budget.MAX_SECONDS} s. {advice}"
        )
    return route.prepare(series.order)
