"""The moment hierarchy of polynomial dynamics, as one dense matrix. It uses nothing of the package.

The generator L = f·∇ + ½ B:∇∇ + Σ rate × (shift − 1) acts on polynomials in the fields and g. With
the powers of g cut at an order, finitely many monomials are closed under it. Each method returns
the coefficients of g⁰, g¹, ….
"""

import flint
import numpy as np
import scipy.linalg
import sympy

g = sympy.Symbol("g")


def exact(number):
    number = sympy.Rational(number)
    return flint.fmpq(int(number.p), int(number.q))


class Hierarchy:
    def __init__(self, drift, noise, jumps=(), *, order):
        """``noise`` maps pairs of fields to B, each pair once, and ``jumps`` lists (rate, step)."""
        self.fields, self.order = list(drift), order
        self.ring = flint.fmpq_mpoly_ctx.get(("v", len(drift) + 1))
        self.drift = [self.read(value) for value in drift.values()]
        self.noise = [
            (self.fields.index(a), self.fields.index(b), self.read(value) / (1 + (a == b)))
            for (a, b), value in noise.items()
        ]
        self.jumps = [
            (self.read(rate), [self.read(x + step.get(x, 0)) for x in (*self.fields, g)])
            for rate, step in jumps
        ]

    def read(self, formula):
        terms = sympy.Poly(formula, *self.fields, g).as_dict()
        return self.ring.from_dict({powers: exact(value) for powers, value in terms.items()})

    def cut(self, polynomial):
        return {powers: value for powers, value in polynomial.terms() if powers[-1] <= self.order}

    def generated(self, p):
        total = sum(f * p.derivative(n) for n, f in enumerate(self.drift))
        total += sum(value * p.derivative(a).derivative(b) for a, b, value in self.noise)
        return total + sum(rate * (p.compose(*moved) - p) for rate, moved in self.jumps)

    def closure(self, polynomial):
        """The monomials that the polynomial leads to, the powers of g first, and L on them."""
        constants = [(0,) * len(self.fields) + (n,) for n in range(self.order + 1)]
        images, waiting = {}, [*self.cut(polynomial), *reversed(constants)]
        while waiting:
            if (powers := waiting.pop()) not in images:
                images[powers] = self.cut(self.generated(self.ring.from_dict({powers: 1})))
                waiting += images[powers]
        rows = [[image.get(powers, 0) for image in images.values()] for powers in images]
        vector = [[self.cut(polynomial).get(powers, 0)] for powers in images]
        return list(images), flint.fmpq_mat(rows), flint.fmpq_mat(vector)

    def mean(self, polynomial):
        """P = L u + ⟨P⟩, and L u has no stationary mean."""
        _, matrix, vector = self.closure(polynomial)
        for n in range(self.order + 1):
            matrix[n, n] = 1
        return matrix.solve(vector).entries()[: self.order + 1]

    def in_g(self, values):
        return sum(value * self.ring.gens()[-1] ** n for n, value in enumerate(values))

    def evolved(self, formula, *, s=None, t=None):
        """⟨P(x(t))⟩ as a polynomial in x(0): at a time in floats, or its Laplace transform."""
        monomials, matrix, vector = self.closure(self.read(formula))
        if t is None:
            for n in range(len(monomials)):
                matrix[n, n] -= exact(s)
            values = matrix.solve(-vector).entries()
        else:
            matrix, vector = (np.array(m.tolist(), dtype=float) for m in (matrix, vector))
            values = map(exact, (scipy.linalg.expm(t * matrix) @ vector)[:, 0])
        return self.ring.from_dict(dict(zip(monomials, values, strict=True)))

    def moment(self, formula):
        return listed(self.mean(self.read(formula)))

    def correlation(self, x, y, **when):
        deviation = self.read(y) - self.in_g(self.mean(self.read(y)))
        return listed(self.mean(self.evolved(x, **when) * deviation))

    def response(self, x, y, **when):
        return listed(self.mean(self.evolved(x, **when).derivative(self.fields.index(y))))

    def transient(self, formula, start, **when):
        point = [self.read(sympy.sympify(start.get(x, 0))) for x in self.fields]
        return listed(self.mean(self.evolved(formula, **when).compose(*point, self.read(g))))


def listed(values):
    return [sympy.Rational(int(value.p), int(value.q)) for value in values]
