"""The MSRDJ action of kernel regression, and its observables (Lindner et al. 2023, Sec. III A).

The process ∂_t Q = −K Q + y has the fixed point K⁻¹y, so the prediction at a test point is
y* = K_*α Q_α. Its generating function is normalised for every K, so it can be averaged directly.
"""

import sympy

from feyncalc_nn import _checks
from feyncalc_nn.engine.fields.action import Action, terms_of
from feyncalc_nn.engine.fields.observable import Observable, source_powers
from feyncalc_nn.engine.fields.tensors import Field, Index, Tensor, indices, omega
from feyncalc_nn.errors import InputError

KERNEL = Tensor("K", 2, symmetric=True, random=True, moment_names=("m", "C"))
TARGETS = Tensor("y", 1)

_Q = Field("Q")
_RESPONSE = Field("Qt", response_to=_Q, latex=r"\tilde{Q}")
_TEST, _OTHER_TEST = Index("*", "outside"), Index("*'", "outside")
_L, _OTHER_L, _J = sympy.symbols("l l2 j")

_VARIANCE = Observable.cumulant(_L, _L)
# Two test points share only the training set, so their covariance is the training set's part.
_COVARIANCE = Observable.cumulant(_L, _OTHER_L)

OBSERVABLES = {
    name: observable.named(name, latex)
    for name, latex, observable in [
        ("mean", r"\langle y_* \rangle", Observable.cumulant(_L)),
        ("variance", r"\mathrm{Var}(y_*)", _VARIANCE),
        ("training-variance", r"\mathrm{Var}_{\mathrm{train}}(y_*)", _COVARIANCE),
        ("test-variance", r"\mathrm{Var}_{\mathrm{test}}(y_*)", _VARIANCE - _COVARIANCE),
        (
            "posterior-variance",
            r"\langle \sigma_*^2 \rangle",
            Observable.moment(_J) - Observable.moment(_J, _L),
        ),
        ("loss", r"\langle \mathcal{L} \rangle", Observable.moment(_L, _L)),
    ]
}


def holds_kernel(action: Action) -> bool:
    """Whether it is built from `msrdj_action`. A user's K compares equal, but not its moments."""
    tensors = (factor.tensor for term in terms_of(action) for factor in term.factors)
    return any(t == KERNEL and t.moment_names == KERNEL.moment_names for t in tensors)


def refuse_other_sources(action: Action, observable: str) -> None:
    """A name stands for derivatives by l and j. They mean another thing if those couple otherwise.

    A coupling that the user has changed matches none of ours, and is taken as meant.
    """

    def couples_as(source: sympy.Symbol, name: str) -> bool:
        difference = (action.expression - msrdj_action(name).expression).diff(source)
        return bool(sympy.expand(difference) == 0)

    untrained = not any(f.tensor == TARGETS for term in terms_of(action) for f in term.factors)
    # Shifting y* by its target changes no variance.
    other = {"mean": "loss", "loss": "mean"}.get(observable)
    if untrained and observable != "posterior-variance" and couples_as(_J, "posterior-variance"):
        cause = "has no targets, as it is that of the posterior variance"
    elif other is not None and couples_as(_L, other):
        cause = f"couples l as the {other} needs it"
    else:
        return
    raise InputError(
        f"this action {cause}, so it does not give the {observable}; start from "
        f"msrdj_action({observable!r})"
    )


def msrdj_action(observable: str = "mean") -> Action:
    """The MSRDJ action of kernel regression, Eq. (30) of Lindner et al. (2023).

    S = Q̃(−iω + K)Q − Q̃·y + l K_*α Q_α. For the loss, l couples to y* less its target. A second
    test point has the source l2. The posterior variance K_** − K_*α (K⁻¹)_αβ K_β* puts y = 0 and
    adds j (K_** − Q̃_α K_α*), so that it is ∂_j Z − ∂_j ∂_l Z.

    Args:
        observable: The observable whose sources the action is to hold, named as for `derive`.

    Returns:
        The action. With terms added or subtracted, `derive` still gives it the kernel's blocks.

    >>> fc.msrdj_action("training-variance").sources
    (l, l2)
    """
    _checks.choice("observable", observable, OBSERVABLES)
    alpha, beta = indices("alpha beta")
    K, y, Q, Qt = KERNEL, TARGETS, _Q, _RESPONSE

    action = -sympy.I * omega * Qt[alpha] * Q[alpha] + Qt[alpha] * K[alpha, beta] * Q[beta]
    action += _L * K[_TEST, alpha] * Q[alpha]
    if observable == "posterior-variance":
        action += _J * (K[_TEST, _TEST] - Qt[alpha] * K[alpha, _TEST])
    else:
        action -= Qt[alpha] * y[alpha]
    if observable == "loss":
        action -= _L * y[_TEST]
    if _OTHER_L in source_powers(OBSERVABLES[observable]):
        action += _OTHER_L * K[_OTHER_TEST, alpha] * Q[alpha]
    return Action(action, sources=[s for s in (_L, _OTHER_L, _J) if action.has(s)])
