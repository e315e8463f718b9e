"""The regression that every theory and the simulation are asked about."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn.data.generative import GenerativeTask
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.network import Network
from feyncalc_nn.kernels.protocol import Kernel, check_kernel

LINEAR_REGRESSION: Network = Network()
VARIANCES = ("variance", "training-variance", "test-variance")
OBSERVABLES = ("mean", *VARIANCES, "posterior-variance", "loss", "error")


@dataclass(frozen=True, eq=False)
class Regression:
    """y* = K_*α (K + ridge)⁻¹_αβ y_β, Eq. (23) of Lindner et al. (2023), on a task's data.

    It is checked when it is made, and by ``dataclasses.replace``, so no receiver checks it again.
    """

    task: Task
    kernel: Kernel
    ridge: float

    def __post_init__(self) -> None:
        check_task(self.task)
        check_kernel(self.kernel)
        object.__setattr__(self, "ridge", check_ridge(self.ridge))

    def settings(self) -> dict[str, Any]:
        """The regression as JSON, under the names of the user's arguments."""
        task, network = self.task.settings(), self.kernel.settings()
        return {"task": task, "network": network, "ridge": self.ridge}


def check_ridge(ridge: Any) -> float:
    return _checks.real("ridge", ridge, minimum=0)


def check_task(task: Any) -> None:
    if not isinstance(task, Pool | GenerativeTask):
        kind = type(task).__name__
        raise InputError(f"task must be a SyntheticTask, GaussianMixture or Pool, not a {kind}")


def at_most(limit: int, name: str, values: Any) -> Any:
    """The items of an iterable, read no further than the limit. Anything else passes as it is."""
    if isinstance(values, str) or not np.iterable(values):
        return values
    listed = list(islice(values, limit + 1))
    if len(listed) > limit:
        raise InputError(f"{name} must hold at most {limit:,} numbers")
    return listed
