"""The cavity equations on a pool, for any kernel.

SizeRecord i is in the training set with the chance ρ_i = n_c/P_c, where P_c does not count the test
point. The cavity theory instead trains on every point, with the noise r_i that makes the mean
scattering of that point vanish:

    r_i = (s + (1 − ρ_i) h_i)/ρ_i,      A = (K + R)⁻¹,      G = R − R A R,
    h_i = (G_ii − 2⟨G_ij⟩_j + ⟨G_jk⟩_jk)/(r_i A_ii),      f_i = y_i − (A y)_i/A_ii.

⟨·⟩ averages over the class of i. With K = ΦΦᵀ + diag d of rank m, an iteration costs 2Pm². The
code carries 1/r, and never subtracts from r, so it holds for empty classes and for tiny kernels.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from feyncalc_nn._arrays import Floats
from feyncalc_nn.kernels.gram import pool_gram
from feyncalc_nn.regression.cavity.iteration import Modes, fixed_point
from feyncalc_nn.regression.cavity.lowrank import LowRank
from feyncalc_nn.regression.cavity.observables import Cavity, NoSolution, per_site
from feyncalc_nn.regression.cavity.solver import Solver
from feyncalc_nn.regression.cavity.subsamples import Subsample
from feyncalc_nn.regression.definition import Regression

TOLERANCE = 3e-4
"""The iteration stops once no κ_i moves by more than this share."""
_REFINEMENTS = 2
_FEATURES_AT_ONCE = 64


def _input_shares(sample: Subsample) -> Floats:
    """The share of the variance in each feature that varies. A Gram matrix counts as one."""
    if sample.pool.inputs is None:
        return np.ones(1)
    rows, variances = sample.rows, []
    for start in range(0, sample.pool.inputs.shape[1], _FEATURES_AT_ONCE):
        columns = sample.pool.inputs[rows, start : start + _FEATURES_AT_ONCE]
        # Offsets from one point leave a constant feature exactly 0.
        variances.append((columns - columns[0]).var(axis=0))
    every = np.concatenate(variances)
    return every[every > 0] / every.sum()


class _Posterior:
    """The GP posterior for the kernel ΦΦᵀ + diag d and the noise 1/precision, by Woodbury."""

    def __init__(self, features: Floats, rest: Floats, precision: Floats) -> None:
        self.rest = rest
        self.damping = 1 / (1 + rest * precision)
        self.precision = precision * self.damping
        weighted = features * np.sqrt(self.precision)[:, None]
        inner = weighted.T @ weighted
        del weighted
        inner[np.diag_indices_from(inner)] += 1
        try:
            factor = cholesky(inner, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            raise NoSolution("the kernel is too close to singular; raise the ridge") from None
        self.psi = solve_triangular(factor, features.T, lower=True, check_finite=False).T
        self.variance = np.einsum("ij,ij->i", self.psi, self.psi)
        # Leaving a point out divides what concerns it by one minus its leverage.
        self.leave_one_out_factor = 1 / (1 - self.precision * self.variance)

    def cavity_variance(self, classes: tuple[slice, ...]) -> Floats:
        """h_i."""
        parts = []
        for sites in classes:
            rows = self.psi[sites] * self.damping[sites, None]
            rows -= rows.mean(axis=0)
            own = (self.rest * self.damping)[sites]
            parts.append(
                np.einsum("ij,ij->i", rows, rows) + own + (own.mean() - 2 * own) / len(own)
            )
        return np.maximum(np.concatenate(parts), 0) * self.leave_one_out_factor / self.damping

    def leave_one_out(self, targets: Floats) -> Floats:
        """The prediction at each point from all the others."""
        weighted_targets = self.precision * targets
        fitted = self.psi @ (weighted_targets @ self.psi)
        return (fitted - self.variance * weighted_targets) * self.leave_one_out_factor


class PoolSolver(Solver):
    """The equations on one subsample of a pool, which may be all of it."""

    SMALLEST_RIDGE = 1e-10

    def __init__(self, regression: Regression, sample: Subsample, seed: int) -> None:
        diagonal = regression.kernel.diagonal(sample.pool.norms[sample.rows])
        super().__init__(regression, float(diagonal.mean()), sample.population)
        self.members = np.array([len(members) for members in sample.members])
        self.classes = tuple(slice(*ends) for ends in pairwise([0, *np.cumsum(self.members)]))
        self.weights = per_site(1 / self.members, self.classes)
        self.gram = pool_gram(regression.kernel, sample.pool, sample.rows, fewest=0)
        self.gram /= self.scale
        self.contrast = 1 - float(self.gram.mean())
        self.input_shares = _input_shares(sample)
        self.low_rank = LowRank(self.gram, np.random.default_rng(seed))
        blocks = [self.gram[sites, sites] for sites in self.classes]
        distances = [block.diagonal() - 2 * block.mean(axis=1) + block.mean() for block in blocks]
        self.variability = np.maximum(np.concatenate(distances), 0)

    def _occupancy(self, counts: tuple[int, ...]) -> Floats:
        """ρ of each class."""
        tested = np.arange(len(counts)) == self.task.test_index
        return counts / np.maximum(self.members - tested, 1)

    def _rank(self, counts: tuple[int, ...]) -> int:
        occupancy = float(self._occupancy(counts).max())
        return self.low_rank.rank(sum(counts), occupancy, self.ridge, len(counts))

    def modes(self, counts: tuple[int, ...]) -> Modes:
        self._rank(counts)  # Extends the spectrum as far as these counts need.
        return self.low_rank.modes()

    def distance_to_peak(self, counts: tuple[int, ...]) -> float:
        # The spectrum counts every point of the pool as a mode, which feigns a peak at D = P.
        return super().distance_to_peak(counts) / (1 - sum(counts) / len(self.gram))

    def _solve(self, counts: tuple[int, ...], start: Floats, targets: Floats) -> Cavity:
        features, rest = self.low_rank.split(self._rank(counts))
        occupancy = per_site(self._occupancy(counts), self.classes)

        def update(kappa: Floats) -> tuple[Floats, _Posterior]:
            noise = (1 - occupancy) * kappa + occupancy * self.ridge
            posterior = _Posterior(features, rest, occupancy / noise)
            return posterior.cavity_variance(self.classes), posterior

        kappa, posterior = fixed_point(update, start, self.ridge, TOLERANCE)
        mean = posterior.leave_one_out(targets)
        # The targets may lean on the dropped modes, so these act on the mean in full.
        for _ in range(_REFINEMENTS if rest.any() else 0):
            dual = (targets - mean) * posterior.precision / posterior.leave_one_out_factor
            from_dropped = self.gram @ dual - features @ (dual @ features) - rest * dual
            mean = from_dropped + posterior.leave_one_out(targets - from_dropped)
        variance = rest + posterior.variance * posterior.leave_one_out_factor
        return Cavity(
            self.classes,
            counts,
            self.weights,
            scatter=occupancy * (1 - occupancy),
            # This is ρ_j/A_jj, so that ρ_j g_ij/κ_j is the weight −A_ij/A_ii of y_j in f_i.
            kappa=(1 - occupancy) * kappa + occupancy * (self.ridge + variance),
            targets=targets,
            mean=mean,
            posterior=variance,
            features=posterior.psi * posterior.leave_one_out_factor[:, None],
        )
