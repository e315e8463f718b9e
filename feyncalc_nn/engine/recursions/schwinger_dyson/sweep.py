"""The expectation of a sum of networks, order by order."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from feyncalc_nn.engine.recursions.schwinger_dyson.moves import Moves
from feyncalc_nn.engine.recursions.schwinger_dyson.networks import Network
from feyncalc_nn.engine.recursions.schwinger_dyson.vertices import Sum


class Sweep:
    """``start(n)`` gives the networks that the observable has at order n.

    ``layers[n]`` lists the networks that occur once n orders are spent, by falling number of legs,
    so that every move leads to a later one. What arrives at the empty network is the result.
    """

    def __init__(self, moves: Moves, start: Callable[[int], Sum]) -> None:
        self.moves, self.start = moves, start
        tables = moves.vertices.legs
        self.orders = sorted({tables.orders[vertex] for vertex in tables.free} - {0})
        self.layers: list[list[Network]] = []

    def sources(self, order: int) -> Iterator[tuple[int, Network]]:
        """Each network of an earlier layer, after the order that a vertex must add to it."""
        for added in self.orders:
            if added <= order:
                yield from ((added, network) for network in self.layers[order - added])

    def extend(self) -> Iterator[int]:
        """Find the next layer. Yields the number of moves of each network, and may be left off."""
        order, moves = len(self.layers), self.moves
        waiting: defaultdict[int, dict[Network, None]] = defaultdict(dict)

        def reach(made: Sum) -> int:
            for network in made:
                waiting[moves.size(network)][network] = None
            return len(made)

        yield reach(self.start(order))
        for added, network in self.sources(order):
            yield reach(moves.of(network, added))
        layer = []
        while waiting:
            for network in waiting.pop(max(waiting)):
                layer.append(network)
                yield reach(moves.of(network, 0))
        self.layers.append(layer)

    def results(
        self, values: Mapping[int, Any], advance: Callable[[Any, Sum], None]
    ) -> Iterator[Any]:
        """The term of each order that has a layer. ``advance`` sees each value and its moves."""
        kept: dict[int, dict[Network, Any]] = {}
        for order, layer in enumerate(self.layers):
            totals = {network: values[weight] for network, weight in self.start(order).items()}

            def spread(value: Any, made: Sum, totals: dict[Network, Any] = totals) -> None:
                advance(value, made)
                for network, weight in made.items():
                    part, earlier = value * values[weight], totals.get(network)
                    totals[network] = part if earlier is None else earlier + part

            for added, network in self.sources(order):
                spread(kept[order - added][network], self.moves.of(network, added))
            for network in layer:
                spread(totals[network], self.moves.of(network, 0))
            yield totals.get((), 0)
            kept[order] = totals
            kept.pop(order - max(self.orders, default=0), None)
