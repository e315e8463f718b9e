"""The propagator of a quadratic term that is made of Kronecker deltas, for a field of any rank.

Such a term is a matrix between two sets of indices: a sum of partitions of the row slots and the
column slots. Partitions multiply among themselves, with a factor N for each index that closes, so
the inverse is a polynomial in the matrix, read off its minimal polynomial.
"""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence

import sympy
from sympy.polys.matrices import DomainMatrix

from feyncalc_nn._combinatorics import components
from feyncalc_nn.engine.fields.tensors import (
    COLUMN,
    ROW,
    Contraction,
    Factor,
    Field,
    Index,
    Pairings,
    delta,
    omega,
)
from feyncalc_nn.engine.fields.terms import Leg, Term
from feyncalc_nn.errors import InputError

Points = tuple[int, ...]
"""The row slots and then the column slots, numbered alike where deltas join them."""

Matrix = dict[Points, sympy.Expr]
Sizes = Sequence[sympy.Expr]


def is_made_of_deltas(terms: Sequence[Term]) -> bool:
    """Whether the legs of these bilinear terms have ranges, and no tensor stands between them."""
    return bool(terms[0].legs[0].sizes) and not any(term.factors for term in terms)


def line_ends(rank: int) -> tuple[Index, ...]:
    """Names for the row slots and then the column slots."""
    further = [[Index(f"{end.name}{n}", "member") for n in range(1, rank)] for end in (ROW, COLUMN)]
    return ROW, *further[0], COLUMN, *further[1]


def invert_deltas(terms: Sequence[Term]) -> tuple[tuple[Contraction, ...], sympy.Expr, Pairings]:
    """The bilinear form K of these terms, and −K⁻¹ at ω = 0 as a coefficient and its patterns."""
    tail, head = terms[0].legs
    field, rank = head.field, head.field.rank
    for term in terms:
        if term.factors:
            tensor = getattr(term.factors[0].tensor, "of", term.factors[0].tensor)
            raise InputError(
                f"the quadratic term of {field.name} holds the tensor {tensor.name}, but for a "
                "field of several indices it must be made of deltas. To expand in that term, give "
                "it a small parameter and list that in couplings"
            )
        if term.external:
            raise InputError(
                "a bilinear term cannot hold an external index unless it holds a source"
            )
    parts = [(term.legs[0].slots + term.legs[1].slots, term.coefficient) for term in terms]
    if tail.field == field:
        parts += [(slots[rank:] + slots[:rank], value) for slots, value in parts]
    bilinear = _matrix(parts)
    static = _matrix((points, value.subs(omega, 0)) for points, value in bilinear.items())
    if tail.field == field:
        _refuse_saddle(field, static)

    unit = _projector(field)
    turn = _matrix([((*range(rank), *_matching(tail, head)), sympy.S.One)])
    square = _times(_times(turn, static, tail.sizes), unit, head.sizes)
    inverse = _inverse(_times(unit, square, head.sizes), unit, head.sizes)
    if inverse is None:
        raise InputError(
            f"{field.name} has no propagator: its quadratic term cannot be inverted at omega = 0, "
            "so some of its components have no Gaussian weight"
        )
    line = _times(inverse, turn, head.sizes)
    scale = min(line.values(), key=sympy.count_ops)
    patterns = tuple(
        (points, sympy.factor(value / scale)) for points, value in sorted(line.items())
    )
    sizes = head.sizes + tail.sizes
    pairings = Pairings(f"pairings_{field.name}", 2 * rank, terms=patterns, sizes=sizes)
    return as_deltas(bilinear.items()), sympy.factor(-scale), pairings


def identity(leg: Leg) -> Pairings:
    """The deltas that hand a leg's indices on, in every order if its field is symmetric."""
    terms = tuple((points, sympy.S.One) for points in _projector(leg.field))
    return Pairings("identity", 2 * leg.field.rank, terms=terms, sizes=leg.sizes * 2)


def identity_factors(rank: int) -> tuple[Factor, ...]:
    """A delta between each row slot and its column slot."""
    ends = line_ends(rank)
    return tuple(Factor(delta, (ends[n], ends[rank + n])) for n in range(rank))


