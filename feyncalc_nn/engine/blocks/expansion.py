"""Tensors as sums of Kronecker deltas, for any kind of coefficient."""

import abc
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy

from feyncalc_nn.engine.blocks.inverse import BlockInverse
from feyncalc_nn.engine.blocks.patterns import Pattern, classed_partitions, pattern_of, symmetry_of
from feyncalc_nn.engine.blocks.plan import ContractionPlan, TensorSlice
from feyncalc_nn.engine.blocks.reducer import Deltas, reduce
from feyncalc_nn.engine.fields.tensors import (
    COLUMN,
    ROW,
    Contraction,
    Cumulant,
    Factor,
    Index,
    Inverse,
    Pairings,
    Tensor,
    delta,
)


@dataclass(frozen=True, kw_only=True)
class SolvedVector(Tensor):
    """An inverse applied to a ``leaf``, a factor whose one population index is ROW."""

    inverse: Inverse
    leaf: Factor
    transposed: bool


def absorb_vectors(contraction: Contraction) -> Contraction:
    """Absorb each leaf into the propagator that it ends: A⁻¹h becomes one vector, ĥ.

    This shortens the reduction, and gives the abbreviations that a paper would use.
    """
    factors = list(contraction.factors)
    uses = Counter(slot for factor in factors for slot in factor.slots)
    for leaf in reversed(contraction.factors):
        inner = [s for s in leaf.slots if not isinstance(s, Index) or s.kind != "outside"]
        if len(inner) != 1 or isinstance(inner[0], Index) or uses[inner[0]] != 2:
            continue
        for n, (tensor, slots) in enumerate(factors):
            if isinstance(tensor, Inverse) and inner[0] in slots:
                end = slots.index(inner[0])
                vector = SolvedVector(
                    f"{leaf.tensor.name}hat",
                    1,
                    inverse=tensor,
                    leaf=leaf.renamed({inner[0]: ROW}),
                    transposed=end == 0 and not tensor.symmetries,
                )
                factors[n] = Factor(vector, (slots[1 - end],))
                factors.remove(leaf)
                break
    return Contraction(contraction.coefficient, tuple(factors))


