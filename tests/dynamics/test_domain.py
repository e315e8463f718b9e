"""Where a symbolic result holds: from t = 0 on, for stable values, and for moments that exist."""

import mpmath
import numpy as np
import pytest
import scipy.linalg
import sympy

import feyncalc_nn as fc

pytestmark = pytest.mark.filterwarnings("ignore:The (terms grow|Padé form)")

FILTERED = fc.Langevin({"x": "y - a*x - g*x**3", "y": "-y/tau"}, {"y": 2}, expand="g")


@pytest.mark.parametrize(
    ("drift", "values"),
    [
        ({"x": "y - a*x", "y": "-b*y"}, {"a": 1.5, "b": 1.5}),
        ({"x": "y", "y": "-a*x - b*y"}, {"a": 1, "b": 2}),
        ({"x": "a*z - x", "y": "x - y", "z": "y - z"}, {"a": 0}),
        ({"x": "a*z - x", "y": "x - y", "z": "y - z"}, {"a": 1e-40}),
        ({"x": "y - x", "y": "a*x - y"}, {"a": 0}),
    ],
    ids=["cascade", "critical damping", "triple root", "beside a triple root", "no feedback"],
)
def test_a_symbolic_correlation_where_its_rates_meet(drift, values):
    A = -np.array(sympy.Matrix([*drift.values()]).subs(values).jacobian([*drift]), dtype=float)
    t, covariance = np.array([0, 0.7, 30]), scipy.linalg.solve_lyapunov(A, np.eye(len(A)))
    exact = (scipy.linalg.expm(-t[:, None, None] * A) @ covariance)[:, 0, 1]
    form = fc.Langevin(drift, dict.fromkeys(drift, 1)).correlation("x,y", 0).total()
    assert form(t=t, **values) == pytest.approx(exact, rel=1e-10, abs=0)


@pytest.mark.parametrize("a", [1, 3])
def test_a_loop_at_a_resonance_is_that_of_the_model_with_these_values(a):
    symbolic, direct = (
        model.cumulant("x,x", start={"x": 1}).total().lambdify("mpmath")
        for model in (FILTERED, FILTERED.subs({"a": a, "tau": 1}))
    )
    with mpmath.workdps(40):
        assert symbolic(a=a, tau=1, g=1, t=0) == 0
        assert mpmath.almosteq(symbolic(a=a, tau=1, g=1, t=2), direct(g=1, t=2), 1e-38)


@pytest.mark.parametrize("a", [0, 1])
def test_a_true_pole_is_still_refused(a):
    with pytest.raises(fc.InputError, match="singular"):
        fc.Langevin({"x": "-x"}, {"x": "a/b"}).correlation("x", 0).total()(a=a, b=0, t=1)


@pytest.mark.parametrize(
    ("bad", "cause"), [({"t": -1}, "t must be at least 0"), ({"a": -3}, "only where a > 0")]
)
def test_values_outside_the_domain_are_refused(bad, cause):
    form, values = FILTERED.correlation("x", 0).total(), {"a": 2, "tau": 1, "t": 1} | bad
    for use in (form, form.simplified(), form.lambdify("mpmath"), lambda **x: form.subs(x)):
        with pytest.raises(fc.InputError, match=cause):
            use(**values)


def test_the_domain_follows_a_change_of_symbols():
    form = fc.Langevin({"x": "1 - m*x"}).moment("x", 0).total().subs({"m": 1 - sympy.Symbol("w")})
    assert form(w=-1) == 0.5
    with pytest.raises(fc.InputError, match="only where 1 - w > 0"):
        form(w=[0, 2])


def student(g):
    """The density falls as |x|^(−2 − 2/g), so the n-th moment exists for g < 2/(n − 1)."""
    drift, noise = {"x": "10 - x", "y": "-y"}, {"x": "1 + g*(x - 10)**2", "y": 1}
    return fc.Langevin(drift, noise, expand="g", values={"g": g})


@pytest.mark.parametrize(
    ("asked", "edge"), [({"moment": "x**4"}, "2/3"), ({"spectrum": "x"}, "2")], ids=["x4", "S"]
)
def test_a_moment_that_does_not_exist_is_named(asked, edge):
    assert not any("exist" in x for x in student(f"{edge} - 1e-6").evaluate(**asked).notes)
    with pytest.warns(fc.ReliabilityWarning, match="does not exist"):
        student(edge).evaluate(**asked)
    refused = pytest.raises(fc.InputError, match="moments run away, so a simulation gives no")
    with pytest.warns(fc.ReliabilityWarning, match="does not exist"), refused:
        student(3).evaluate(**asked, simulate=True)


@pytest.mark.parametrize(
    "asked", [{"moment": "y**4"}, {"response": "x"}, {"moment": "x**4", "start": {"x": 1}}]
)
def test_what_heavy_tails_leave_finite_is_not_flagged(asked):
    assert not any("exist" in note for note in student(3).evaluate(**asked).notes)


def test_a_supercritical_hawkes_process_has_no_mean():
    spikes = {"rate": "1 + g*v", "step": {"v": 0.5}}
    with pytest.warns(fc.ReliabilityWarning, match="does not exist"):
        fc.Langevin({"v": "-v"}, jumps=[spikes], expand="g", values={"g": 2}).evaluate(moment="v")


@pytest.mark.filterwarnings("ignore:A few paths")
def test_a_simulation_without_a_variance_is_named():
    with pytest.warns(fc.ReliabilityWarning, match="quantity has no finite variance"):
        student(0.7).evaluate(moment="x**2", simulate=True, trials=2)
