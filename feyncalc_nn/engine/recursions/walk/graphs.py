"""The entries that wait for their cumulant, as a multigraph on distinct points.

A graph is named by its connected pieces. A name is the piece itself, renumbered, so equal names
always mean equal pieces. Ties in the numbering are broken greedily: that can give one piece two
names, which costs time and changes no value.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from feyncalc_nn.engine.blocks.patterns import slot_orders
from feyncalc_nn.engine.fields.tensors import Tensor

Entry = tuple[int, ...]
"""The number of a random tensor, then its points. A negative point is an external index."""

Graph = tuple[int, ...]
"""The numbers of its pieces, in order."""

Placed = tuple[int, list[int]]
"""The number of a piece, and for each of its points the caller's number of that point."""

_PRIME = 2**31 - 1

_COMMON = 4
"""Pieces of up to this many entries recur even with the same numbers on their points."""


class Piece(NamedTuple):
    """Connected entries. Points that a symmetry exchanges share a site, which is where a line can
    stand; ``orbits`` has the first point of each site, with the number of its points."""

    classes: tuple[int, ...]
    entries: tuple[Entry, ...]
    sites: tuple[int, ...]
    orbits: dict[int, int]


class Cut(NamedTuple):
    """Some entries taken out of a piece, in ``ways`` ways. ``sites`` says where each point of the
    piece then is, or holds None for one that is left without an entry."""

    size: int
    ways: int
    taken: list[Placed]
    left: Graph
    sites: list[int | None]


