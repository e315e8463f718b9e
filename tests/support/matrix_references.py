"""Exact results for vector, matrix and tensor models, by methods that use no diagram."""

import math
from fractions import Fraction

import flint
import numpy as np
import sympy

N, P = sympy.symbols("N P")


def harer_zagier(k):
    """GUE ⟨tr M^(2k)⟩: Harer and Zagier, Invent. Math. 85 (1986)."""
    moments = [N, N**2]
    for p in range(2, k + 1):
        higher = (4 * p - 2) * N * moments[-1] + (p - 1) * (2 * p - 1) * (2 * p - 3) * moments[-2]
        moments.append(sympy.expand(higher / (p + 1)))
    return moments[k]


def ledoux(k):
    """GOE ⟨tr M^(2k)⟩: Ledoux, Ann. Inst. H. Poincaré Probab. Statist. 45 (2009)."""
    b = [0, 0, N, N**2 + N]
    for p in range(2, k + 1):
        falling = (2 * p - 3) * (2 * p - 4) * (2 * p - 5)
        higher = (4 * p - 1) * (2 * N - 1) * b[-1]
        higher += (2 * p - 3) * (10 * p**2 - 9 * p - 8 * N**2 + 8 * N) * b[-2]
        higher -= (
            5 * falling * (2 * N - 1) * b[-3] + 2 * falling * (2 * p - 6) * (2 * p - 7) * b[-4]
        )
        b.append(sympy.expand(higher / (p + 1)))
    return b[k + 2]


def haagerup_thorbjornsen(k):
    """Complex Wishart ⟨tr (XX†)^k⟩: Haagerup and Thorbjørnsen, Expo. Math. 21 (2003)."""
    moments = [N, N * P]
    for p in range(1, k):
        higher = (2 * p + 1) * (N + P) * moments[-1] + (p - 1) * (p**2 - (N - P) ** 2) * moments[-2]
        moments.append(sympy.expand(higher / (p + 2)))
    return moments[k]


def ratio(above, below):
    """The quotient of two power series."""
    found = []
    for n, term in enumerate(above):
        rest = sum(found[k] * below[n - k] for k in range(n))
        found.append((term - rest) / below[0])
    return found


def radial_integral(order):
    """⟨φ²⟩ by powers of g for S = −φ²/2 − g(φ²)²/4, from ⟨r^(2m)⟩ = N(N + 2)…(N + 2m − 2)."""

    ring, size = sympy.ring([N], sympy.QQ)

    def term(k, extra):
        power = math.prod((size + 2 * m for m in range(2 * k + extra)), start=ring.one)
        return power / ((-4) ** k * math.factorial(k))

    above, below = ([term(k, extra) for k in range(order + 1)] for extra in (1, 0))
    return [value.as_expr() for value in ratio(above, below)]


def string_equation(size, order):
    """⟨tr M²⟩ by powers of g for S = −tr M²/2 − g tr M⁴/4, from orthogonal polynomials.

    Their recursion coefficients obey R_n (1 + g (R_(n−1) + R_n + R_(n+1))) = n.
    """
    R = [[n] for n in range(size + order + 2)]
    for k in range(1, order + 1):
        R[0].append(0)
        for n in range(1, len(R) - k):
            near = [R[n - 1][m] + R[n][m] + R[n + 1][m] for m in range(k)]
            R[n].append(-sum(R[n][k - 1 - m] * near[m] for m in range(k)))
    return [sum(R[n][k] + R[n + 1][k] for n in range(size)) for k in range(order + 1)]


class Components:
    """Arrays of independent Gaussian variables, and the mean of any polynomial in them.

    There are ``real`` variables, and ``pairs`` of a complex one and its conjugate. All have the
    variance 1, so that ⟨x^(2k)⟩ = (2k − 1)!! and ⟨z^k z̄^k⟩ = k! count all pairings.
    """

    def __init__(self, real, pairs=0):
        self.count = real
        variables = flint.fmpz_mpoly_ctx.get(("x", real + 2 * pairs)).gens()
        self.real = list(variables[:real])
        self.complex, self.conjugate = list(variables[real::2]), list(variables[real + 1 :: 2])

    def mean(self, polynomial):
        total = 0
        for powers, coefficient in polynomial.terms():
            real, pairs = powers[: self.count], powers[self.count :]
            if pairs[::2] == pairs[1::2] and not any(power % 2 for power in real):
                ways = [math.prod(range(1, power, 2)) for power in real]
                total += int(coefficient) * math.prod([*ways, *map(math.factorial, pairs[::2])])
        return total

    def series(self, observable, interaction, order):
        """The mean of the observable by powers of g, with the further weight exp(g interaction)."""
        powers = [(interaction**k, Fraction(1, math.factorial(k))) for k in range(order + 1)]
        above = [sympy.Rational(share * self.mean(observable * power)) for power, share in powers]
        return ratio(above, [sympy.Rational(share * self.mean(power)) for power, share in powers])


def array(entries, *shape):
    made = np.empty(len(entries), dtype=object)
    made[:] = entries
    return made.reshape(shape)


def hermitian(size):
    """The variables of the GUE, and its matrix."""
    above = np.triu_indices(size, 1)
    variables = Components(size, len(above[0]))
    matrix = np.diag(array(variables.real, size))
    matrix[above] = array(variables.complex, -1)
    matrix[above[::-1]] = array(variables.conjugate, -1)
    return variables, matrix


def real(*shape):
    """Independent real variables, and their array."""
    variables = Components(math.prod(shape))
    return variables, array(variables.real, *shape)
