"""The spectrum of a kernel under the empirical distribution of some data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from feyncalc_nn.data.arrays import check_finite, real_array
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.errors import InputError
from feyncalc_nn.networks.network import Network

MAX_POINTS = 12_000


@dataclass(frozen=True, eq=False)
class Measurement:
    """One eigenvalue for each point, the largest first, and the labels' power in each mode."""

    eigenvalues: np.ndarray
    label_power: np.ndarray | None


def measure(network: Network, data: Any, y: Any) -> Measurement:
    """Diagonalise √w K √w, where w is the chance of drawing each point."""
    gram, weights, labels = (_of_pool if isinstance(data, Pool) else _of_array)(network, data, y)
    root = np.sqrt(weights)
    gram *= root
    gram *= root[:, None]
    if labels is None:
        values, power = np.linalg.eigvalsh(gram), None
    else:
        values, vectors = np.linalg.eigh(gram)
        power = ((root * labels) @ vectors)[::-1] ** 2
    values[values < len(values) * np.finfo(float).eps * values[-1]] = 0
    return Measurement(values[::-1], power)


def _of_pool(network: Network, pool: Pool, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if y is not None:
        raise InputError("y cannot be given with a Pool, which has its own targets")
    _check_points(len(pool))
    weights, labels = np.empty(len(pool)), np.empty(len(pool))
    for members, fraction, target in zip(pool.members, pool.fractions, pool.targets, strict=True):
        weights[members], labels[members] = fraction / len(members), target
    overlaps = pool.overlaps(slice(None), slice(None))
    return network.kernel_map(overlaps, pool.norms[:, None], pool.norms), weights, labels


def _of_array(network: Network, data: Any, y: Any) -> tuple[np.ndarray, np.ndarray, Any]:
    inputs = real_array("data", data)
    if inputs.ndim < 2 or inputs.size == 0:
        raise InputError(f"data must have one row for each point, but its shape is {inputs.shape}")
    points = len(inputs)
    _check_points(points)
    inputs = inputs.reshape(points, -1).astype(float)
    check_finite("data", inputs)
    if y is not None:
        y = real_array("y", y).astype(float)
        if y.shape != (points,):
            raise InputError(f"y must have one entry for each of {points:,} points, not {y.shape}")
        check_finite("y", y)
    return network.gram(inputs), np.full(points, 1 / points), y


def _check_points(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"data has {points:,} points; subsample it to at most {MAX_POINTS:,}")
