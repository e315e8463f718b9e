"""The order in which a sum of contractions is reduced, with the work that they share.

A contraction is consumed one factor at a time. What is left to do after any step is a chain of
further steps, and contractions that end in the same chain share it: their states are merged there.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from feyncalc_nn.engine.fields.tensors import Contraction, Factor, Index, Slot, Tensor


class TensorSlice(NamedTuple):
    """A tensor with its outside indices in place, and None in the slots on the population."""

    tensor: Tensor
    outside: tuple[Index | None, ...]


class ContractionStep(NamedTuple):
    """Multiply by one factor, then sum the indices that nothing later holds.

    Indices are numbered by position: first the ``known`` ones that are open before the step, then
    those that it opens. ``slots`` are the factor's, and ``keep`` those that stay open, in order.
    """

    tensor: int
    known: int
    slots: tuple[int, ...]
    keep: tuple[int, ...]


class ContractionPlan:
    """``links[n]`` is a step and the link that follows it. Link 0 is the end, and each link comes
    after the one it leads to. ``starts`` has the first link of each contraction."""

    def __init__(self, contractions: Sequence[Contraction]) -> None:
        external = {index for contraction in contractions for index in contraction.external}
        # A member of the population is held as an index that is never summed.
        self.members = sorted(index for index in external if index.kind == "member")
        self._slices: dict[TensorSlice, int] = {}
        self._links: dict[tuple[ContractionStep, int], int] = {}
        self.starts = [self._chain(contraction.factors) for contraction in contractions]
        self.slices = list(self._slices)
        self.links = dict(enumerate(self._links, start=1))

    def _chain(self, factors: Sequence[Factor]) -> int:
        def outside(slot: Slot) -> Index | None:
            return slot if isinstance(slot, Index) and slot.kind == "outside" else None

        members: dict[Slot, int] = {index: ~n for n, index in enumerate(self.members)}
        numbers, inner = [], []
        for tensor, slots in factors:
            sliced = TensorSlice(tensor, tuple(map(outside, slots)))
            numbers.append(self._slices.setdefault(sliced, len(self._slices)))
            inner.append([members.get(s, s) for s in slots if outside(s) is None])
        sequence = _sequence([{s for s in slots if s not in members.values()} for slots in inner])

        # Walking backwards makes each step's numbering depend only on what follows it.
        earlier = Counter(slot for slots in inner for slot in set(slots))
        earlier.update(members.values())
        after: list[Slot] = list(members.values())
        link = 0
        for n in reversed(sequence):
            earlier.subtract(set(inner[n]))
            present = list(dict.fromkeys(after + inner[n]))
            before = [slot for slot in present if earlier[slot]]
            position = {s: p for p, s in enumerate(dict.fromkeys(before + inner[n]))}
            slots, keep = (tuple(position[s] for s in part) for part in (inner[n], after))
            step = ContractionStep(numbers[n], len(before), slots, keep)
            link = self._links.setdefault((step, link), len(self._links) + 1)
            after = before
        return link


def _sequence(held: Sequence[set[Slot]]) -> list[int]:
    """An order of the factors that keeps few indices open, since their patterns are the states."""
    holders: dict[Slot, list[int]] = {}
    for n, slots in enumerate(held):
        for slot in slots:
            holders.setdefault(slot, []).append(n)
    # By how many indices each factor would widen the state. One that touches no open index waits.
    growth = {n: sum(len(holders[slot]) > 1 for slot in slots) for n, slots in enumerate(held)}
    touching: set[int] = set()
    opened: set[Slot] = set()
    sequence = []
    while growth:
        best = min(sorted(touching) or growth, key=growth.__getitem__)
        sequence.append(best)
        del growth[best]
        touching.discard(best)
        for slot in held[best]:
            others = holders[slot]
            others.remove(best)
            for n in others:
                last = len(others) == 1
                growth[n] -= last + (slot not in opened)
            touching.update(others)
            opened.add(slot)
    return sequence
