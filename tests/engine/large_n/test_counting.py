"""Powers of N: of each order, of its corrections, and of each diagram."""

import re

import pytest
import sympy
from support.matrix_models import (
    MELONIC,
    QUARTIC,
    VECTOR,
    XBAR,
    H,
    S,
    T,
    X,
    a,
    alpha,
    g,
    i,
    k,
    l,
    mean,
    phi,
    trace,
    wishart,
)
from support.matrix_references import N, P

import feyncalc_nn as fc

HALF = sympy.S.Half


def test_the_quartic_model_has_its_genus_expansion():
    large = fc.large_n(mean(QUARTIC, trace(H, 2), 3), size=N, scaling={g: g / N})
    assert (large.power, large.powers) == (2, (2, 2, 2, 2))
    assert large.leading == (1, -2 * g, 9 * g**2, -54 * g**3)
    assert large.correction(1) == (0, 0, 0, 0)
    assert large.correction(2) == (0, -g, 15 * g**2, -198 * g**3)
    assert large.correction(4) == (0, 0, 0, -45 * g**3)


def test_wishart_moments_tend_to_narayana_polynomials():
    series = mean(-XBAR[i, a] * X[i, a], wishart(4, XBAR))
    large = fc.large_n(series, size="N", scaling={"P": alpha * N})
    assert large.power == 5
    assert sympy.expand(large.leading[0]) == alpha + 6 * alpha**2 + 6 * alpha**3 + alpha**4
    assert sympy.expand(large.correction(2)[0]) == 5 * alpha + 5 * alpha**2
    assert fc.large_n(series, size=N).leading == (P,)
    (only,) = series.terms[0].diagrams
    assert large.family(0) == (only,)


def test_powers_may_be_fractions():
    large = fc.large_n(mean(MELONIC, T[i, k, l] ** 2, 4), size=N, scaling={g: g / N**1.5})
    assert large.powers == (3, 3 - HALF, 3, 3 - HALF, 3)
    assert large.leading == (1, 0, g**2, 0, 4 * g**4)
    assert large.correction(0.5)[:3] == (0, -3 * g, 0)


def test_cactus_diagrams_lead_the_vector_model():
    series = mean(VECTOR, phi[i] ** 2, 3)
    large = fc.large_n(series, size=N, scaling={g: g / N})
    for term in series.terms[1:]:
        family = large.family(term.order)
        total = sum(term.share(diagram).expression for diagram in family)
        assert sympy.Poly(total, N).LC() == large.leading[term.order]
    assert sorted(map(large.power_of, series.terms[2].diagrams)) == [0, 1, 1]
    # Rooted trees with an order among their first branches.
    assert [len(large.family(n)) for n in range(4)] == [1, 1, 2, 4]


def test_the_one_melon_leads_the_tensor_model():
    large = fc.large_n(mean(MELONIC, T[i, k, l] ** 2, 4), size=N, scaling={g: g / N**1.5})
    (melon,) = large.family(2)
    assert (melon.weight, large.family(1)) == (sympy.Rational(1, 12), ())
    # A second melon sits inside the first, or beside it.
    assert len(large.family(4)) == 2


@pytest.mark.parametrize(
    ("weight", "observed", "order"),
    [
        (QUARTIC, trace(H, 2), 4),
        (MELONIC, T[i, k, l] ** 2, 3),
        (-XBAR[i, a] * X[i, a] - g * wishart(2, XBAR), wishart(2, XBAR), 2),
        (-trace(S, 2) - S[i, i] * S[k, k] + g * trace(S, 3) + S[i, i], trace(S, 2), 2),
    ],
)
def test_the_shares_of_the_diagrams_add_up_to_their_term(weight, observed, order):
    term = mean(weight, observed, order).terms[order]
    shares = [term.share(diagram).expression for diagram in term.diagrams]
    assert len(shares) > 2
    assert sympy.cancel(sum(shares) - term.expression) == 0


