"""The replica-symmetric free energy of the Bayes-optimal committee machine, and its saddle points.

Winther (2000) states the result without a derivation. Here d → ∞ at fixed α = N/(dK), and the
overlap of student unit k with teacher unit l is Q_kl = q δ_kl + b. The eigenvalues of Q are q,
K − 1 times, and u = q + Kb. Only the free energy at finite K is written down: the limit K → ∞ and
all saddle-point equations follow from it.
"""

from dataclasses import dataclass
from functools import cache

import sympy

from feyncalc_nn.teacher_student.equations import Equations, Stage

alpha, K, T, epsilon, q, u = sympy.symbols("alpha K T epsilon q u", positive=True)
noise = sympy.Symbol("sigma^2", positive=True)
z = sympy.Symbol("z", real=True)

ARCSINE = 2 / sympy.pi * sympy.asin(T * z / (1 + T))
"""The covariance of two units whose weights have overlap z: Eq. (12) of Winther (2000)."""

slope = sympy.Function("c'")


class c(sympy.Function):
    """Any odd kernel. Keeping it abstract keeps the equations short."""

    @classmethod
    def eval(cls, overlap: sympy.Expr) -> sympy.Expr | None:
        return sympy.S.Zero if overlap.is_zero else None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return slope(self.args[0])


def with_arcsine(expression: sympy.Expr) -> sympy.Expr:
    """Put in the kernel of the erf unit."""
    return expression.replace(slope, sympy.Lambda(z, ARCSINE.diff(z))).replace(
        c, sympy.Lambda(z, ARCSINE)
    )


@dataclass(frozen=True)
class FreeEnergy:
    """F = (α/2) ln ε − S, with the error ε and the entropy S functions of the overlaps."""

    error: sympy.Expr
    entropy: sympy.Expr

    @property
    def expression(self) -> sympy.Expr:
        return alpha / 2 * sympy.log(self.error) - self.entropy

    def force(self, overlap: sympy.Symbol) -> sympy.Expr:
        """The right side of ∂F/∂x = 0 in the form x/(1 − x) = α · force/ε."""
        weight = sympy.factor(-2 * self.entropy.diff(overlap) * (1 - overlap) / overlap)
        force = sympy.expand(-self.error.diff(overlap) / weight, deep=True, multinomial=False)
        return sympy.collect(force, force.atoms(slope), sympy.factor).replace(
            slope, lambda overlap: slope(_tidy(overlap))
        )

    def load(self, overlap: sympy.Symbol) -> sympy.Expr:
        """The α at which F is stationary in ``overlap``."""
        return overlap / (1 - overlap) * self.error / self.force(overlap)


def _tidy(overlap: sympy.Expr) -> sympy.Expr:
    """Undo the expansion of q + (u − q)/K."""
    return sympy.collect(overlap, 1 / K)


@cache
def free_energy(finite: bool) -> FreeEnergy:
    """The residual variance of a label costs (N/2) ln ε; the prior −(d/2)[tr Q + ln det(1 − Q)]."""
    b = (u - q) / K
    error = noise + c(1) - c(q + b) - (K - 1) * c(b)
    entropy = ((K - 1) * (q + sympy.log(1 - q)) + u + sympy.log(1 - u)) / (2 * K)
    if finite:
        return FreeEnergy(error, entropy)
    # K → ∞. The entropy of u is O(1/K), so nothing keeps u from its upper bound 1.
    h = sympy.Symbol("h", positive=True)

    def limit(expression: sympy.Expr) -> sympy.Expr:
        # With h = 1/K there is at most a simple pole, so the limit is ∂(h · expression) at 0.
        regular = sympy.expand_mul(h * expression.subs(K, 1 / h))
        return sympy.collect(regular.diff(h).subs(h, 0).subs(u, 1), slope(0))

    return FreeEnergy(limit(error), sympy.together(limit(entropy)))


@cache
def equations(finite: bool) -> Equations:
    """The free energy and its saddle-point equations, for any K or for K → ∞."""
    model = free_energy(finite)
    overlaps = (
        r"The overlap of student unit $k$ with teacher unit $l$ is $q \delta_{kl} + (u - q)/K$. "
        if finite
        else r"As $K \to \infty$ the linear part is learnt at once ($u = 1$), and only the overlap "
        r"$q$ of a student unit with its own teacher unit remains. "
    )
    saddles = [
        Stage(
            f"saddle-{overlap}",
            rf"Setting $\partial F / \partial {overlap} = 0$ gives",
            overlap / (1 - overlap),
            alpha * model.force(overlap) / epsilon,
        )
        for overlap in ((q, u) if finite else (q,))
    ]
    return Equations(
        "Replica theory of the committee machine" + ("" if finite else " with many units"),
        Stage(
            "kernel", "Two units of gain $T$ with overlap $z$ have the covariance", c(z), ARCSINE
        ),
        Stage(
            "error",
            overlaps + "The error is the variance of a label that the posterior mean leaves over:",
            epsilon,
            model.error,
        ),
        Stage(
            "free-energy",
            r"With $\alpha = N/(dK)$, Gaussian residuals and the Gaussian prior, the free energy "
            "per weight is",
            sympy.Symbol("F"),
            alpha / 2 * sympy.log(epsilon) - model.entropy,
        ),
        *saddles,
        Stage(
            "branch",
            r"The symmetric solution $q = 0$ always exists. On the specialised branch, $q > 0$ and",
            alpha,
            q / (1 - q) * epsilon / model.force(q),
        ),
    )