def as_deltas(terms: Iterable[tuple[Points, sympy.Expr]]) -> tuple[Contraction, ...]:
    """Each pattern as a product of Kronecker deltas between the `line_ends`."""
    written = []
    for points, value in terms:
        ends = line_ends(len(points) // 2)
        pairs = [(ends[points.index(p)], end) for p, end in zip(points, ends, strict=True)]
        deltas = sorted((p for p in pairs if p[0] != p[1]), key=lambda pair: ends.index(pair[0]))
        written.append(Contraction(value, tuple(Factor(delta, pair) for pair in deltas)))
    return tuple(written)


def _matrix(parts: Iterable[tuple[Sequence[Hashable], sympy.Expr]]) -> Matrix:
    total: dict[Points, list[sympy.Expr]] = {}
    for labels, value in parts:
        distinct = list(dict.fromkeys(labels))
        total.setdefault(tuple(map(distinct.index, labels)), []).append(value)
    sums = {points: sympy.cancel(sympy.Add(*values)) for points, values in total.items()}
    return {points: value for points, value in sums.items() if value != 0}


def _projector(field: Field) -> Matrix:
    """The unit matrix on the components that the field has."""
    rows = tuple(range(field.rank))
    orders = itertools.permutations(rows) if field.symmetric else [rows]
    share = sympy.Rational(1, math.factorial(field.rank) if field.symmetric else 1)
    return {rows + order: share for order in orders}


def _matching(tail: Leg, head: Leg) -> list[int]:
    """For each slot of the tail, a slot of the head with its range, as X†[a, i] has in X[i, a]."""
    if sorted(map(str, tail.sizes)) != sorted(map(str, head.sizes)):
        raise InputError(
            f"{head.field.name} has indices of the sizes {head.sizes}, so its partner "
            f"{tail.field.name} needs the same, not {tail.sizes}"
        )
    slots: list[int] = []
    for size in tail.sizes:
        slots.append(next(n for n, s in enumerate(head.sizes) if s == size and n not in slots))
    return slots


def _times(left: Matrix, right: Matrix, middle: Sizes) -> Matrix:
    rank, parts = len(middle), []
    for (first, one), (second, other) in itertools.product(left.items(), right.items()):
        shifted = [2 * rank + point for point in second]
        joined = components(4 * rank, zip(first[rank:], shifted[:rank], strict=True))
        outer = [joined[point] for point in (*first[:rank], *shifted[rank:])]
        inner = {joined[point]: size for point, size in zip(first[rank:], middle, strict=True)}
        closed = (size for label, size in inner.items() if label not in outer)
        parts.append((outer, sympy.Mul(one, other, *closed)))
    return _matrix(parts)


def _inverse(matrix: Matrix, unit: Matrix, sizes: Sizes) -> Matrix | None:
    """If Σ c_k K^k = 0 is the first relation among the powers, K⁻¹ = −Σ c_k K^(k−1) / c_0."""
    if any(value.has(sympy.zoo, sympy.nan) for value in matrix.values()):
        return None
    powers = [unit, matrix]
    while True:
        patterns = sorted({points for power in powers for points in power})
        rows = sympy.Matrix([[power.get(points, 0) for power in powers] for points in patterns])
        relations = DomainMatrix.from_Matrix(rows).to_field().nullspace().to_Matrix()
        if relations.rows:
            break
        powers.append(_times(powers[-1], matrix, sizes))
    constant, *higher = relations.row(0)
    if sympy.simplify(constant) == 0:
        return None
    terms = zip(higher, powers, strict=False)
    return _matrix((p, -c * value / constant) for c, power in terms for p, value in power.items())


def _refuse_saddle(field: Field, matrix: Matrix) -> None:
    """tr M² is a Gaussian weight for a Hermitian matrix, and Σ M_ik² for a real one.

    Either inverts for the other kind too, and would silently give the other ensemble.
    """
    if field.rank != 2 or field.symmetric:
        return
    straight, crossed = (matrix.get(p, sympy.S.Zero) for p in ((0, 1, 0, 1), (0, 1, 1, 0)))
    right, wrong = (crossed, straight) if field.hermitian else (straight, crossed)
    if wrong != 0 and (right == 0 or (abs(sympy.cancel(wrong / right)) - 1).is_positive):
        name = field.name
        if field.hermitian:
            raise InputError(
                f"{name} is Hermitian, so its Gaussian weight is {name}[i, k]*{name}[k, i]; "
                f"{name}[i, k]**2 does not bound its imaginary part"
            )
        raise InputError(
            f"{name}[i, k]*{name}[k, i] does not bound the antisymmetric part of a real matrix: "
            f"declare {name} with hermitian=True or symmetric=True, or write {name}[i, k]**2"
        )
