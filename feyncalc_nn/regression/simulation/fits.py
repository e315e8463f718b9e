"""Gaussian-process regression on a chain of training sets, in its dual and its primal form.

Both predict ``probes @ weights``. A probe is a test point's kernel with the training points in
the dual form, and its features in the primal form.
"""

import numpy as np

from feyncalc_nn.kernels.network import Network
from feyncalc_nn.regression.simulation.solver import LeastRank, NestedSolver


class DualFit:
    """y* = K_*α (K + ridge)⁻¹_αβ y_β, equation (23) of Lindner et al. It overwrites ``kernels``."""

    def __init__(
        self,
        kernels: np.ndarray,
        targets: np.ndarray,
        sizes: np.ndarray,
        ridge: float,
        least_rank: LeastRank,
    ) -> None:
        self.solver = NestedSolver(kernels, ridge, sizes, least_rank)
        self.weights = self.solver.solve(np.broadcast_to(targets, kernels.shape[:2]))
        self.used_limit = self.solver.used_limit

    def term_sizes(self, probes: np.ndarray) -> np.ndarray:
        """The sum of the magnitudes of each prediction's terms."""
        return abs(probes) @ abs(self.weights)

    def explained(self, probes: np.ndarray) -> np.ndarray:
        """K_*α (K + ridge)⁻¹_αβ K_β*, by which the data lower the prior variance."""
        return self.solver.bilinear(probes, probes)


class PrimalFit:
    """The same for K = ΦΦᵀ: y* = φ*·(ΦᵀΦ + ridge)⁻¹Φᵀy, at a cost that is linear in D.

    Given ``probes``, it also finds their explained variance φ*·(ΦᵀΦ + ridge)⁻¹ΦᵀΦ φ*. That is
    done here so that the factor of one size is dropped before the next is made.
    """

    def __init__(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        sizes: np.ndarray,
        ridge: float,
        probes: np.ndarray | None = None,
    ) -> None:
        trials, _, width = features.shape
        scatter, projection = np.zeros((trials, width, width)), np.zeros((trials, width))
        weights, explained = [], []
        self.used_limit = ridge == 0
        for start, size in zip([0, *sizes[:-1]], sizes, strict=True):
            added = features[:, start:size]
            scatter += added.swapaxes(1, 2) @ added
            projection += targets[start:size] @ added
            least_rank = _rank_of(features[:, :size])
            solver = NestedSolver(scatter.copy(), ridge, np.array([width]), least_rank)
            self.used_limit |= solver.used_limit
            weights.append(solver.solve(projection))
            if probes is not None:
                explained.append(solver.bilinear(probes, probes @ scatter))
        self.weights = np.concatenate(weights, axis=2)
        self.explained = np.concatenate(explained, axis=2) if explained else None
        self._trace, self._target, self._ridge = (
            np.einsum("bii->b", scatter),
            abs(targets).max(),
            ridge,
        )

    def term_sizes(self, probes: np.ndarray) -> np.ndarray:
        """About how large the terms of a prediction are. They may cancel in Φᵀy already."""
        share = self._trace / np.maximum(self._trace + self._ridge, np.finfo(float).tiny)
        return self._target * share[:, None, None]


def features(network: Network, inputs: np.ndarray) -> np.ndarray:
    """φ with φ·φ′ = scale·x·x′/N_dim + offset."""
    assert network.affine is not None
    scale, offset = network.affine
    scaled = inputs * np.sqrt(scale / inputs.shape[-1])
    if not offset:
        return scaled
    return np.concatenate([scaled, np.full((*inputs.shape[:-1], 1), np.sqrt(offset))], axis=-1)


def feature_count(network: Network, dim: int) -> int:
    """The rank of a linear network's kernel on enough points in general position."""
    assert network.affine is not None
    return dim + bool(network.affine[1])


def least_kernel_rank(network: Network, overlaps: np.ndarray) -> int:
    """The rank that a kernel has at least in exact arithmetic, judged from the inputs' overlaps.

    A linear kernel has that of the overlaps. Any other has one for each distinct direction.
    """
    if network.affine is not None:
        return _gram_rank(overlaps) if network.affine[0] else 0
    lengths = np.sqrt(overlaps.diagonal())
    parallel = abs(overlaps) >= (1 - 1e-14) * np.outer(lengths, lengths)
    repeated = (np.tril(parallel, -1) & (lengths > 0)).any(axis=1)
    return int((~repeated & (lengths > 0)).sum())


def unitless_gram(inputs: np.ndarray) -> np.ndarray:
    """Overlaps with every feature at one scale: of the same rank, and no feature hides another."""
    scaled = _unitless(inputs)
    return scaled @ scaled.T


def _unitless(inputs: np.ndarray) -> np.ndarray:
    scales = abs(inputs).max(axis=0)
    return inputs / np.where(scales > 0, scales, 1)


def _rank_of(features: np.ndarray) -> LeastRank:
    def least_rank(trial: int, _size: int) -> int:
        scaled = _unitless(features[trial])
        # Singular values resolve twice as many digits as the eigenvalues of ΦᵀΦ do.
        return max(int(np.linalg.matrix_rank(features[trial])), _gram_rank(scaled.T @ scaled))

    return least_rank


def _gram_rank(gram: np.ndarray) -> int:
    values = np.linalg.eigvalsh(gram)
    return int((values > 1e-13 * values[-1]).sum())
