"""From the mean and the covariance of the prediction at each site to the observables."""

from dataclasses import dataclass

import numpy as np

from feyncalc_nn._arrays import Floats
from feyncalc_nn.regression.cavity.ladder import Cavity, Encounters, per_site
from feyncalc_nn.regression.cavity.mistakes import misclassified, outvoted


@dataclass(frozen=True)
class Predictions:
    """Gaussians over training sets, one for each kind of test point of a class.

    Attributes:
        weights: The chance of each kind.
        targets, mean: (kinds, outputs).
        covariance: (kinds, outputs, outputs), or its trace as (kinds, 1, 1); times ``unit``².
    """

    weights: Floats
    targets: Floats
    mean: Floats
    covariance: Floats
    unit: float

    @property
    def centre(self) -> Floats:
        """The mean of each output."""
        return self.weights @ self.mean

    def scatter_about(self, point: Floats) -> float:
        """The mean squared distance of the prediction: the variance, or the loss."""
        spread = np.einsum("kii->k", self.covariance) / self.unit / self.unit
        return float(self.weights @ (((self.mean - point) ** 2).sum(axis=1) + spread))

    def error(self, class_targets: Floats, test: int) -> float:
        """The share of the predictions that name another class than ``test``."""
        if self.mean.shape[1] > 1:
            wrong = outvoted(self.mean * self.unit, self.covariance, test)
        else:
            spread = np.sqrt(self.covariance[:, 0, 0]) / self.unit
            wrong = misclassified(self.mean[:, 0], spread, class_targets[:, 0], test)
        return min(float(self.weights @ wrong), 1.0)


def of_class(cavity: Cavity, encounters: Encounters, c: int) -> Encounters:
    """Those that can happen to a point of the class ``c``."""
    sites = cavity.classes[c]
    chosen = (sites.start <= encounters.site) & (encounters.site < sites.stop)
    chosen &= encounters.weight > 0
    return Encounters(**{name: column[chosen] for name, column in vars(encounters).items()})


def predictions(cavity: Cavity, variances: Floats, label_noise: float, c: int) -> Predictions:
    """At the test points of one class. Copies in training pull f towards their mean label."""
    met = of_class(cavity, cavity.tested, c)
    targets, width = cavity.targets[met.site], variances.shape[1]
    mean = met.kept[:, None] * cavity.mean[met.site] + met.learnt[:, None] * targets
    noise = label_noise * (met.learnt * cavity.unit) ** 2 / np.maximum(met.copies, 1)
    covariance = met.kept[:, None, None] ** 2 * variances[met.site]
    covariance += noise[:, None, None] * targets.shape[1] / width * np.eye(width)
    return Predictions(met.weight, targets, mean, covariance, cavity.unit)


def posterior_variance(cavity: Cavity, c: int) -> float:
    """Over the test points of one class, without the ridge."""
    met = of_class(cavity, cavity.tested, c)
    return float(met.weight @ (met.kept * cavity.posterior[met.site]))


def training_loss(cavity: Cavity, variances: Floats, label_noise: float) -> float:
    """⟨k²(e² + V + σ²/n) + σ²(1 − 1/n)⟩ over the whole training set, with its noisy labels."""
    met, counts = cavity.trained, np.array(cavity.counts, dtype=float)
    unseen = ((cavity.targets - cavity.mean) ** 2).sum(axis=1)
    unseen += np.einsum("sii->s", variances) / cavity.unit / cavity.unit
    noise = label_noise * cavity.mean.shape[1]
    losses = met.kept**2 * (unseen[met.site] + noise / met.copies) + noise * (1 - 1 / met.copies)
    shares = per_site(counts / counts.sum(), cavity.classes)
    return float((shares[met.site] * met.weight) @ losses)
