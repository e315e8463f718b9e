"""The reducer against sums written out index by index."""

import functools
import itertools
import math
import random
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import feyncalc_nn as fc

SUMMED = fc.indices("i j k l")
MEMBERS = fc.indices("m n", kind="member")
OUTSIDE = fc.indices("s t", kind="outside")
TENSORS = [fc.Tensor(f"T{rank}", rank) for rank in (1, 2, 3, 4)] + [fc.delta]

factors = st.sampled_from(TENSORS).flatmap(
    lambda tensor: st.tuples(
        st.just(tensor), st.tuples(*[st.sampled_from(SUMMED * 3 + MEMBERS + OUTSIDE)] * tensor.rank)
    )
)


@settings(max_examples=80)
@given(
    networks=st.lists(st.lists(factors, min_size=1, max_size=4), min_size=1, max_size=3),
    extra=st.lists(st.integers(0, 1), min_size=1, max_size=3),
    seed=st.integers(0, 1000),
)
def test_any_sum_of_networks_equals_its_dense_sum(networks, extra, seed):
    rng = random.Random(seed)
    value = functools.cache(lambda points, classes: rng.randint(-9, 9))
    external = {index: rng.randrange(len(extra)) for index in MEMBERS + OUTSIDE}
    # The dense points: the two members, further members, and last the two outside points.
    classes = [external[m] for m in MEMBERS] + [c for c, n in enumerate(extra) for _ in range(n)]
    size = len(classes)
    place = {**dict(zip(MEMBERS, (0, 1), strict=True)), OUTSIDE[0]: size, OUTSIDE[1]: size + 1}
    sizes = {f"n{c}": classes.count(c) for c in range(len(extra))}
    classes += [external[index] for index in OUTSIDE]

    def entry(tensor, at):
        distinct = list(dict.fromkeys(at))
        if tensor is fc.delta:
            return int(len(distinct) == 1)
        return value(tuple(map(distinct.index, at)), tuple(classes[point] for point in distinct))

    expected = 0
    for weight, network in enumerate(networks, start=1):
        summed = sorted({index for _, slots in network for index in slots} & set(SUMMED))
        for points in itertools.product(range(size), repeat=len(summed)):
            at = {**place, **dict(zip(summed, points, strict=True))}
            expected += weight * math.prod(entry(t, [at[i] for i in slots]) for t, slots in network)

    blocks = fc.Blocks(
        dict.fromkeys(TENSORS[:-1], lambda pattern: value(*pattern)),
        sizes=sympy.symbols(list(sizes)),
        external_class=external,
    )
    total = sum(w * math.prod(t[s] for t, s in net) for w, net in enumerate(networks, start=1))
    assert fc.contract(total, blocks).subs(sizes).expression == expected


@pytest.mark.parametrize("counts", [(3,), (2, 1), (0, 2), (1, 2, 1), (2, 0, 1, 1), (1, 1, 2, 1, 1)])
def test_the_inverse_of_a_matrix_that_is_not_symmetric(counts):
    """h·A⁻¹·f and tr A⁻¹B through a directed propagator, with symbolic class sizes."""
    rng = random.Random(1)
    n = len(counts)

    def draw(*shape):
        return (
            [draw(*shape[1:]) for _ in range(shape[0])]
            if shape
            else Fraction(rng.randint(1, 30), 7)
        )

    diagonal, off, left, right, other = (
        [9 + x for x in draw(n)],
        draw(n, n),
        draw(n),
        draw(n),
        draw(n, n),
    )
    A, B, h, f = (fc.Tensor(name, rank) for name, rank in zip("ABhf", (2, 2, 1, 1), strict=True))
    entries = {A: {"ii": diagonal, "ij": off}, B: {"ij": other}, h: {"i": left}, f: {"i": right}}
    names = sympy.symbols(f"n:{n}")
    blocks = fc.Blocks(entries, sizes=names)
    z = fc.Field("z")
    zbar = fc.Field("zbar", conjugate_to=z)
    i, j = fc.indices("i j")
    s, t = sympy.symbols("s t")
    S = zbar[i] * (t * B[i, j] - A[i, j]) * z[j] + f[i] * zbar[i] + s * h[i] * z[i]
    action = fc.Action(S, sources=[s, t])

    points = [c for c, count in enumerate(counts) for _ in range(count)]
    shape = len(points), len(points)
    dense = sympy.Matrix(
        *shape, lambda p, q: off[points[p]][points[q]] if p != q else diagonal[points[p]]
    )
    dense_b = sympy.Matrix(*shape, lambda p, q: other[points[p]][points[q]] if p != q else 0)
    row, column = (sympy.Matrix([vector[c] for c in points]) for vector in (left, right))
    inverse = dense.inv()

    def derived(*sources):
        form = fc.derive(fc.Observable.cumulant(*sources), action=action, blocks=blocks, order=0)
        return form.total().subs(dict(zip(names, counts, strict=True))).expression

    assert derived(s) == (row.T * inverse * column)[0]
    assert derived(t) == (inverse * dense_b).trace()
    assert derived(s, t) == (row.T * inverse * dense_b * inverse * column)[0]


T = fc.Tensor("T", 2, symmetric=True)
i, j = fc.indices("i j")


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: fc.Blocks({T: {"i": 1}}), "must have 2 letters"),
        (lambda: fc.Blocks({T: 1}), "must be a table"),
        (lambda: fc.Blocks({T: {"ij": "b"}}), "number or a SymPy expression"),
        (lambda: fc.Blocks({T: {"ij": [1, 2]}}, sizes=[2, 3]), "2 levels of 2 values"),
        (lambda: fc.Blocks({T: {"ij": [[1, 2], [3, 4]]}}, sizes=[2, 3]), "contradicts"),
        (lambda: fc.Blocks({fc.Tensor("J", 2, random=True): {}}), r"J.cumulant\(1\)"),
        (lambda: fc.Blocks(sizes=[-1]), "symbol or a count"),
        (lambda: fc.Blocks(sizes=[2], external_class=1), "external_class"),
        (lambda: fc.contract(T[i, j], fc.Blocks()), "no entries for T"),
        (lambda: fc.contract(fc.Field("x")[i], fc.Blocks()), "is a field"),
    ],
)
def test_bad_blocks_are_refused_with_their_cause(build, cause):
    with pytest.raises(fc.InputError, match=cause):
        build()
