"""A block structure: the sizes of the classes, and the entries of each tensor."""

import copy
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sympy

from feyncalc_nn import _checks
from feyncalc_nn.engine.blocks.patterns import Pattern, pattern_of, symmetry_of
from feyncalc_nn.engine.fields.tensors import Cumulant, Index, Tensor
from feyncalc_nn.engine.fields.terms import Term, as_expression
from feyncalc_nn.errors import InputError

Entries = Mapping[str, Any] | Callable[[Pattern], Any]


class Gloss(NamedTuple):
    """How a symbol is typeset, and what it means."""

    latex: str
    meaning: str


def class_labels(classes: Sequence[int], count: int) -> tuple[str, str]:
    """Classes, counted from 1, for a symbol's name and for its LaTeX: 12, or 1_12 and 1,12."""
    numbers = [str(c + 1) for c in classes] if count > 1 else []
    if count < 10:
        return "".join(numbers), "".join(numbers)
    return "_".join(numbers), ",".join(numbers)


class Blocks:
    """Tensors whose entries depend only on which indices coincide and on their classes.

    ``sizes`` holds the size of each class. ``entries`` maps each tensor to a table by pattern:
    ``{"ii": a, "ij": b}`` is a matrix with a on its diagonal and b elsewhere. Different letters
    are different points, patterns that the tensor's symmetries imply need not be listed, and all
    others are zero. A value is one expression for all classes, or nested lists with one level for
    each different letter. In place of a table, a function may take the pattern, whose ``points``
    and ``classes`` are tuples of integers; given for a random tensor, it serves all its cumulants.

    External indices are of class ``external_class``: one number, or one for each index.
    """

    def __init__(
        self,
        entries: Mapping[Tensor, Entries] | None = None,
        *,
        sizes: Sequence[Any] = (sympy.Symbol("D"),),
        external_class: int | Mapping[Index, int] = 0,
    ) -> None:
        listed = list(sizes) if isinstance(sizes, Iterable) else [sizes]
        self._sizes = tuple(as_expression("each of sizes", size) for size in listed)
        if not self._sizes:
            raise InputError("sizes must hold the size of at least one class")
        for size in self._sizes:
            if size.is_number and not (size.is_Integer and size >= 0):
                raise InputError(f"each of sizes must be a symbol or a count, not {size}")
        by_index = dict(external_class) if isinstance(external_class, Mapping) else {}
        default = 0 if isinstance(external_class, Mapping) else external_class
        if strays := [key for key in by_index if not isinstance(key, Index)]:
            raise InputError(f"external_class takes indices as its keys, not {strays[0]!r}")
        for number in (default, *by_index.values()):
            _checks.integer("external_class", number, maximum=len(self._sizes) - 1)
        self._external = by_index, int(default)
        self._glossary: dict[sympy.Symbol, Gloss] = {}
        self._entries: dict[Tensor, dict[Pattern, sympy.Expr] | Callable[[Pattern], Any]] = {}
        self._add(entries or {})

    @property
    def sizes(self) -> tuple[sympy.Expr, ...]:
        """The size of each class."""
        return self._sizes

    def extended(self, entries: Mapping[Tensor, Entries]) -> "Blocks":
        """The same structure with further tensors, or with other entries for some."""
        extended = copy.copy(self)
        extended._entries = dict(self._entries)
        extended._add(entries)
        return extended

    def __repr__(self) -> str:
        names = ", ".join(tensor.name for tensor in self._entries)
        return f"<Blocks of sizes {self._sizes} for {names or 'no tensor'}>"

    def _add(self, entries: Mapping[Tensor, Entries]) -> None:
        if not isinstance(entries, Mapping):
            raise InputError(f"entries must map each tensor to its table, not {entries!r}")
        for tensor, given in entries.items():
            if not isinstance(tensor, Tensor):
                raise InputError(f"the keys of entries must be tensors, not {tensor!r}")
            if callable(given):
                self._entries[tensor] = given
            elif tensor.random:
                raise InputError(
                    f"{tensor.name} is random: give a table for {tensor.name}.cumulant(1), "
                    f"{tensor.name}.cumulant(2) and so on"
                )
            else:
                self._entries[tensor] = _table(tensor, given, len(self._sizes))

    def _class_of(self, index: Index) -> int:
        by_index, default = self._external
        return int(by_index.get(index, default))

    def _given(self, tensor: Tensor) -> dict[Pattern, sympy.Expr] | Callable[[Pattern], Any] | None:
        shared = self._entries.get(tensor.of) if isinstance(tensor, Cumulant) else None
        return self._entries.get(tensor, shared)

    def _holds(self, tensor: Tensor) -> bool:
        """Whether the tensor has entries that need not be zero."""
        given = self._given(tensor)
        return any(v != 0 for v in given.values()) if isinstance(given, dict) else given is not None

    def _entry(self, tensor: Tensor, pattern: Pattern) -> sympy.Expr:
        """The entry at a pattern that is canonical under the tensor's symmetries."""
        lookup = self._given(tensor)
        if lookup is None:
            name = tensor.name
            if isinstance(tensor, Cumulant):
                name = f"{tensor.of.name}.cumulant({tensor.order})"
            raise InputError(f"the blocks give no entries for {name}; an empty table means zero")
        value = lookup.get(pattern) if isinstance(lookup, dict) else lookup(pattern)
        return as_expression(f"an entry of {tensor.name}", 0 if value is None else value)

    def _check(self, terms: Iterable[Term]) -> None:
        """Refuse terms that this structure cannot represent. A plain structure takes any."""


