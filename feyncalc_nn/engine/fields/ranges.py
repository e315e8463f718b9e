"""Indices with ranges of their own: which range each slot has, and sums over their deltas."""

from collections.abc import Collection

import sympy

from feyncalc_nn.engine.fields.tensors import Component, Field, Index, Tensor, delta
from feyncalc_nn.errors import InputError


def sizes_of(component: Component) -> tuple[sympy.Expr, ...]:
    """The size of each index, or nothing if the indices run over the population."""
    return tuple(index.size for index in component.indices if index.size is not None)


def ranges_of(expression: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """The different sizes that the indices of an expression have."""
    sizes = {size for component in expression.atoms(Component) for size in sizes_of(component)}
    return tuple(sorted(sizes, key=sympy.default_sort_key))


def check_ranges(components: Collection[Component]) -> None:
    """Either every index has a size or none has, and each slot keeps to one range."""
    ordered = sorted(components, key=str)
    inside = sorted({i for atom in ordered for i in atom.indices if i.kind != "outside"})
    sized, plain = ([i for i in inside if (i.size is None) == flag] for flag in (False, True))
    if sized and plain:
        raise InputError(
            f"the index {sized[0].name} has the size {sized[0].size}, but {plain[0].name} has "
            "none and would run over the blocks; give a size to every index, or to none"
        )
    first: dict[tuple[Field | Tensor, int], tuple[Component, Index]] = {}
    for atom in ordered:
        head = atom.head
        if isinstance(head, Field) and head.rank > 1 and not sized:
            raise InputError(
                f"the indices of {atom} need a size, since {head.name} has several: make them "
                "with indices(..., size=N)"
            )
        square = head == delta or (isinstance(head, Field) and (head.symmetric or head.hermitian))
        if square and len(set(sizes_of(atom))) > 1:
            raise InputError(f"{atom} is square, but its indices have the sizes {sizes_of(atom)}")
        for slot, index in enumerate(atom.indices if head != delta else ()):
            if index.kind != "outside":
                earlier, other = first.setdefault((head, slot), (atom, index))
                if other.size != index.size:
                    raise InputError(
                        f"slot {slot + 1} of {head.name} holds indices of different ranges: "
                        f"{other.name} in {earlier} has the size {other.size}, and {index.name} in "
                        f"{atom} has the size {index.size}"
                    )


def without_deltas(product: list[Component]) -> tuple[list[Component], sympy.Expr]:
    """Sum over the deltas of indices that have a size: what is left, and the factor gained.

    Every index left then sits on a field, whose lines keep it to its range, or on a tensor.
    """
    for n, atom in enumerate(product):
        summed = [i for i in atom.indices if i.kind == "summed" and i.size is not None]
        if atom.head == delta and summed and all(i.kind != "outside" for i in atom.indices):
            old = summed[0]
            new = atom.indices[1] if atom.indices[0] == old else atom.indices[0]
            rest = [
                other.head[tuple(new if index == old else index for index in other.indices)]
                for other in (*product[:n], *product[n + 1 :])
            ]
            gone = new.kind == "summed" and not any(new in other.indices for other in rest)
            left, factor = without_deltas(rest)
            return left, factor * (new.size if gone else 1)
    return product, sympy.S.One
