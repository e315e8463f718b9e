"""One trial of kernel regression: draw the points, fit every size, and measure the observable."""

import copy
import json
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from feyncalc_nn.kernels.protocol import Kernel
from feyncalc_nn.regression.simulation import fits, observables
from feyncalc_nn.regression.simulation.draws import Draw, test_points_for
from feyncalc_nn.regression.simulation.nesting import Chain, nest
from feyncalc_nn.regression.simulation.observables import DEGREE, Average
from feyncalc_nn.regression.simulation.problem import Problem
from feyncalc_nn.regression.simulation.solver import MAX_CONDITION, LeastRank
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
        by_kernel: dict[str, list[int]] = {}
        for case, regression in enumerate(problem.regressions):
            by_kernel.setdefault(json.dumps(regression.kernel.settings()), []).append(case)
        self.cases = list(by_kernel.values())
        self.kernels = [problem.regressions[cases[0]].kernel for cases in self.cases]

        source, degree = problem.source, DEGREE[problem.observable]
        self.nodes = source.nodes(degree) if problem.is_linear else None
        self.averaged = degree == 1 and self.nodes is None and source.can_average
        self._arrange(np.arange(len(problem.sizes)))
        sizes = [int(chain.sizes[-1]) for chain in self.dual]
        uses = trials * sum(size * (size + 2 * self.draws.test_points) for size in sizes)
        spare = memory - self.trial_bytes()
        self.matrices = source.matrices(self.draws, self.kernels, spare, uses)

    def settings(self) -> dict[str, Any]:
        return self.problem.settings()

    def prepare(self) -> Self:
        prepared = copy.copy(self)
        prepared.matrices = copy.copy(self.matrices)
        if self.dual:
            prepared.matrices.prepare(averages=self.averaged)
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
        rows = np.zeros((len(rngs), len(self.problem.regressions), len(self.problem.sizes) + 1, 2))
        # An overflow ends as a row that is not finite, which the runner refuses.
        with np.errstate(over="ignore", invalid="ignore"):
            for chains, fit_all in ((self.dual, self._dual), (self.primal, self._primal)):
                for chain in chains:
                    for case, average, used_limit in fit_all(draw, chain):
                        pairs = observables.pairs(
                            self.problem.observable, average, self.problem.target
                        )
                        rows[:, case, chain.positions] = pairs
                        if used_limit:
                            rows[:, case, -1, 0] = 1
        return rows

    def _dual(self, draw: Draw, chain: Chain) -> Iterator[tuple[int, Average, bool]]:
        problem, train = self.problem, draw.train[:, chain.order]
        targets, tested = self._targets(chain), self._tested(chain)
        among_train = self.matrices.between(train, train)
        with_test = None if self.averaged else self.matrices.between(draw.test, train)
        for index, (kernel, cases) in enumerate(zip(self.kernels, self.cases, strict=True)):
            matrices, least_rank = among_train(index), self._least_rank(kernel, train)
            if with_test is None:
                probes = self.matrices.average(index, train, matrices, tested)
            else:
                probes = with_test(index)
            for case in cases:
                ridge = problem.regressions[case].ridge
                scratch = matrices if case == cases[-1] else matrices.copy()
                fit = fits.DualFit(scratch, targets, chain.sizes, ridge, least_rank)
                if with_test is None:
                    average = Average((probes * fit.weights).sum(axis=1))
                elif problem.observable == "posterior-variance":
                    average = self._posterior(case, draw, chain, fit.explained(probes))
                else:
                    average = self._predict(chain, probes, fit)
                yield case, average, fit.used_limit
                del scratch, fit  # Or two would be held while the next is made.
            del matrices, probes

    def _primal(self, draw: Draw, chain: Chain) -> Iterator[tuple[int, Average, bool]]:
        train, test = self.draws.inputs(draw.train[:, chain.order]), self.draws.inputs(draw.test)
        for kernel, cases in zip(self.kernels, self.cases, strict=True):
            features, probes = fits.features(kernel, train), fits.features(kernel, test)
            explain = probes if self.problem.observable == "posterior-variance" else None
            for case in cases:
                ridge = self.problem.regressions[case].ridge
                fit = fits.PrimalFit(features, self._targets(chain), chain.sizes, ridge, explain)
                if fit.explained is None:
                    yield case, self._predict(chain, probes, fit), fit.used_limit
                else:
                    yield case, self._posterior(case, draw, chain, fit.explained), fit.used_limit
            del features, probes

    def _predict(
        self, chain: Chain, probes: np.ndarray, fit: fits.DualFit | fits.PrimalFit
    ) -> Average:
        task, values = self.problem.task, probes @ fit.weights
        if self.problem.observable == "error":
            scale = fit.term_sizes(probes)
            values = observables.mistakes(values, scale, task.targets, self.problem.target)
        return self._average(chain, values)

    def _posterior(self, case: int, draw: Draw, chain: Chain, explained: np.ndarray) -> Average:
        regression = self.problem.regressions[case]
        prior = regression.kernel.diagonal(self.draws.norms(draw.test))
        remaining = np.maximum(prior[..., None] - explained, 0)
        return self._average(chain, remaining + regression.ridge)

    def _average(self, chain: Chain, values: np.ndarray) -> Average:
        trained = np.cumsum(chain.classes == self.problem.task.test_index)[chain.sizes - 1]
        return Average.of(values, self.draws.held_out(trained))

    def _targets(self, chain: Chain) -> np.ndarray:
        return np.array(self.problem.task.targets)[chain.classes]

    def _tested(self, chain: Chain) -> np.ndarray:
        within = np.arange(chain.sizes[-1])[:, None] < chain.sizes
        return within & (chain.classes == self.problem.task.test_index)[:, None]

    def _least_rank(self, kernel: Kernel, train: np.ndarray) -> LeastRank:
        def least_rank(trial: int, size: int) -> int:
            points = train[trial, None, :size]
            if self.problem.task.dim is None:
                return fits.least_kernel_rank(kernel, self.draws.overlaps(points, points)[0])
            return fits.least_kernel_rank(kernel, fits.unitless_gram(self.draws.inputs(points)[0]))

        return least_rank

    def _arrange(self, positions: np.ndarray) -> None:
        """Plan a trial for the sizes at these positions."""
        problem = self.problem
        sizes, counts = np.array(problem.sizes)[positions], np.array(problem.counts)[positions]
        is_primal = sizes > problem.largest_dual
        self.dual = nest(counts[~is_primal], positions[~is_primal], counts.max(axis=0))
        self.primal = nest(counts[is_primal], positions[is_primal], counts.max(axis=0))
        sampled = 0 if self.averaged and not self.primal else test_points_for(int(sizes.max()))
        self.draws = problem.source.draws(counts, sampled, self.nodes)
        self.batch = self._batch()

    def trial_bytes(self) -> int:
        """The large arrays of one trial at its peak. It errs low, so that what fits is run."""
        problem, tested, dim = self.problem, self.draws.test_points, self.problem.task.dim or 0
        dual, primal = (
            max((int(c.sizes[-1]) for c in cs), default=0) for cs in (self.dual, self.primal)
        )
        drawn = 0 if problem.source.gathers else (max(problem.sizes) + tested) * dim
        # A solve and the average over the test point each hold two arrays with a column per size.
        columns = 2 * len(problem.sizes)
        # The posterior variance solves for each test point, and sums the squares cumulatively.
        solves = 3 * (problem.observable == "posterior-variance")

        def checked(rows: int) -> int:
            """The copies of a matrix that may be singular, whose condition is then estimated."""
            least = rows / MAX_CONDITION
            return 2 * any(
                least * problem.typical_diagonal(r) >= r.ridge for r in problem.regressions
            )

        # The overlaps, the kernel, and a copy of it if it serves several ridges.
        squares = 2 + any(cases[1:] for cases in self.cases) + checked(dual)
        in_dual = dual * (squares * dual + (2 + solves) * tested + dim + columns)
        # The inputs in order and their features; their scatter, and a copy that is factored.
        in_primal = dim * (2 * primal + (1 + solves) * tested + (2 + checked(primal)) * dim)
        return 8 * (drawn + max(in_dual, in_primal if primal else 0) + columns * tested)

    def _batch(self) -> int:
        problem = self.problem
        size = max((int(chain.sizes[-1]) for chain in self.dual), default=0)
        largest = max(int(chain.sizes[-1]) for chain in self.dual + self.primal)
        tested = self.draws.test_points
        # A pool's inputs are gathered for a whole batch only in the primal form.
        dim = 1 if problem.source.gathers and not self.primal else problem.task.dim or 1
        entries = (
            (size + tested) * (size + len(problem.sizes))
            + (largest + tested) * dim
            + bool(self.primal) * dim * (dim + len(problem.sizes))
            + 8 * len(problem.regressions) * len(problem.sizes)
        )
        return max(1, min(MAX_BATCH, BATCH_ENTRIES // entries))
