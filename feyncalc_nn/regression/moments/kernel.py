"""From a task and a network to the cumulants of the kernel."""

from functools import partial

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn.data.mixture import GaussianMixture
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.synthetic import SyntheticTask
from feyncalc_nn.data.task import Task
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.network import Network, check_network
from feyncalc_nn.regression.moments.base import KernelMoments
from feyncalc_nn.regression.moments.gaussian import GaussianOverlaps
from feyncalc_nn.regression.moments.mapped import AffineMoments, ExpandedMoments, Overlaps, as_typed
from feyncalc_nn.regression.moments.measured import MeasuredMoments, PoolEstimates
from feyncalc_nn.regression.moments.synthetic import overlap_cumulant

MAX_EXPANDED_ORDER = 5
"""A non-linear network on the synthetic task. A linear one has no limit."""
MAX_MIXTURE_ORDER = 5
MAX_EXPANDED_MIXTURE_ORDER = 3


def kernel_moments(
    task: Task, network: Network | None = None, *, order: int = 1, mean_shift: bool = True
) -> KernelMoments:
    """The cumulants of the network's kernel that a theory of the given order needs.

    On a synthetic task or a Gaussian mixture they are exact for a linear network (the default),
    and otherwise expanded in 1/N_dim. On a pool they are measured, over distinct samples.

    ``mean_shift=False`` is the approximation of Lindner et al., (55) to (58): the kernel map is
    linearised about the mean overlaps, so their fluctuations do not move the mean kernel.
    """
    network = Network() if network is None else check_network(network)
    order = _checks.integer("order", order)
    if not isinstance(mean_shift, bool | np.bool_):
        raise InputError(f"mean_shift must be True or False, not {mean_shift!r}")
    linear = network.affine is not None

    if isinstance(task, Pool):
        if mean_shift or linear:
            return MeasuredMoments(PoolEstimates(task, network, order))
        return MeasuredMoments(PoolEstimates(task, Network(), order), linearised=network)

    overlaps: Overlaps
    if isinstance(task, SyntheticTask):
        overlaps = partial(overlap_cumulant, u=(2 * as_typed(task.p) - 1) ** 2, dim=task.dim)
        highest = order if linear else MAX_EXPANDED_ORDER
    elif isinstance(task, GaussianMixture):
        overlaps = GaussianOverlaps(task)
        highest = MAX_MIXTURE_ORDER if linear else MAX_EXPANDED_MIXTURE_ORDER
    else:
        raise InputError(
            f"task must be a SyntheticTask, GaussianMixture or Pool, not a {type(task).__name__}"
        )
    if order > highest:
        raise InputError(
            f"order must be at most {highest} for a {'' if linear else 'non-'}linear network "
            f"on a {type(task).__name__}, not {order}"
        )

    if network.affine is not None:
        return AffineMoments(overlaps, network.affine, len(task.classes), order)
    return ExpandedMoments(
        overlaps,
        network,
        len(task.classes),
        order,
        mean_shift=bool(mean_shift),
        fixed_norms=isinstance(task, SyntheticTask),
    )
