"""The posterior of a finite network over its hidden layers, for a batch of training sets.

Given the features Φ of the layer below, the n pre-activations of a layer are independent Gaussian
vectors of covariance ΦΦᵀ. They are written h = RZ, with RRᵀ = ΦΦᵀ and a standard normal Z. In a
narrow layer R = Φ, and Z holds the weights. In a wide one R is the Cholesky factor, so that Z has
D rows and not n. The read-out is Gaussian given the rest, and is integrated out exactly.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from feyncalc_nn._arrays import Floats
from feyncalc_nn.kernels.layers import Dense
from feyncalc_nn.kernels.perceptron import Perceptron, pointwise

_JITTER = 1e-10
"""Added to a hidden kernel, as a share of its mean diagonal: repeated inputs make it singular."""
_RANK_TOLERANCE = 1e-12


class Overlaps(NamedTuple):
    """x·x′/N_dim of each training set: among its points, of the test points with them, and of
    each test point with itself."""

    train: Floats
    test: Floats
    norms: Floats


class _Layer(NamedTuple):
    """h = root·noise. ``whitened`` is root⁻¹Φ, where the root is a Cholesky factor."""

    root: Floats
    noise: Floats
    h: Floats
    inverse: Floats | None = None
    whitened: Floats | None = None


@dataclass(frozen=True, eq=False)
class Posterior:
    """A state z has one row for each training set, and the prior N(0, 1)."""

    network: Perceptron
    ridge: float
    targets: Floats
    root: Floats
    """A square root of the first layer's kernel, with as many columns as its rank can be."""
    test_root: Floats
    test_norms: Floats

    @classmethod
    def of(
        cls, network: Perceptron, ridge: float, targets: Floats, overlaps: Overlaps, dim: int | None
    ) -> "Posterior":
        gain, bias = network.read_in.sigma_w2, network.read_in.sigma_b2
        train, test, norms = (gain * part + bias for part in overlaps)
        values, vectors = np.linalg.eigh(train)
        rank = min(len(targets), (dim or len(targets)) + bool(bias))
        values, vectors = values[:, None, -rank:], vectors[..., -rank:]
        kept = values > _RANK_TOLERANCE * values[..., -1:]
        lengths = np.sqrt(np.where(kept, values, 1))
        root, test_root = vectors * (kept * lengths), test @ vectors * (kept / lengths)
        return cls(network, ridge, targets, root, test_root, norms)

    def of_chains(self, chains: np.ndarray) -> "Posterior":
        """The posteriors of some of the training sets, without their test points."""
        return replace(self, root=self.root[chains])

    @property
    def _is_wide(self) -> bool:
        return self.network.width > 2 * len(self.targets)

    @property
    def _rows(self) -> list[int]:
        """The rows of Z in each hidden layer."""
        size, width = len(self.targets), self.network.width
        below = [dense for _, dense in self.network.hidden[:-1]]
        inner = [size if self._is_wide else width + bool(dense.sigma_b2) for dense in below]
        return [self.root.shape[-1], *inner]

    @property
    def dimension(self) -> int:
        return sum(self._rows) * self.network.width

    def potential(self, z: Floats) -> tuple[Floats, Floats]:
        """U = −ln N(y; 0, ΦΦᵀ + ridge) up to a constant, for the last features Φ, and ∂U/∂z."""
        layers, features = self._forward(z)
        solved, matrix = self._solve(features)
        read_out = self.targets @ solved
        dual = (self.targets - (features @ read_out[..., None])[..., 0]) / self.ridge
        value = (dual @ self.targets + np.linalg.slogdet(matrix)[1]) / 2

        back, gradients = solved - dual[..., None] * read_out[:, None], []
        for layer, (phi, dense) in zip(layers[::-1], self.network.hidden[::-1], strict=True):
            width = self.network.width
            back = back[..., :width] * pointwise(phi)[1].function(layer.h)
            back *= math.sqrt(dense.sigma_w2 / width)
            gradients.append(layer.root.mT @ back)
            if layer.inverse is not None:
                # The derivative of a Cholesky factor: Murray (2016), arXiv:1602.07527.
                lower = np.tril(gradients[-1] @ layer.noise.mT)
                back = layer.inverse.mT @ (lower + np.tril(lower, -1).mT) @ layer.whitened
            elif layer is not layers[0]:
                back = back @ layer.noise.mT
        return value, np.concatenate([g.reshape(len(z), -1) for g in gradients[::-1]], axis=1)

    def predict(self, z: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance, ridge included, at each test point, given the hidden layers.

        ``noise`` (chains, depth, test points, width) is standard normal. It draws the part of a
        test point's pre-activations that those of the training points leave open.
        """
        layers, features = self._forward(z)
        root, norms = self.test_root, self.test_norms
        for depth, (layer, (phi, dense)) in enumerate(
            zip(layers, self.network.hidden, strict=True)
        ):
            if layer.whitened is not None:
                root = root @ layer.whitened.mT
            unseen = np.sqrt(np.maximum(norms - _squares(root), 0))
            h = root @ layer.noise + unseen[..., None] * noise[:, depth]
            root = _features(pointwise(phi)[0].function(h), dense)
            norms = _squares(root)
        weights = root @ self._solve(features)[0].mT
        explained = (weights * (root @ features.mT)).sum(axis=-1)
        return weights @ self.targets, norms - explained + self.ridge

    def _forward(self, z: Floats) -> tuple[list[_Layer], Floats]:
        blocks = np.split(z.reshape(len(z), -1, self.network.width), np.cumsum(self._rows[:-1]), 1)
        layers: list[_Layer] = []
        features = self.root
        for noise, (phi, dense) in zip(blocks, self.network.hidden, strict=True):
            if layers and self._is_wide:
                kernel = features @ features.mT
                diagonal = np.einsum("bii->bi", kernel)
                diagonal += _JITTER * diagonal.mean(axis=1, keepdims=True) + 1e-200
                root: np.ndarray = np.linalg.cholesky(kernel)
                inverse = np.linalg.inv(root)
                layers.append(_Layer(root, noise, root @ noise, inverse, inverse @ features))
            else:
                layers.append(_Layer(features, noise, features @ noise))
            features = _features(pointwise(phi)[0].function(layers[-1].h), dense)
        return layers, features

    def _solve(self, features: Floats) -> tuple[Floats, Floats]:
        """(ΦΦᵀ + ridge)⁻¹Φ = Φ(ΦᵀΦ + ridge)⁻¹, and the smaller of the two matrices."""
        dual = features.shape[1] <= features.shape[2]
        matrix = features @ features.mT if dual else features.mT @ features
        np.einsum("bii->bi", matrix)[...] += self.ridge
        inverse = np.linalg.inv(matrix)
        return (inverse @ features if dual else features @ inverse), matrix


def _features(activities: Floats, dense: Dense) -> Floats:
    """Φ, such that the next layer's kernel is ΦΦᵀ. A bias is one more, constant, feature."""
    scaled = activities * math.sqrt(dense.sigma_w2 / activities.shape[-1])
    if not dense.sigma_b2:
        return scaled
    bias = np.full((*scaled.shape[:-1], 1), math.sqrt(dense.sigma_b2))
    return np.concatenate([scaled, bias], axis=-1)


def _squares(rows: Floats) -> Floats:
    return np.einsum("...i,...i->...", rows, rows)
