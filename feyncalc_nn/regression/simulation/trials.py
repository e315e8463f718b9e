"""One trial of kernel regression: draw the points, fit every size, and measure the observable."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from feyncalc_nn.data.generative import GenerativeTask
from feyncalc_nn.data.pool import Pool
from feyncalc_nn.data.synthetic import SyntheticTask
from feyncalc_nn.kernels.network import Network
from feyncalc_nn.regression.simulation import fits, observables
from feyncalc_nn.regression.simulation.draws import (
    Draw,
    Draws,
    FreshDraws,
    PoolDraws,
    quadrature,
    test_points_for,
)
from feyncalc_nn.regression.simulation.kernels import (
    MAX_TABLE_DIM,
    Kernels,
    PoolKernels,
    TabledKernels,
    can_average,
)
from feyncalc_nn.regression.simulation.nesting import Chain, nest
from feyncalc_nn.regression.simulation.observables import DEGREE, Average
from feyncalc_nn.regression.simulation.problem import Problem
from feyncalc_nn.regression.simulation.solver import LeastRank
from feyncalc_nn.trials.experiment import Experiment

BATCH_ENTRIES = 2**20
"""Numbers in the largest arrays of a batch, unless one trial alone needs more."""

MAX_BATCH = 256


class RegressionTrials(Experiment):
    """A row has the shape (cases, sizes + 1, 2): a pair (a, b) for each size, and then one whose a
    is 1 if the least-squares limit was taken."""

    with_variance = True

    def __init__(self, problem: Problem, *, memory: int, trials: int) -> None:
        self.problem = problem
        self.networks = list(dict.fromkeys(problem.networks))
        self.cases: list[list[int]] = [[] for _ in self.networks]
        indices = {network: index for index, network in enumerate(self.networks)}
        for case, network in enumerate(problem.networks):
            self.cases[indices[network]].append(case)

        task, degree = problem.task, DEGREE[problem.observable]
        self.nodes = quadrature(task, degree) if problem.is_linear else None
        self.averaged = degree == 1 and self.nodes is None and can_average(task)
        self._arrange(np.arange(len(problem.sizes)))
        self.kernels = self._choose_kernels(memory, trials)

    def settings(self) -> dict[str, Any]:
        return self.problem.settings()

    def prepare(self) -> Self:
        prepared = copy.copy(self)
        prepared.kernels = copy.copy(self.kernels)
        if self.dual:
            prepared.kernels.prepare(averages=self.averaged)
        return prepared

    def watched(self, error: np.ndarray) -> np.ndarray:
        return error[:, :-1]

    def needed(self, unfinished: np.ndarray) -> np.ndarray:
        # A size stops for all cases at once, so that they stay on the same trials.
        return np.tile(np.append(unfinished.any(axis=0), True), (len(unfinished), 1))

    def only(self, entries: np.ndarray) -> Self:
        narrowed = copy.copy(self)
        narrowed._arrange(np.flatnonzero(entries[0, :-1]))
        return narrowed

    def run(self, rngs: Sequence[np.random.Generator]) -> np.ndarray:
        draw = self.draws.draw(rngs)
        rows = np.zeros((len(rngs), len(self.problem.ridges), len(self.problem.sizes) + 1, 2))
        # An overflow ends as a row that is not finite, which the runner refuses.
        with np.errstate(over="ignore", invalid="ignore"):
            for chain in self.dual:
                self._run_dual(draw, chain, rows)
            for chain in self.primal:
                self._run_primal(draw, chain, rows)
        return rows

    def _run_dual(self, draw: Draw, chain: Chain, rows: np.ndarray) -> None:
        problem, train = self.problem, draw.train[:, chain.order]
        targets, tested = self._targets(chain), self._tested(chain)
        among_train = self.kernels.between(train, train)
        with_test = None if self.averaged else self.kernels.between(draw.test, train)
        for index, (network, cases) in enumerate(zip(self.networks, self.cases, strict=True)):
            matrices, least_rank = among_train(index), self._least_rank(network, train)
            if with_test is None:
                probes = self.kernels.average(index, train, matrices, tested)
            else:
                probes = with_test(index)
            for case in cases:
                scratch = matrices if case == cases[-1] else matrices.copy()
                fit = fits.DualFit(scratch, targets, chain.sizes, problem.ridges[case], least_rank)
                if with_test is None:
                    average = Average((probes * fit.weights).sum(axis=1))
                elif problem.observable == "posterior-variance":
                    average = self._posterior(case, draw, chain, fit.explained(probes))
                else:
                    average = self._predict(chain, probes, fit)
                self._record(rows[:, case], chain, average, fit.used_limit)

    def _run_primal(self, draw: Draw, chain: Chain, rows: np.ndarray) -> None:
        problem, posterior = self.problem, self.problem.observable == "posterior-variance"
        train, test = self.draws.inputs(draw.train[:, chain.order]), self.draws.inputs(draw.test)
        targets = self._targets(chain)
        for network, cases in zip(self.networks, self.cases, strict=True):
            features, probes = fits.features(network, train), fits.features(network, test)
            for case in cases:
                fit = fits.PrimalFit(
                    features,
                    targets,
                    chain.sizes,
                    problem.ridges[case],
                    probes if posterior else None,
                )
                if fit.explained is None:
                    average = self._predict(chain, probes, fit)
                else:
                    average = self._posterior(case, draw, chain, fit.explained)
                self._record(rows[:, case], chain, average, fit.used_limit)

    def _predict(
        self, chain: Chain, probes: np.ndarray, fit: fits.DualFit | fits.PrimalFit
    ) -> Average:
        task, values = self.problem.task, probes @ fit.weights
        if self.problem.observable == "error":
            scale = fit.term_sizes(probes)
            values = observables.mistakes(values, scale, task.targets, self.problem.target)
        return self._average(chain, values)

    def _posterior(self, case: int, draw: Draw, chain: Chain, explained: np.ndarray) -> Average:
        prior = self.problem.networks[case].diagonal(self.draws.norms(draw.test))
        remaining = np.maximum(prior[..., None] - explained, 0)
        return self._average(chain, remaining + self.problem.ridges[case])

    def _average(self, chain: Chain, values: np.ndarray) -> Average:
        trained = np.cumsum(chain.classes == self.problem.task.test_index)[chain.sizes - 1]
        return Average.of(values, self.draws.held_out(trained))

    def _record(self, rows: np.ndarray, chain: Chain, average: Average, used_limit: bool) -> None:
        problem = self.problem
        rows[:, chain.positions] = observables.pairs(problem.observable, average, problem.target)
        if used_limit:
            rows[:, -1, 0] = 1

    def _targets(self, chain: Chain) -> np.ndarray:
        return np.array(self.problem.task.targets)[chain.classes]

    def _tested(self, chain: Chain) -> np.ndarray:
        within = np.arange(chain.sizes[-1])[:, None] < chain.sizes
        return within & (chain.classes == self.problem.task.test_index)[:, None]

    def _least_rank(self, network: Network, train: np.ndarray) -> LeastRank:
        def least_rank(trial: int, size: int) -> int:
            points = train[trial, None, :size]
            if self.problem.task.dim is None:
                return fits.least_kernel_rank(network, self.draws.overlaps(points, points)[0])
            return fits.least_kernel_rank(network, fits.unitless_gram(self.draws.inputs(points)[0]))

        return least_rank

    def _arrange(self, positions: np.ndarray) -> None:
        """Plan a trial for the sizes at these positions."""
        problem, task = self.problem, self.problem.task
        sizes, counts = np.array(problem.sizes)[positions], np.array(problem.counts)[positions]
        is_primal = sizes > problem.largest_dual
        self.dual = nest(counts[~is_primal], positions[~is_primal], counts.max(axis=0))
        self.primal = nest(counts[is_primal], positions[is_primal], counts.max(axis=0))
        sampled = 0 if self.averaged and not self.primal else test_points_for(int(sizes.max()))
        self.draws: Draws
        if isinstance(task, Pool):
            self.draws = PoolDraws(task, counts, sampled)
        else:
            assert isinstance(task, GenerativeTask)
            self.draws = FreshDraws(task, counts, sampled, self.nodes)
        self.batch = self._batch()

    def _choose_kernels(self, memory: int, trials: int) -> Kernels:
        task, networks = self.problem.task, self.networks
        if isinstance(task, Pool):
            sizes = [int(chain.sizes[-1]) for chain in self.dual]
            used = trials * sum(size * (size + 2 * self.draws.test_points) for size in sizes)
            cached = used >= len(task) ** 2 and 8 * len(networks) * len(task) ** 2 <= memory
            return PoolKernels(self.draws, networks, task, cached)
        if (
            isinstance(task, SyntheticTask)
            and task.dim <= MAX_TABLE_DIM
            and not self.problem.is_linear
        ):
            return TabledKernels(self.draws, networks, task)
        return Kernels(self.draws, networks)

    def _batch(self) -> int:
        problem = self.problem
        size = max((int(chain.sizes[-1]) for chain in self.dual), default=0)
        largest = max(int(chain.sizes[-1]) for chain in self.dual + self.primal)
        tested = self.draws.test_points
        # A pool's inputs are gathered for a whole batch only in the primal form.
        dim = 1 if isinstance(problem.task, Pool) and not self.primal else problem.task.dim or 1
        entries = (
            (size + tested) * (size + len(problem.sizes))
            + (largest + tested) * dim
            + bool(self.primal) * dim * (dim + len(problem.sizes))
            + 8 * len(problem.ridges) * len(problem.sizes)
        )
        return max(1, min(MAX_BATCH, BATCH_ENTRIES // entries))
