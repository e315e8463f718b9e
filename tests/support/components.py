"""Any polynomial action at small sizes, written out in components and averaged by Wick's theorem.

A term is a coefficient and a product such as ``"M_ik X_ka"``, with summed indices i to p over N
values and a to d over P. Digits are fixed indices. Complex fields need no care: a component and
its conjugate are two variables.
"""

import itertools
import math
from functools import cache

import flint
from support.matrix_references import ratio

ROWS, COLUMNS = "iklmnop", "abcd"


def factors(product):
    return [(*word.split("_"), "")[:2] for word in product.split()]


def written_out(terms, rows, columns, symmetric):
    """The value of each sorted tuple of components."""
    total = {}
    for value, product in terms:
        letters = sorted({x for _, own in factors(product) for x in own if x.isalpha()})
        for point in itertools.product(*(range(rows if x in ROWS else columns) for x in letters)):
            at, found = dict(zip(letters, map(str, point), strict=True)), []
            for name, own in factors(product):
                own = [at.get(x, x) for x in own]
                found.append((name, *(sorted(own) if name in symmetric else own)))
            key = tuple(sorted(found))
            total[key] = total.get(key, 0) + flint.fmpq(*value.as_integer_ratio())
    return total


def mean_series(free, interaction, observed, order, sizes, symmetric=()):
    """⟨observed⟩ by powers of g, with the weight exp(free + g interaction)."""
    parts = [written_out(terms, *sizes, symmetric) for terms in (free, interaction, observed)]
    names = sorted({component for key in parts[0] for component in key})
    hessian = flint.fmpq_mat(len(names), len(names))
    for key, value in parts[0].items():
        for one, other in (key, key[::-1]):
            hessian[names.index(one), names.index(other)] -= value
    lines = [[(n, x) for n, x in enumerate(row) if x] for row in hessian.inv().tolist()]

    @cache
    def wick(powers):
        first = next((n for n, power in enumerate(powers) if power), None)
        if first is None:
            return 1
        rest = lowered(powers, first)
        return sum(x * rest[n] * wick(lowered(rest, n)) for n, x in lines[first] if rest[n])

    def mean(polynomial):
        return sum(x * wick(tuple(map(int, powers))) for powers, x in polynomial.terms())

    ring = flint.fmpq_mpoly_ctx.get(("x", len(names)))
    vertex, source = (
        ring.from_dict({tuple(map(key.count, names)): x for key, x in part.items()})
        for part in parts[1:]
    )
    weights = [vertex**n / math.factorial(n) for n in range(order + 1)]
    return ratio([flint.fmpq(mean(source * w)) for w in weights], list(map(mean, weights)))


def lowered(powers, n):
    return (*powers[:n], powers[n] - 1, *powers[n + 1 :])