class Graphs:
    """Names graphs. Sites are numbered from ``first_site``; ``site_class`` has their classes."""

    def __init__(self, tensors: Sequence[Tensor], first_site: int) -> None:
        self.pieces: list[Piece] = []
        self.site_class: dict[int, int] = {}
        self._first_site = first_site
        self._orders = [slot_orders(tensor.symmetries, tensor.rank) for tensor in tensors]
        self._numbers: dict[tuple[tuple[int, ...], tuple[Entry, ...]], int] = {}
        self._common: dict[tuple[object, ...], Placed] = {}
        self._normal: dict[Entry, Entry] = {}
        self._links: dict[Entry, list[tuple[int, int, int]]] = {}
        self._joined: dict[tuple[Graph, tuple[int, ...], Entry], list[Placed]] = {}
        self._cuts: dict[tuple[int, int, int], list[Cut]] = {}

    def normal(self, entry: Entry) -> Entry:
        """The first of the entries that the tensor's symmetries make equal to this one."""
        if entry not in self._normal:
            kind, *points = entry
            images = ((kind, *(points[n] for n in order)) for order in self._orders[kind])
            self._normal[entry] = min(images)
        return self._normal[entry]

    def laid_out(self, pieces: Sequence[int]) -> tuple[list[int], list[Entry]]:
        """The classes and entries of some pieces, with their points numbered through."""
        classes: list[int] = []
        entries: list[Entry] = []
        for piece in (self.pieces[number] for number in pieces):
            if offset := len(classes):
                entries += [
                    (kind, *[p if p < 0 else p + offset for p in points])
                    for kind, *points in piece.entries
                ]
            else:
                entries += piece.entries
            classes += piece.classes
        return classes, entries

    def joined(self, pieces: Graph, new: tuple[int, ...], entry: Entry) -> list[Placed]:
        """Some pieces with one more entry. ``new`` has the classes of further points."""
        key = pieces, new, self.normal(entry)
        if key not in self._joined:
            classes, entries = self.laid_out(pieces)
            self._joined[key] = self.named([*classes, *new], [*entries, entry])
        return self._joined[key]

    def cuts(self, number: int, kind: int, most: int) -> list[Cut]:
        """Every way to take from 1 to ``most`` entries of one tensor out of a piece."""
        key = number, kind, most
        if key not in self._cuts:
            entries = self.pieces[number].entries
            counts = Counter(entry for entry in entries if entry[0] == kind)
            self._cuts[key] = [
                self.cut(number, taken, math.prod(map(math.comb, held, Counter(taken).values())))
                for size in range(1, min(most, counts.total()) + 1)
                for taken in dict.fromkeys(itertools.combinations(counts.elements(), size))
                for held in [[counts[entry] for entry in dict.fromkeys(taken)]]
            ]
        return self._cuts[key]

    def cut(self, number: int, taken: Sequence[Entry], ways: int = 1) -> Cut:
        classes, entries = self.pieces[number][:2]
        rest = list(entries)
        for entry in taken:
            rest.remove(entry)
        left = self.named(classes, rest)
        graph = tuple([piece for piece, _ in left])
        return Cut(len(taken), ways, self.named(classes, taken), graph, self.sites(left, classes))

    def sites(self, placed: Sequence[Placed], classes: Sequence[int]) -> list[int | None]:
        sites: list[int | None] = [None] * len(classes)
        for number, points in placed:
            for point, site in zip(points, self.pieces[number].sites, strict=True):
                sites[point] = site
        return sites

    def named(self, classes: Sequence[int], entries: Sequence[Entry]) -> list[Placed]:
        """The connected pieces of some entries. Points without an entry are left out."""
        groups: list[tuple[set[int], list[Entry]]] = []
        for entry in entries:
            points = {p for p in entry[1:] if p >= 0}
            home = None
            for group in groups[:]:
                if not points.isdisjoint(group[0]):
                    if home is None:
                        home = group
                    else:
                        home[0].update(group[0])
                        home[1].extend(group[1])
                        groups.remove(group)
            if home is None:
                groups.append((points, [entry]))
            else:
                home[0].update(points)
                home[1].append(entry)
        return [self._piece(classes, sorted(points), held) for points, held in groups]

    def _piece(self, classes: Sequence[int], points: list[int], entries: list[Entry]) -> Placed:
        if len(entries) > _COMMON:
            return self._new_piece(classes, points, entries)
        key = (*entries, *[classes[p] for p in points])
        if key not in self._common:
            self._common[key] = self._new_piece(classes, points, entries)
        return self._common[key]

    def _new_piece(self, classes: Sequence[int], points: list[int], entries: list[Entry]) -> Placed:
        links = [link for entry in entries for link in self._links_of(entry)]
        colours = _refined({p: classes[p] + 1 for p in points}, links)
        order, name = self._name(classes, entries, links, colours)
        if name not in self._numbers:
            self._numbers[name] = len(self.pieces)
            # Two points are exchanged by a symmetry if singling out either gives the same name.
            shared = Counter(colours.values())
            first: dict[object, int] = {}
            leaders = []
            for n, point in enumerate(order):
                mark: object = colours[point]
                if shared[colours[point]] > 1:
                    singled = _refined(colours | {point: 0}, links)
                    renumbered, marked = self._name(classes, entries, links, singled)
                    mark = marked, renumbered.index(point)
                leaders.append(first.setdefault(mark, n))
            orbits = Counter(leaders)
            site = {n: self._first_site + len(self.site_class) + k for k, n in enumerate(orbits)}
            self.site_class.update({site[n]: name[0][n] for n in orbits})
            self.pieces.append(Piece(*name, tuple(site[n] for n in leaders), dict(orbits)))
        return self._numbers[name], order

    def _name(
        self,
        classes: Sequence[int],
        entries: list[Entry],
        links: list[tuple[int, int, int]],
        colours: dict[int, int],
    ) -> tuple[list[int], tuple[tuple[int, ...], tuple[Entry, ...]]]:
        order = sorted(colours, key=colours.__getitem__)
        for _ in colours:
            if len(set(colours.values())) == len(order):
                break
            tied = next(p for p, q in itertools.pairwise(order) if colours[p] == colours[q])
            colours = _refined(colours | {tied: colours[tied] + 1}, links)
            order = sorted(colours, key=colours.__getitem__)
        new = {point: n for n, point in enumerate(order)}.get
        normal = self.normal
        renamed = [normal((entry[0], *map(new, entry[1:], entry[1:]))) for entry in entries]
        return order, (tuple([classes[p] for p in order]), tuple(sorted(renamed)))

    def _links_of(self, entry: Entry) -> list[tuple[int, int, int]]:
        """Each point of an entry, another or itself, and a number for how they sit in the entry."""
        if entry not in self._links:
            kind, *points = entry
            free = [p for p in dict.fromkeys(points) if p >= 0]
            pairs = list(itertools.permutations(free, 2)) or [(p, p) for p in free]
            self._links[entry] = [
                (p, q, hash(self.normal((kind, *roles))) % _PRIME)
                for p, q in pairs
                for roles in [[x if x < 0 else 0 if x == p else 1 + (x != q) for x in points]]
            ]
        return self._links[entry]


def _refined(colours: dict[int, int], links: list[tuple[int, int, int]]) -> dict[int, int]:
    """Mix each point's colour with its neighbours', until that tells no more points apart."""
    count = len(set(colours.values()))
    while count < len(colours):
        seen = colours.copy()
        for point, other, weight in links:
            seen[point] += weight * colours[other]
        mixed = {point: (value * value + colours[point]) % _PRIME for point, value in seen.items()}
        before, count = count, len(set(mixed.values()))
        if count <= before:
            break
        colours = mixed
    return colours
