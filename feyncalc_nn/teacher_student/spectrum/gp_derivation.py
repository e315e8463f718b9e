"""Equations (9) and (10) of Winther (2000), derived from his (6) and (7).

The reweighted prior factorises over the kernel's modes, so every average is a sum over modes and
the algebra is done on one summand.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import sympy

from feyncalc_nn.errors import InputError
from feyncalc_nn.teacher_student.equations import Equations, Stage

N, v, kappa, epsilon = sympy.symbols("N v kappa epsilon", positive=True)
value, amplitude = sympy.symbols("lambda_p a_p", positive=True)
noise, teacher_noise = sympy.symbols("sigma^2 sigma_*^2", positive=True)


@dataclass(frozen=True)
class Summands:
    """What one mode adds to each sum, as a function of v, λ_p and a_p."""

    weight_variance: sympy.Expr
    student_norm: sympy.Expr
    squared_overlap: sympy.Expr
    numerator: sympy.Expr
    denominator: sympy.Expr


@cache
def summands() -> Summands:
    """Carry out the averages and derivatives of (6) for f = Σ w_p √λ_p φ_p."""
    weight = sympy.Symbol("w", real=True)
    student, teacher = weight * sympy.sqrt(value), amplitude * sympy.sqrt(value)
    log_measure = -(weight**2) / 2 - v * student**2 / 2
    variance = sympy.factor(-1 / log_measure.diff(weight, 2))

    # Different modes are independent with mean 0, so ⟪f f*⟫² keeps its diagonal terms only.
    norm = (student**2).subs(weight**2, variance)
    overlap = ((student * teacher) ** 2).subs(weight**2, variance)
    return Summands(
        weight_variance=variance,
        student_norm=norm,
        squared_overlap=overlap,
        numerator=sympy.factor(teacher**2 - (v**2 * overlap).diff(v)),
        # By (7) the 1 in the denominator of (6) is (v/N)(σ² + Σ norm); v/N is then taken out.
        denominator=sympy.factor(norm + v * norm.diff(v)),
    )


@cache
def mode_terms() -> Callable[..., tuple]:
    """``(λ, κ, N)`` → a mode's share of the two sums of (9), with v = N/κ.

    The first is per unit of the teacher's power λa². The second is divided by κ, which keeps it
    finite as κ → 0.
    """
    terms = summands()
    shares = (terms.numerator / (value * amplitude**2), terms.denominator / kappa)
    return sympy.lambdify(
        (value, kappa, N), tuple(sympy.factor(share.subs(v, N / kappa)) for share in shares)
    )


def plateau(kernel: sympy.Expr, z: sympy.Symbol, degree: int) -> sympy.Expr:
    """c(1) less the Taylor coefficients of c(z) through ``degree``."""
    unlearnt, derivative = kernel.subs(z, 1), kernel
    for order in range(degree + 1):
        unlearnt -= derivative.subs(z, 0) / sympy.factorial(order)
        derivative = derivative.diff(z) if order < degree else derivative
    if unlearnt.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.DiracDelta):
        raise InputError(f"kernel must be finite at z = 1 and have {degree} derivatives at z = 0")
    return unlearnt


def _large_dim_steps() -> tuple[Stage, ...]:
    """Why degree s needs of the order of d^s examples."""
    d, s, t, r = sympy.symbols("d s t r", positive=True)
    taylor, count = sympy.Symbol("c_s", positive=True), d**s / sympy.factorial(s)
    left_over = (count * summands().student_norm).subs({value: taylor / count, v: r * d**t / kappa})
    above, below = sympy.fraction(sympy.together(left_over))
    return (
        Stage(
            "large-d",
            r"For $C = \sum_s c_s (x \cdot x' / d)^s$ and large $d$, the trace $c_s$ of degree $s$ "
            r"is shared by $d^s / s!$ modes:",
            sympy.Symbol("lambda_s"),
            taylor / count,
        ),
        Stage(
            "unlearnt",
            r"With $N = r d^t$ and $\kappa = N / v$, degree $s$ adds to the Bayes-optimal error",
            sympy.Symbol("G_s"),
            sympy.powsimp(above / d**s) / sympy.powsimp(sympy.expand(below / d**s)),
        ),
        Stage(
            "plateau",
            r"As $d \to \infty$ this vanishes for $s < t$ and is $c_s$ for $s > t$. So degree $s$ "
            r"is learnt at $N \sim d^s$, and between two such sizes the error rests at",
            epsilon,
            noise + sympy.Function("c")(1) - sympy.Symbol(r"\sum_{s < t} c_s"),
        ),
    )


def _over_modes(summand: sympy.Expr) -> sympy.Expr:
    mode = sympy.Symbol("p", integer=True)
    indexed = {value: sympy.IndexedBase("lambda")[mode], amplitude: sympy.IndexedBase("a")[mode]}
    constant, rest = summand.as_independent(value, amplitude, as_Add=False)
    return constant * sympy.Sum(rest.subs(indexed), (mode, 1, sympy.Symbol("M", integer=True)))


@cache
def equations() -> Equations:
    """Every step from (6) and (7) to (9), (10) and the Bayes-optimal error."""
    terms = summands()
    norm, overlap = sympy.Function("G")(v), sympy.Function("H")(v)
    teacher_power = _over_modes(value * amplitude**2)
    start = (teacher_noise + teacher_power - sympy.Derivative(v**2 * overlap, v)) / (
        1 + v**2 * sympy.Derivative(norm, v) / N
    )
    above = teacher_noise + _over_modes(terms.numerator)
    below = noise + _over_modes(terms.denominator)
    error = N / v * above / below
    matched = (teacher_noise + _over_modes(terms.numerator.subs(amplitude, 1))).subs(
        teacher_noise, noise
    )
    return Equations(
        "The learning curve of a Gaussian process",
        Stage(
            "(6)",
            r"The kernel has eigenvalues $\lambda_p$ and eigenfunctions $\phi_p$. The student is "
            r"$f = \sum_p w_p \sqrt{\lambda_p} \phi_p$, and the teacher $f_*$ has $a_p$ for $w_p$. "
            r"Reweight the prior by $\exp(-v \langle f^2 \rangle / 2)$, and let $G$ and $H$ be the "
            r"means of $\langle f^2 \rangle$ and $\langle f f_* \rangle^2$ under it. "
            r"Equation (6) of Winther (2000) gives the error after $N$ examples,",
            epsilon,
            start,
        ),
        Stage("(7)", "and his (7) fixes the order parameter:", v, N / (noise + norm)),
        Stage(
            "weights",
            "The reweighted prior leaves the weights independent and Gaussian, with mean 0 and",
            sympy.Symbol(r"\operatorname{Var} w_p"),
            terms.weight_variance,
        ),
        Stage("G", "The eigenfunctions are orthonormal, so", norm, _over_modes(terms.student_norm)),
        Stage("H", "and", overlap, _over_modes(terms.squared_overlap)),
        Stage("numerator", "Mode by mode, the numerator of (6) becomes", sympy.numer(start), above),
        Stage(
            "denominator",
            "Writing 1 as $v (\\sigma^2 + G) / N$, by (7), turns its denominator into",
            sympy.denom(start),
            v / N * below,
        ),
        Stage("(9)", "Their ratio is equation (9),", epsilon, error),
        Stage("(10)", "and (7) is (10):", v, N / (noise + _over_modes(terms.student_norm))),
        Stage(
            "bayes-optimal",
            r"For a teacher from the prior, $a_p^2$ averages to 1. If also $\sigma_* = \sigma$,",
            epsilon,
            error.subs(above, matched),
        ),
        *_large_dim_steps(),
    )
