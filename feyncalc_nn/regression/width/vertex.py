"""The kernel of a finite network on class blocks: its mean K + S/n, and its covariance V/n.

A layer maps the kernel to K′ = g F(K) + σ_b², with F_ab = E φ(h_a) φ(h_b), and its n units add
their own scatter. To order 1/n (Yaida 2020, arXiv:1910.00019),

    V′_ab,cd = g² (M_abcd − F_ab F_cd) + Σ ∂_e K′_ab ∂_f K′_cd V_e,f,
    S′_ab = Σ ∂_e K′_ab S_e + ½ Σ ∂_e ∂_f K′_ab V_e,f,

where e and f run over the entries that an entry of K′ depends on.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feyncalc_nn import _checks
from feyncalc_nn._arrays import Floats
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.layers import Activation, Dense
from feyncalc_nn.kernels.network import Network
from feyncalc_nn.kernels.perceptron import Perceptron, pointwise
from feyncalc_nn.kernels.protocol import taylor
from feyncalc_nn.regression.moments.kernel import kernel_moments
from feyncalc_nn.regression.width.four_point import FourPoint, shape_of

MAX_CLASSES = 10

_PRECISION = 1e-10
_EACH = 4
"""Points of each class that stand for all: an entry of V holds at most four."""


@dataclass(frozen=True, eq=False, repr=False)
class WidthMoments:
    """K, S and V of a network on the mean overlaps of a task. ``width_moments`` builds them.

    Each method takes a ``pattern`` in which different letters are different points, such as "ii",
    "ij" or "ijik", and the ``classes``: the class index of each different letter, by default 0.

    >>> moments = fc.width_moments(fc.SyntheticTask(p=0.8), fc.Network(2, "linear"))
    >>> moments
    <WidthMoments n_classes=2>
    >>> round(moments.kernel("ij", [0, 1]), 6), round(moments.vertex("ijkl"), 6)
    (-0.36, 0.5184)
    """

    _kernel: Floats
    _shift: Floats
    _vertex: Floats
    """Over the entries of the upper triangle."""

    def kernel(self, pattern: str, classes: Sequence[int] | None = None) -> float:
        """The entry of K, at infinite width and without a ridge, for a ``pattern`` of 2 letters."""
        return float(self._kernel[self._entries(pattern, classes, 2)])

    def shift(self, pattern: str, classes: Sequence[int] | None = None) -> float:
        """The entry of S, n times the change of the mean kernel, for a ``pattern`` of 2 letters."""
        return float(self._shift[self._entries(pattern, classes, 2)])

    def vertex(self, pattern: str, classes: Sequence[int] | None = None) -> float:
        """V, n times the covariance of two kernel entries, for a ``pattern`` of 4 letters."""
        return float(self._vertex[self._entries(pattern, classes, 4)])

    @property
    def _n_classes(self) -> int:
        return math.isqrt(2 * len(self._kernel)) // _EACH

    def __repr__(self) -> str:
        return f"<WidthMoments n_classes={self._n_classes}>"

    def _entries(self, pattern: Any, classes: Any, length: int) -> tuple[int, ...]:
        if not isinstance(pattern, str) or len(pattern) != length:
            raise InputError(f"pattern must be {length} letters, as {'ijik'[:length]!r} is")
        letters, count = list(dict.fromkeys(pattern)), self._n_classes
        classes = [0] * len(letters) if classes is None else classes
        if np.ndim(classes) != 1 or len(classes) != len(letters):
            raise InputError(f"classes must hold a class index for each of {', '.join(letters)}")
        classes = [_checks.integer("each class index", c, maximum=count - 1) for c in classes]
        points = [_EACH * classes[n] + n for n in map(letters.index, pattern)]
        return tuple(_triangle(count)[2][points[::2], points[1::2]])


def width_moments(task: Task, network: Network) -> WidthMoments:
    """The four-point vertex V and the shift S of a network, on the mean overlaps of a task.

    With n units in each hidden layer, the kernel has the mean K + S/n and the covariance V/n over
    the prior of the weights, up to terms of order 1/n². See Yaida (2020), arXiv:1910.00019.

    Args:
        task: The data, of at most 10 classes.
        network: Any activation and biases; not the NTK, and no residual connections.

    Returns:
        The entries of K, S and V, which are the values of the symbols in ``derive(width=True)``.

    >>> round(fc.width_moments(fc.SyntheticTask(), fc.Network(1, "relu")).vertex("iiii"), 6)
    1.25
    """
    perceptron = Perceptron.of(network, 1)
    overlaps = kernel_moments(task, order=0)
    count = _checks.integer(
        "with a width, the number of classes", overlaps.n_classes, maximum=MAX_CLASSES
    )
    rows, columns, _ = _triangle(count)
    means = [
        overlaps.cumulant([(0, int(i != j))], [i // _EACH, j // _EACH])[0]
        for i, j in zip(rows, columns, strict=True)
    ]
    kernel = perceptron.read_in.sigma_w2 * np.array(means, float) + perceptron.read_in.sigma_b2
    shift, vertex = np.zeros(len(rows)), np.zeros((len(rows), len(rows)))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        for depth, (phi, dense) in enumerate(perceptron.hidden):
            mapped, slopes, curvatures = _layer_map(phi, dense, kernel, count, 2 * bool(depth))
            fourth, second = _fourth_moments(phi, kernel, count), mapped - dense.sigma_b2
            on = _arguments(count)
            among = vertex[on[:, :, None], on[:, None]]
            shift = (slopes * shift[on]).sum(axis=1) + (curvatures * among).sum(axis=(1, 2))
            for _ in range(2):
                vertex = np.einsum("ek,ekf->fe", slopes, vertex[on])
            vertex += dense.sigma_w2**2 * fourth - np.outer(second, second)
            kernel = mapped
            if not (np.isfinite(vertex).all() and np.isfinite(shift).all()):
                raise InputError(
                    f"the four-point vertex is not finite in layer {depth + 1}: the kernel "
                    "overflows, or points coincide and the activation has a kink"
                )
    return WidthMoments(kernel, shift, vertex)


def rescaling_like(moments: WidthMoments, depth: int) -> tuple[WidthMoments, float]:
    """The same K with the V of tK, where t has the variance 2·depth/n, and the largest ratio of
    the given V to that one, for a norm K_aa or a distance K_aa + K_bb − 2 K_ab.

    Biases add a constant that hardly scatters. It hides the scatter of a norm, not of a distance.
    """
    kernel, on = moments._kernel, _arguments(moments._n_classes)
    vertex = 2 * depth * np.outer(kernel, kernel)
    weights, among = np.array([[0, 1, 0], [-2, 1, 1]]), (on[:, :, None], on[:, None])
    given, scaled = (
        np.einsum("wk,ekl,wl->we", weights, each[among], weights)
        for each in (moments._vertex, vertex)
    )
    resolved = scaled > 100 * _PRECISION * vertex.max()
    excess = (given[resolved] / scaled[resolved]).max(initial=0)
    return WidthMoments(kernel, np.zeros_like(kernel), vertex), float(excess)


def rounding_of(moments: WidthMoments) -> WidthMoments:
    """The same K, with noise as large as the error of the integrals in place of V, and no S."""
    kernel, vertex = moments._kernel, moments._vertex
    error = _PRECISION * max(abs(vertex).max(), kernel.max() ** 2)
    noise = np.random.default_rng(0).normal(scale=error, size=vertex.shape)
    return WidthMoments(kernel, np.zeros_like(kernel), noise)


@cache
def _triangle(classes: int) -> tuple[NDArray[np.intp], ...]:
    """The row and the column of each entry, and the entry at each row and column."""
    rows, columns = np.triu_indices(_EACH * classes)
    entry = np.empty((_EACH * classes,) * 2, np.intp)
    entry[rows, columns] = entry[columns, rows] = np.arange(len(rows))
    return rows, columns, entry


def _arguments(classes: int) -> NDArray[np.intp]:
    """The entries ab, aa and bb, for each entry ab."""
    rows, columns, entry = _triangle(classes)
    return np.stack([entry[rows, columns], entry[rows, rows], entry[columns, columns]], axis=1)


def _layer_map(
    phi: Activation, dense: Dense, kernel: Floats, classes: int, degree: int
) -> tuple[Floats, Floats, Floats]:
    """Each entry of K′, and its Taylor coefficients of the degrees 1 and 2 in its `_arguments`."""
    layer, (rows, columns, _) = Network.from_layers(Dense(), phi, dense), _triangle(classes)

    @cache
    def coefficients(*point: float) -> tuple[float, Floats, Floats]:
        value, slopes, curvatures = 0.0, np.zeros(3), np.zeros((3, 3))
        for powers, number in taylor(layer, point, varied=len(point), degree=degree).items():
            if not (varied := tuple(np.repeat(range(len(point)), powers))):
                value = number
            else:
                (slopes, curvatures)[len(varied) - 1][varied] = number
        return value, slopes, curvatures

    # The diagonal has a map of its own, of one argument.
    points = zip(kernel[_arguments(classes)].tolist(), rows == columns, strict=True)
    found = [coefficients(*point[: 1 if diagonal else 3]) for point, diagonal in points]
    value, slopes, curvatures = map(np.array, zip(*found, strict=True))
    return value, slopes, curvatures


def _fourth_moments(phi: Activation, kernel: Floats, classes: int) -> Floats:
    """M for each pair of entries."""
    blocks = kernel[_triangle(classes)[2]]
    four_point = FourPoint(pointwise(phi)[0], blocks.diagonal()[::_EACH], blocks[::_EACH, 1::_EACH])
    moments: dict[Any, float] = {}
    for count in range(1, 5):
        for chosen in itertools.combinations(range(classes), count):
            moments |= four_point.on_classes(chosen)
    shapes, places = _shapes_of_entries(classes)
    return np.array([moments[shape] for shape in shapes])[places]


@cache
def _shapes_of_entries(classes: int) -> tuple[list[Any], NDArray[np.intp]]:
    """The shape of each different set of four points, and which each pair of entries holds."""
    rows, columns, _ = _triangle(classes)
    four = np.sort(np.broadcast_arrays(rows[:, None], columns[:, None], rows, columns), axis=0)
    extent = (_EACH * classes,) * 4
    codes, places = np.unique(np.ravel_multi_index(tuple(four), extent), return_inverse=True)
    sets = np.transpose(np.unravel_index(codes, extent)).tolist()
    shapes = [shape_of([divmod(point, _EACH) for point in points]) for points in sets]
    return shapes, places.reshape(len(rows), len(rows))
