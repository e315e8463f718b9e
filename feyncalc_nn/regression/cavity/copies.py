"""Repeated rows of a pool, merged into sites whose occupation is averaged exactly.

The cavity theory takes its sites to be weakly coupled, which copies of one row are not. The m
copies are therefore one site. A training set holds a hypergeometric number n of them, and the site
then acts with the weight t = n/(s + n h). An ordinary point is the case m = 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from feyncalc_nn._arrays import Floats, Indices
from feyncalc_nn.data.pool import Pool

_LEAST_UNLEARNT = 1e-6
"""A floor on E[s/(s + n h)]. Leaving out a site that is fitted more closely loses every digit."""


def log_choose(n: Floats | int, k: Floats) -> Floats:
    """log C(n, k), which is −∞ outside 0 ≤ k ≤ n."""
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def merge(pool: Pool, rows: Indices) -> tuple[Indices, Indices]:
    """The first of each set of equal points among ``rows``, and how many it stands for.

    Points are equal if their inputs and their continuous targets are.
    """
    # Adding 0 makes −0 equal to 0.
    data = (pool.overlaps(rows, rows) if pool.inputs is None else pool.inputs[rows]) + 0.0
    targets = np.zeros(len(rows)) if pool.values is None else pool.values[rows]
    first: dict[tuple[bytes, float], int] = {}
    sites = [
        first.setdefault((x.tobytes(), y), row)
        for x, y, row in zip(data, targets, rows, strict=True)
    ]
    return np.unique(sites, return_counts=True)


@dataclass(frozen=True)
class Scattering:
    """The moments of t at each site, for given s and h.

    Attributes:
        response: u = E[t]/E[n], which is 1/κ for an ordinary point.
        unlearnt: E[s/(s + n h)] = 1 − h E[t].
        scatter: Var t/u², as it would be if the sites were occupied independently.
        exposure: E[t²/n]/u², by which noise on the labels is passed on.
    """

    response: Floats
    unlearnt: Floats
    scatter: Floats
    exposure: Floats


class Occupation:
    """How many copies of each site a training set holds.

    The arguments have an entry for each site: its ``copies``, the ``points`` of its class, and how
    many of these are ``drawn`` from how many that are ``available``.

    Attributes:
        site, others: A list of the events "so many other copies of a point at this site are drawn".
        if_trained, if_tested: The chance of each event, if that point is itself drawn, or is not.
        draws: E[n].
    """

    def __init__(self, copies: Indices, points: Floats, drawn: Floats, available: Floats) -> None:
        self.copies, self.points, self.share = copies, points, drawn / available
        self.starts = np.cumsum(copies) - copies
        self.site = np.repeat(np.arange(len(copies)), copies)
        self.others = np.arange(len(self.site)) - self.starts[self.site]
        present = np.minimum(copies, available)
        self.draws = present * self.share
        self.if_trained = self._chances(available - 1, present - 1, np.maximum(drawn - 1, 0))
        self.if_tested = self._chances(points - 1, copies.astype(float) - 1, drawn)
        self.empty = (1 - self.share) * self._chances(available - 1, present - 1, drawn)[
            self.starts
        ]

    def _chances(self, total: Floats, marked: Floats, drawn: Floats) -> Floats:
        total, marked, drawn = (v[self.site] for v in (total, marked, np.minimum(drawn, total)))
        logs = log_choose(marked, self.others) + log_choose(total - marked, drawn - self.others)
        chances = np.exp(logs - log_choose(total, drawn))
        return chances / self.sum(chances)[self.site]

    def sum(self, values: Floats) -> Floats:
        """Over the events of each site."""
        return np.add.reduceat(values, self.starts)

    def scattering(self, ridge: complex, kappa: Floats) -> Scattering:
        """Averages are taken as E[g(n)] = g(0) P(0) + E[n] E[g(n)/n | a given copy is drawn].

        So they hold for an empty class too, and nothing is subtracted from 1.
        """
        n = self.others + 1
        damping, mean = self._damping(ridge, kappa)
        unlearnt = self.empty + self.draws * ridge / kappa * self.sum(self.if_trained * damping / n)
        squares = self.if_trained * (damping / mean[self.site]) ** 2
        variance = self.draws * (self.sum(squares * n) - self.draws)
        least = (self.copies > 1) * _LEAST_UNLEARNT * (1 - ridge / kappa)
        return Scattering(
            response=mean / kappa,
            unlearnt=np.where(abs(unlearnt) < abs(least), least, unlearnt),
            scatter=variance * self._independent,
            exposure=self.draws * self.sum(squares),
        )

    def _damping(self, ridge: complex, kappa: Floats) -> tuple[Floats, Floats]:
        """κ/(s + n h) for each event, and its mean at each site."""
        damping = 1 / (1 + self.others * (1 - ridge / kappa[self.site]))
        return damping, self.sum(self.if_trained * damping)

    @property
    def _independent(self) -> Floats:
        """The caller's centring accounts for the fixed class count, which must not enter twice."""
        factor = (self.points - 1) / np.maximum(self.points - self.copies, 1)
        return np.where(self.copies < self.points, factor, 0)

    def amplitudes(self, ridge: complex, kappa: Floats) -> tuple[Indices, Floats, Floats]:
        """Sites, and amplitudes whose squares add up to their ``scatter`` and ``exposure``.

        The products of those at two ridges add up to the covariances between the ridges.
        """
        damping, mean = self._damping(ridge, kappa)
        n, relative, draws = self.others + 1, damping / mean[self.site], self.draws[self.site]
        chances, merged = draws * self.if_trained / n, np.flatnonzero(self.copies > 1)
        drawn = np.sqrt(chances) * (n * relative - draws)
        # An ordinary point is drawn or not, so one amplitude does for both.
        drawn = np.where(self.copies[self.site] > 1, drawn, np.sqrt(draws * abs(1 - draws)))
        sites = np.concatenate([self.site, merged])
        scatter = np.concatenate([drawn, -(np.sqrt(self.empty) * self.draws)[merged]])
        exposure = np.pad(np.sqrt(chances * n) * relative, (0, len(merged)))
        return sites, scatter * np.sqrt(self._independent)[sites], exposure
