"""The TAP mean-field equations of a Bayesian committee machine, and their iteration.

The posterior of the K fields h = Wx of an input is taken as Gaussian, with mean m and a covariance
V that is the same for all inputs. Equation numbers are those of Winther (2000).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import owens_t

from feyncalc_nn.teacher_student.simulation.teacher import transfer

# The paper's V = T − WWᵀ need not be positive; its eigenvalues are kept above this share of T.
_VARIANCE_FLOOR = 1e-3


@dataclass(frozen=True)
class TapOptions:
    """The prior, the noise and how to iterate; ``TapRegressor`` describes each."""

    units: int
    gain: float
    noise: float
    cavity: bool
    covariance: str
    damping: float
    tolerance: float
    max_sweeps: int


@dataclass(frozen=True)
class LabelLaw:
    """The Gaussian law of each label: its mean μ, its variance S, and the gradient J = ∂μ/∂m."""

    mean: np.ndarray
    variance: np.ndarray
    gradient: np.ndarray

    def score(self, labels: np.ndarray) -> np.ndarray:
        """α = J (y − μ)/S of (14). The term in ∂S/∂m is of higher order in 1/K and is left out."""
        return self.gradient * ((labels - self.mean) / self.variance)[:, None]


@dataclass(frozen=True)
class Posterior:
    """The last iterate: mean weights (K, d) and the covariance of the fields (K, K)."""

    weights: np.ndarray
    covariance: np.ndarray
    sweeps: int
    residual: float


def label_law(fields: np.ndarray, covariance: np.ndarray, noise: float) -> LabelLaw:
    """Equation (13) and its variance, for field means of shape (N, K).

    Each unit's own variance is exact, through Owen's T; covariances between units are taken to
    first order in V_kl.
    """
    units, own = len(covariance), np.diag(covariance)
    scaled = fields / np.sqrt(1 + own)
    means = transfer(scaled)
    gradient = np.exp(-(scaled**2) / 2) * np.sqrt(2 / (math.pi * units * (1 + own)))
    variances = 1 - 8 * owens_t(scaled, 1 / np.sqrt(1 + 2 * own)) - means**2
    between = np.einsum("ik,ik->i", gradient @ (covariance - np.diag(own)), gradient)
    spread = np.maximum(variances.sum(axis=1) / units + between, 0)
    return LabelLaw(means.sum(axis=1) / math.sqrt(units), noise + spread, gradient)


def iterate(
    inputs: np.ndarray, labels: np.ndarray, start: np.ndarray, options: TapOptions
) -> Posterior:
    """Damped Newton-like sweeps of (14), each costing O(NKd + NK² + dK² + K³)."""
    dim, gain, identity = inputs.shape[1], options.gain, np.eye(options.units)
    weights, covariance = start, gain * identity
    scores = np.zeros((len(inputs), options.units))
    sweeps, residual = 0, math.inf
    while sweeps < options.max_sweeps and residual >= options.tolerance:
        fields = inputs @ weights.T
        label = label_law(
            fields - scores @ covariance if options.cavity else fields, covariance, options.noise
        )
        curvature = label.gradient.T @ (label.gradient / label.variance[:, None]) / dim
        response = np.linalg.inv(identity / gain + curvature)

        score_step = label.score(labels) - scores
        scores = scores + (options.damping if options.cavity else 1) * score_step
        weight_step = response @ (scores.T @ inputs / dim - weights / gain)
        weights = weights + options.damping * weight_step
        target = response if options.covariance == "linear-response" else _paper_v(weights, gain)
        covariance_step = target - covariance
        covariance = covariance + options.damping * covariance_step

        sweeps += 1
        residual = max(
            np.abs(weight_step).max() * math.sqrt(dim / gain),
            np.abs(covariance_step).max() / gain,
            np.abs(score_step @ covariance).max() / math.sqrt(gain) if options.cavity else 0,
        )
    return Posterior(weights, covariance, sweeps, float(residual))


def _paper_v(weights: np.ndarray, gain: float) -> np.ndarray:
    """The paper's V = T − WWᵀ: the prior covariance less that of the posterior mean."""
    values, vectors = np.linalg.eigh(gain * np.eye(len(weights)) - weights @ weights.T)
    return (vectors * np.maximum(values, _VARIANCE_FLOOR * gain)) @ vectors.T