class DeltaExpansion(abc.ABC):
    """Expands tensors on demand. A subclass says what the coefficients are."""

    def __init__(self, sizes: Sequence[Any]) -> None:
        self.sizes = sizes
        self._classes = range(len(sizes))
        self._inverses: dict[Inverse, BlockInverse] = {}
        self._expanded: dict[TensorSlice, Deltas] = {}

    @abc.abstractmethod
    def entry(self, tensor: Tensor, pattern: Pattern) -> Any:
        """The entry at a canonical pattern, or None where it vanishes."""

    @abc.abstractmethod
    def number(self, value: sympy.Expr) -> Any:
        """A coefficient of the action."""

    @abc.abstractmethod
    def class_of(self, index: Index) -> int:
        """The class of an external index."""

    def independent(self, cumulant: Cumulant) -> bool:
        """Whether the cumulant is known to vanish unless points connect its entries."""
        return False

    def fluctuates(self, cumulant: Cumulant, pattern: Pattern) -> bool:
        """False if the cumulant is known to vanish wherever one of its entries has the pattern."""
        return True

    def seconds(self, gaussian: bool) -> float:
        """The CPU time that working out the entries is expected to take, on any route."""
        return 0.0

    def name(self, owner: Tensor, stem: str, classes: tuple[int, ...], value: Any) -> Any:
        """The value, or a symbol that abbreviates it."""
        return value

    def contract(
        self, contractions: Sequence[Contraction], classes: Mapping[Index, int] | None = None
    ) -> Any:
        """The sum of the contractions. ``classes`` overrides the class of some members."""
        plan = ContractionPlan(contractions)
        given = classes or {}
        members = [given[m] if m in given else self.class_of(m) for m in plan.members]
        weights = [self.number(contraction.coefficient) for contraction in contractions]
        total = reduce(plan, [self.deltas(n) for n in plan.slices], weights, self.sizes, members)
        return self.number(sympy.S.Zero) + total

    def deltas(self, sliced: TensorSlice) -> Deltas:
        """The terms of a tensor, over its slots on the population."""
        if sliced not in self._expanded:
            self._expanded[sliced] = self._expand(sliced)
        return self._expanded[sliced]

    def _expand(self, sliced: TensorSlice) -> Deltas:
        tensor = sliced.tensor
        if isinstance(tensor, SolvedVector):
            leaf = [Contraction(sympy.S.One, (tensor.leaf,))]
            vector = [self.contract(leaf, {ROW: c}) for c in self._classes]
            inverse = self._inverse(tensor.inverse)
            solved = (inverse.solve_transposed if tensor.transposed else inverse.solve)(vector)
            named = [self.name(tensor, tensor.name, (c,), x) for c, x in enumerate(solved)]
            return [(Pattern((0,), (c,)), value) for c, value in enumerate(named)]
        if isinstance(tensor, Inverse):
            inverse = self._inverse(tensor)
            return [
                (pattern, inverse.delta[c[0]] if len(c) == 1 else inverse.block[c[0]][c[1]])
                for pattern in classed_partitions(2, len(self.sizes))
                for c in [pattern.classes]
            ]
        if isinstance(tensor, Pairings):
            classes = [list(self.sizes).index(size) for size in tensor.sizes]
            return [
                (pattern_of(points, dict(zip(points, classes, strict=True))), self.number(value))
                for points, value in tensor.terms
            ]
        return self._from_entries(sliced)

    def _from_entries(self, sliced: TensorSlice) -> Deltas:
        tensor, outside = sliced
        symmetry = symmetry_of(tensor.symmetries)
        # An outside point is labelled by its first slot, as a negative number.
        marks = {~outside.index(i): ~self.class_of(i) for i in outside if i is not None}
        template = [None if index is None else ~outside.index(index) for index in outside]
        entries: dict[Pattern, Any] = {}
        coefficients: dict[Pattern, Any] = {}

        def coefficient(pattern: Pattern) -> Any:
            weights = symmetry.moebius(pattern)
            entries.update({p: self._lookup(tensor, p) for p in weights if p not in entries})
            parts = [entries[p] * n for p, n in weights.items() if entries[p] is not None]
            return sum(parts[1:], start=parts[0]) if parts else None

        terms = []
        for inner in classed_partitions(outside.count(None), len(self.sizes)):
            full = inner
            if marks:
                points = iter(inner.points)
                labels = [next(points) if label is None else label for label in template]
                full = pattern_of(labels, {**dict(enumerate(inner.classes)), **marks})
            full = symmetry.canonical(full)
            if full not in coefficients:
                coefficients[full] = coefficient(full)
            if coefficients[full] is not None and coefficients[full] is not sympy.S.Zero:
                terms.append((inner, coefficients[full]))
        return terms

    def _lookup(self, tensor: Tensor, pattern: Pattern) -> Any:
        if tensor == delta:
            return self.number(sympy.S.One) if pattern.points == (0, 0) else None
        return self.entry(tensor, pattern)

    def _inverse(self, tensor: Inverse) -> BlockInverse:
        if tensor not in self._inverses:
            on_diagonal = [part.renamed({COLUMN: ROW}) for part in tensor.matrix]
            diagonal = [self.contract(on_diagonal, {ROW: c}) for c in self._classes]
            off: list[list[Any]] = []
            for c in self._classes:
                mirrored = [row[c] for row in off] if tensor.symmetries else []
                rest = self._classes[len(mirrored) :]
                off.append(
                    mirrored + [self.contract(tensor.matrix, {ROW: c, COLUMN: k}) for k in rest]
                )
            self._inverses[tensor] = BlockInverse(
                diagonal, off, self.sizes, lambda *named: self.name(tensor, *named)
            )
        return self._inverses[tensor]