class MirroredBlocks(Blocks):
    """Two classes that differ by a sign s = ±1 for each slot of each tensor, held as one class.

    Giving the fields the same sign removes s from every term in which each summed index occurs an
    even number of times. The result then depends only on the total size, at a fraction of the cost.
    """

    def _check(self, terms: Iterable[Term]) -> None:
        for term in terms:
            if any(count % 2 for count in term.summed.values()):
                names = [f.tensor.name for f in term.factors] + [g.field.name for g in term.legs]
                raise InputError(
                    f"the term in {' '.join(names)} breaks the symmetry between the two classes, "
                    "so symmetric blocks cannot hold it; use 2 general classes, or Blocks of "
                    "your own"
                )


def _table(tensor: Tensor, given: Any, classes: int) -> dict[Pattern, sympy.Expr]:
    if not isinstance(given, Mapping):
        example = "".join("ijklmnop"[: tensor.rank])
        raise InputError(f"the entries of {tensor.name} must be a table such as {{'{example}': 1}}")
    symmetry = symmetry_of(tensor.symmetries)
    table: dict[Pattern, sympy.Expr] = {}
    for key, nested in given.items():
        letters = [letter for letter in str(key) if letter not in " ,()"]
        where = f"the entry {key!r} of {tensor.name}"
        if len(letters) != tensor.rank:
            raise InputError(f"{where} must have {tensor.rank} letters, one for each index")
        distinct = list(dict.fromkeys(letters))
        for assigned in itertools.product(range(classes), repeat=len(distinct)):
            pattern = pattern_of(letters, dict(zip(distinct, assigned, strict=True)))
            value = as_expression(where, _pick(nested, assigned, classes, where))
            if sympy.expand(table.setdefault(symmetry.canonical(pattern), value) - value) != 0:
                raise InputError(f"{where} contradicts another entry or the tensor's symmetry")
    return table


def _pick(nested: Any, assigned: Sequence[int], classes: int, where: str) -> Any:
    def is_list(value: Any) -> bool:
        return isinstance(value, list | tuple)

    value = nested.tolist() if hasattr(nested, "tolist") else nested
    if not is_list(value):
        return value
    for number in assigned:
        if not is_list(value) or len(value) != classes:
            raise InputError(f"{where} must have {len(assigned)} levels of {classes} values each")
        value = value[number]
    return value
