"""The time integral of one diagram, by recursion over sets of nodes.

Once the nodes are ordered in time, each gap between them gives 1/Λ, where Λ is the sum of the decay
rates of the lines that span it. Λ depends only on the set U of nodes that are later than the gap,
so the sum over orderings is one over these sets:

    F(latest) = 1,    F(U + v) += F(U)/Λ(U)  for each v whose outgoing lines all end in U.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from feyncalc_nn.engine.formulas.rational import Rational
from feyncalc_nn.engine.time.gaps import Amplitudes, Cut, Gaps, accumulate

_ABSENT = -1


class Path(NamedTuple):
    """A retarded line, followed back in time from its ``head``, where it is in the state ``start``.

    At its ``tail``, each state gives some of the line's terms, by number, each with a factor.
    """

    tail: int
    head: int
    start: int
    ends: Mapping[int, Sequence[tuple[int, Rational]]]


class Times(NamedTuple):
    """The nodes whose times are given; all others are integrated over.

    The ``latest`` are at one time. With an ``earlier`` node, or in a ``transient``, whose
    ``initial`` nodes are at time 0, the result is the Laplace transform in the time between.
    """

    latest: Collection[int]
    earlier: int | None = None
    transient: bool = False
    initial: Collection[int] = ()


def time_integral(gaps: Gaps, paths: Sequence[Path], times: Times) -> dict[Cut, Rational]:
    """The integral of the product of the lines, for each choice of one term from each."""
    if any(path.tail in times.latest for path in paths):
        return {}  # θ(0) = 0, as Itô reads the equations.
    free = {end for path in paths for end in path[:2]} | ({times.earlier} - {None})
    free -= {*times.latest, *times.initial}
    later = {v: frozenset(path.head for path in paths if path.tail == v) for v in free}

    def passed(amplitudes: Amplitudes, nodes: Collection[int | None]) -> Amplitudes:
        for n, path in enumerate(paths):
            if path.head in nodes:
                amplitudes = {(*c[:n], path.start, *c[n + 1 :]): x for c, x in amplitudes.items()}
            elif path.tail in nodes:
                before, amplitudes = amplitudes, {}
                for cut, value in before.items():
                    for term, factor in path.ends.get(cut[n], ()):
                        accumulate(amplitudes, (*cut[:n], ~term, *cut[n + 1 :]), value * factor)
        return amplitudes

    first = passed({(_ABSENT,) * len(paths): gaps.ring.constant(1)}, times.latest)
    layer: dict[frozenset[int | None], Amplitudes] = {frozenset(times.latest): first}
    for _ in free:
        following: dict[frozenset[int | None], Amplitudes] = {}
        for done, amplitudes in layer.items():
            waiting = times.earlier is not None and times.earlier not in done
            amplitudes = gaps.integrate(amplitudes, shifted=times.transient or waiting)
            for node in (v for v in free - done if later[v] <= done):
                target = following.setdefault(done | {node}, {})
                for cut, value in passed(amplitudes, [node]).items():
                    accumulate(target, cut, value)
        layer = following
    (last,) = layer.values()
    if times.transient:
        last = passed(gaps.integrate(last, shifted=True), times.initial)
    return {tuple(~term for term in cut): value for cut, value in last.items()}
