"""Actions with no symmetry to speak of, against Wick sums over their components."""

import random
from fractions import Fraction

import pytest
import sympy
from support.components import COLUMNS, ROWS, factors, mean_series
from support.matrix_models import coefficients, g, mean
from support.matrix_references import N, P

import feyncalc_nn as fc

X = fc.Field("X", 2)
FIELDS = {
    "X": X,
    "Xb": fc.Field("Xb", 2, conjugate_to=X),
    "H": fc.Field("H", 2, hermitian=True),
    "S": fc.Field("S", 2, symmetric=True),
    "R": fc.Field("R", 2),
    "T": fc.Field("T", 3),
    "U": fc.Field("U", 3, symmetric=True),
    "v": fc.Field("v"),
}
SLOTS = {"X": "NP", "Xb": "NP", "T": "NPN", "U": "NNN", "v": "P"}
INDICES = {
    letter: fc.indices(letter, size=size)[0]
    for letters, size in ((ROWS, N), (COLUMNS, P))
    for letter in letters
}
FREE = {
    "X": [(-2, "Xb_ia X_ia")],
    "H": [(-1, "H_ik H_ki"), (Fraction(-1, 3), "H_ii H_kk")],
    "S": [(Fraction(-1, 4), "S_ik S_ik"), (-1, "S_ii S_kk")],
    "R": [(-2, "R_ik R_ik"), (1, "R_ik R_ki"), (-1, "R_ii R_kk")],
    "T": [(-3, "T_iak T_iak"), (1, "T_iak T_kai"), (-1, "T_iai T_kak")],
    "U": [(-1, "U_ikl U_ikl"), (-1, "U_iik U_llk")],
    "v": [(-1, "v_a v_a")],
}


def written(terms):
    def component(name, own):
        return FIELDS[name][tuple(INDICES[letter] for letter in own)]

    products = (sympy.Mul(*(component(*f) for f in factors(product))) for _, product in terms)
    return sum(sympy.Rational(term[0]) * x for term, x in zip(terms, products, strict=True))


def product_of(names, rng):
    """Indices are drawn freely, so one may sit on a single slot or on many."""
    letters = {"N": ROWS[:3], "P": COLUMNS[:2]}
    drawn = ("".join(rng.choice(letters[x]) for x in SLOTS.get(name, "NN")) for name in names)
    return " ".join(f"{name}_{own}" for name, own in zip(names, drawn, strict=True))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "vertex", ["H H H", "S S v v", "R R R", "X Xb H", "X Xb X Xb", "T T S", "U U R", "T v R"]
)
def test_a_random_vertex(vertex, seed):
    rng, names = random.Random(f"{vertex} {seed}"), vertex.split()
    free = [term for name in dict.fromkeys(names) for term in FREE.get(name, [])]
    interaction = [(1, product_of(names, rng))]
    observed = [(1, product_of([names[0], "Xb" if names[0] == "X" else names[0]], rng))]
    found = coefficients(mean(written(free) + g * written(interaction), written(observed), 2))
    rows, columns = (3, 2) if seed % 2 else (2, 3)
    expected = mean_series(free, interaction, observed, 2, (rows, columns), symmetric="SU")
    assert expected[2] != 0
    assert [str(term.subs({N: rows, P: columns})) for term in found] == list(map(str, expected))
