"""The time that trials take, predicted from their sizes so that no result depends on a clock.

The constants are seconds on one core of the machine in docs/performance.md.
"""

import numpy as np

from feyncalc_nn.data.mixture import GaussianMixture
from feyncalc_nn.kernels.activations.duals import CLOSED_FORMS
from feyncalc_nn.kernels.layers import Activation, leaves
from feyncalc_nn.kernels.protocol import Kernel, input_form
from feyncalc_nn.regression.simulation.trials import RegressionTrials

_CALL = 3e-5
"""Drawing one class, or solving for one regression, however small."""
_MULTIPLY = 1.5e-10
"""One multiplication and addition inside BLAS."""
_PASS = 1.5e-8
"""Moving one number through a few NumPy operations."""
_CLOSED_FORM, _QUADRATURE = 4e-8, 8e-7
"""One entry through one activation."""
_QUADRATURE_CALL = 4e-3
"""One call of an activation without a closed form, however few its entries."""


def setup_seconds(experiment: RegressionTrials) -> float:
    """For ``prepare``, which may evaluate the kernel on a pool."""
    task = experiment.problem.task
    if not experiment.dual or not (_is_cached(experiment) or experiment.averaged):
        return 0.0
    points = sum(map(len, getattr(task, "members", ())))
    return points**2 / 2 * sum(_entry_seconds(k, task.dim or 0) for k in experiment.kernels)


def trial_seconds(experiment: RegressionTrials) -> float:
    """For one trial of every regression."""
    problem, tested = experiment.problem, experiment.draws.test_points
    dim, cases, cached = problem.task.dim or 0, len(problem.regressions), _is_cached(experiment)
    inputs = (sum(experiment.draws.counts) + tested) * dim
    seconds = _CALL * len(problem.task.classes)
    if isinstance(problem.task, GaussianMixture):
        seconds += inputs * (3 * _PASS + dim * _MULTIPLY)
    elif not cached or experiment.primal:
        seconds += inputs * _PASS
    entry = sum(_PASS if cached else _entry_seconds(k, dim) for k in experiment.kernels)
    if not cached:
        seconds += _QUADRATURE_CALL * sum(_activations(k).count(False) for k in experiment.kernels)
    flows = any(regression.stops_early for regression in problem.regressions)
    for chain in experiment.dual + experiment.primal:
        size, steps = int(chain.sizes[-1]), len(chain.sizes)
        columns = steps * problem.outputs
        probes = size if problem.observable == "training-loss" else tested
        solved = columns + 2 * tested * (problem.observable == "posterior-variance")
        if chain in experiment.dual:
            seconds += size * (size / 2 + tested) * entry
            fit = _CALL + size**2 * (_PASS / 2 + (size / 4 + solved) * _MULTIPLY)
            fit += probes * size * (_PASS / 2 + columns * _MULTIPLY)
        else:
            fit = steps * (_CALL + dim**2 * (_PASS + dim / 4 * _MULTIPLY))
            fit += dim * ((size + solved) * dim + probes * columns) * _MULTIPLY
        if flows:
            # The cases share each eigendecomposition, and then cost two products with it.
            rows = chain.sizes if chain in experiment.dual else np.full(steps, dim)
            spectra = rows**2.0 * (8 * _PASS + 2 * rows * _MULTIPLY)
            spectra += (chain in experiment.primal) * chain.sizes * dim**2 * _MULTIPLY / 2
            seconds += len(experiment.kernels) * float(spectra.sum())
            fit = float(np.sum(rows**2.0)) * (_PASS / 5 + 2 * problem.outputs * _MULTIPLY)
            fit += probes * int(rows[-1]) * (_PASS / 2 + columns * _MULTIPLY)
        seconds += cases * (fit + 6 * probes * columns * _PASS)
    return seconds * (1 + experiment.twins)


def _is_cached(experiment: RegressionTrials) -> bool:
    return getattr(experiment.matrices, "cached", False)


def _entry_seconds(kernel: Kernel, dim: int) -> float:
    if input_form(kernel):
        return _CLOSED_FORM + 10 * dim * _MULTIPLY
    mapped = sum(_CLOSED_FORM if closed else _QUADRATURE for closed in _activations(kernel))
    return _CLOSED_FORM + dim * _MULTIPLY / 2 + mapped


def _activations(kernel: Kernel) -> list[bool]:
    """For each activation, whether it has a closed form."""
    layers = leaves(getattr(kernel, "layers", ()))
    return [leaf.function in CLOSED_FORMS for leaf in layers if isinstance(leaf, Activation)]