def test_a_diagram_whose_deltas_cancel_has_the_power_of_its_sum():
    traceless = H[i, k] * H[k, i] - H[i, i] * H[k, k] / N
    squares = H[i, k] * H[k, i] - N * H[i, i] * H[k, k]
    for observed, power in [(traceless, 2), (squares + H[i, i] * H[k, k], 1)]:
        assert fc.large_n(mean(-trace(H, 2) / 2, observed), size=N).power == power
    series = mean(-trace(H, 2) / 2 + g * H[i, k] * H[k, l] * (H[l, i] - H[i, l]), trace(H, 2), 2)
    large = fc.large_n(series, size=N, scaling={g: g / N**2})
    for diagram in series.terms[2].diagrams:
        value = series.terms[2].share(diagram).expression.subs(g, N**-2)
        expected = sympy.degree(sympy.expand(value * N**4), N) - 4 if value else None
        assert large.power_of(diagram) == expected


def test_a_power_that_grows_is_refused_with_its_term():
    with pytest.raises(fc.InputError, match=r"grows with the order.*order 1 goes as -2\*N\*\*3\*g"):
        fc.large_n(mean(QUARTIC, trace(H, 2), 3), size=N)
    with pytest.raises(fc.InputError, match=r"order 2 goes as N\*\*4\*g\*\*2"):
        fc.large_n(mean(MELONIC, T[i, k, l] ** 2, 3), size=N, scaling={g: g / N})


def test_a_power_that_rises_once_is_accepted_where_the_series_shows_it():
    def free_energy(order):
        series = fc.derive(fc.Observable.cumulant(), action=fc.Action(MELONIC), order=order)
        return fc.large_n(series, size=N, scaling={g: g / N**1.5})

    with pytest.raises(fc.InputError, match="derive through order 4"):
        free_energy(3)
    assert free_energy(4).leading == (0, 0, g**2 / 8, 0, g**4 / 4)


def test_the_leading_family_is_drawn(tmp_path):
    large = fc.large_n(mean(VECTOR, phi[i] ** 2, 8), size=N, scaling={g: g / N})
    large.save(tmp_path / "cacti.svg", order=2)
    assert "leading: 2 of 3 diagrams" in (tmp_path / "cacti.svg").read_text()
    with pytest.raises(fc.InputError, match="pass a lower order"):
        large.save(tmp_path / "all.svg")


def test_a_sheet_of_double_lines_gives_the_planar_part_of_each_diagram(tmp_path):
    series = mean(QUARTIC, trace(H, 2), 2)
    large = fc.large_n(series, size=N, scaling={g: g / N})
    large.save(tmp_path / "planar.svg")
    sheet = (tmp_path / "planar.svg").read_text()
    # The 2 and 9 rooted planar maps: a tadpole lies on either side of its line, a sunset on none.
    parts = ["N**2", "-2*N**2*g", "4*N**2*g**2", "4*N**2*g**2", "N**2*g**2"]
    assert sorted(re.findall(r"≃ ([^\s<]+)", sheet)) == sorted(parts)
    assert "planar or not" in sheet
    assert "routes" in large.latex(diagrams=True)
    assert "routes" not in large.latex()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": P}, "size must be one of"),
        ({"size": N, "scaling": {"h": 1}}, "a key of scaling"),
        ({"size": N, "scaling": [g]}, "must be a dict"),
        ({"size": N, "scaling": {g: "g/N"}}, "number or a SymPy expression"),
        ({"size": N, "scaling": {g: 1 / sympy.log(N)}}, "not rational"),
        ({"size": N, "scaling": {g: g / sympy.Symbol("N", positive=True)}}, "both called N"),
    ],
)
def test_bad_scalings_are_refused(options, message):
    with pytest.raises(fc.InputError, match=message):
        fc.large_n(mean(VECTOR, phi[i] ** 2, 3), **options)


def test_a_size_that_is_a_count_cannot_grow():
    (p,) = fc.indices("p", size=3)
    with pytest.raises(fc.InputError, match="make the size a symbol"):
        fc.large_n(mean(-(phi[p] ** 2), phi[p] ** 2), size=N)
