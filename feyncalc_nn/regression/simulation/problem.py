"""What is to be simulated, checked against the limits before any work is done."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn.data.generative import GenerativeTask
from feyncalc_nn.data.mixture import GaussianMixture
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.synthetic import SyntheticTask
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.network import Network, check_network
from feyncalc_nn.regression.simulation.draws import test_points_for
from feyncalc_nn.regression.simulation.fits import feature_count
from feyncalc_nn.regression.simulation.observables import DEGREE

MAX_MATRIX_SIZE = 20_000
"""Rows of the matrix that a trial factors: D, or N_dim if that is less and the kernel linear."""

MAX_SIMULATED_SIZE = 10**7
MAX_TRIAL_ENTRIES = 2**28
"""Numbers in the inputs of one trial: 2 GiB."""

MAX_SIZES = 1_000
MAX_ESTIMATES = 100_000
"""Sizes times pairs of a network and a ridge."""

SMALLEST_PREDICTION = 1e-280
"""Below this scale, the terms of a prediction start to underflow."""

SMALLEST_CONTRAST = 1e-7
"""The relative change of the kernel between equal and orthogonal inputs that a class needs."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A task, sizes, an observable, and cases: each a network with its ridge."""

    task: Task
    networks: tuple[Network, ...]
    ridges: tuple[float, ...]
    sizes: tuple[int, ...]
    counts: tuple[tuple[int, ...], ...]
    observable: str

    @classmethod
    def checked(cls, task: Any, networks: Any, ridges: Any, sizes: Any, observable: Any) -> Self:
        """The problem that a user's arguments state, or an ``InputError``."""
        if not isinstance(task, Pool | GenerativeTask):
            raise InputError(
                f"task must be a SyntheticTask, GaussianMixture or Pool, not {type(task).__name__}"
            )
        observable = _checks.choice("observable", observable, DEGREE)
        if np.iterable(sizes) and not isinstance(sizes, str):
            sizes = list(itertools.islice(sizes, MAX_SIZES + 1))
        sizes = _checks.sizes(sizes, maximum=MAX_SIMULATED_SIZE)
        if len(sizes) > MAX_SIZES:
            raise InputError(f"sizes: a simulation takes at most {MAX_SIZES:,} sizes")
        networks, ridges = _cases(networks, ridges)
        if len(networks) * len(sizes) > MAX_ESTIMATES:
            raise InputError(
                f"{len(networks):,} networks at {len(sizes):,} sizes are more than the "
                f"{MAX_ESTIMATES:,} estimates that a simulation takes"
            )
        counts = tuple(task.counts(size) for size in sizes)
        problem = cls(task, networks, ridges, sizes, counts, observable)
        problem._check_memory()
        for network, ridge in zip(networks, ridges, strict=True):
            problem._check_case(network, ridge)
        return problem

    @property
    def target(self) -> float:
        """The target of the test class."""
        return self.task.targets[self.task.test_index]

    @property
    def is_linear(self) -> bool:
        """Whether every network's kernel is affine in the overlap."""
        return all(network.affine is not None for network in self.networks)

    @property
    def largest_dual(self) -> float:
        """Larger training sets are solved in the primal form."""
        return self.task.dim if self.is_linear and self.task.dim is not None else math.inf

    def settings(self) -> dict[str, Any]:
        """The problem as JSON."""
        return {
            "task": self.task.settings(),
            "networks": [network.settings() for network in self.networks],
            "ridges": list(self.ridges),
            "sizes": list(self.sizes),
            "observable": self.observable,
        }

    def interpolation_size(self, network: Network, ridge: float) -> int | None:
        """The size at which least squares has as many points as unknowns, if that can happen."""
        task = self.task
        if ridge or network.affine is None or not network.affine[0] or task.dim is None:
            return None
        if isinstance(task, SyntheticTask) and task.p in (0, 1):
            return None
        return feature_count(network, task.dim)

    def underflows(self, network: Network, ridge: float) -> bool:
        """Whether the predictions, or their squares where those are wanted, are lost to 0."""
        kernel = float(network.diagonal(self._typical_norm()))
        scale = max(map(abs, self.task.targets)) * kernel / (kernel + ridge or 1)
        power = 2 if self.observable in ("variance", "training-variance", "test-variance") else 1
        relevant = self.observable not in ("loss", "posterior-variance") and any(self.task.targets)
        return relevant and min(scale, 1) ** power < SMALLEST_PREDICTION

    def _typical_norm(self) -> float:
        task = self.task
        if isinstance(task, Pool):
            return float(task.norms.mean())
        if isinstance(task, GaussianMixture):
            return float(np.mean(task.means**2 + np.einsum("cii->ci", task.covariances)))
        return 1.0

    def _check_memory(self) -> None:
        size, dim = max(self.sizes), self.task.dim or 1
        if min(size, self.largest_dual) > MAX_MATRIX_SIZE:
            raise InputError(
                f"sizes: {size:,} is too large to simulate. The limit is {MAX_MATRIX_SIZE:,}, "
                "except for a linear kernel on inputs of at most that dimension"
            )
        if (size + test_points_for(size)) * dim > MAX_TRIAL_ENTRIES:
            raise InputError(
                f"sizes: {size:,} points and their test points, of dim {dim:,}, are more than the "
                f"{MAX_TRIAL_ENTRIES:,} numbers that one trial may hold"
            )

    def _check_case(self, network: Network, ridge: float) -> None:
        peak = self.interpolation_size(network, ridge)
        if peak in self.sizes:
            raise InputError(
                f"ridge 0 with a linear kernel cannot be simulated at the size {peak}, where there "
                "are as many points as unknowns and the predictions have no useful average: "
                "give a positive ridge, or leave that size out"
            )
        vanishes = ridge == 0 and network.diagonal(self._typical_norm()) < SMALLEST_PREDICTION
        if vanishes or (self.observable == "error" and self.underflows(network, ridge)):
            raise InputError(
                f"the kernel vanishes or underflows beside the ridge {ridge:g}, so the predictions "
                "are lost: raise the gains, or lower the depth"
            )
        if self.observable == "error":
            norm = self._typical_norm()
            same, orthogonal = network.kernel_map([norm, 0], norm, norm)
            if same - orthogonal < SMALLEST_CONTRAST * same:
                raise InputError(
                    "the kernel is so nearly constant that rounding would decide the classes, and "
                    "so the error: lower the bias or the depth, or raise the gains"
                )


def _cases(networks: Any, ridges: Any) -> tuple[tuple[Network, ...], tuple[float, ...]]:
    if not isinstance(networks, Iterable):
        raise InputError(f"networks must be a list of networks, not {networks!r}")
    networks = tuple(check_network(network) for network in networks)
    if not networks:
        raise InputError("networks must hold at least one network")
    if isinstance(ridges, str) or np.ndim(ridges) == 0:
        ridges = [ridges] * len(networks)
    if len(ridges) != len(networks):
        raise InputError(f"there are {len(networks)} networks but {len(ridges)} ridges")
    return networks, tuple(_checks.real("ridge", ridge, minimum=0) for ridge in ridges)
