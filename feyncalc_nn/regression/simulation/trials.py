"""One trial of kernel regression: draw the points, fit every size, and measure the observable."""

import copy
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from feyncalc_nn.data.task import class_targets
from feyncalc_nn.kernels.protocol import Kernel
from feyncalc_nn.regression.definition import VARIANCES
from feyncalc_nn.regression.simulation import fits, observables
from feyncalc_nn.regression.simulation.draws import Draw, HeldOut, test_points_for
from feyncalc_nn.regression.simulation.gradient_flow import FlowFit, GradientFlow
from feyncalc_nn.regression.simulation.nesting import Chain, nest
from feyncalc_nn.regression.simulation.observables import DEGREE, Average
from feyncalc_nn.regression.simulation.problem import Problem
from feyncalc_nn.regression.simulation.solver import MAX_CONDITION, LeastRank
from feyncalc_nn.trials.experiment import Experiment

BATCH_ENTRIES = 2**20
"""Numbers in the largest arrays of a batch, unless one trial alone needs more."""

MAX_BATCH = 256

Fit = fits.DualFit | fits.PrimalFit | FlowFit


class RegressionTrials(Experiment):
    """A row has the shape (cases, sizes + 1, 2): a pair (a, b) for each size, and then one whose a
    is 1 if the least-squares limit was taken.

    The planned number of ``trials`` decides whether tables of the kernel are worth making.
    """

    with_variance = True

    def __init__(self, problem: Problem, *, memory: int, trials: int) -> None:
        self.problem = problem
        by_kernel: dict[str, list[int]] = {}
        for case, regression in enumerate(problem.regressions):
            by_kernel.setdefault(json.dumps(regression.kernel.settings()), []).append(case)
        self.cases = list(by_kernel.values())
        self.kernels = [problem.regressions[cases[0]].kernel for cases in self.cases]

        source, degree = problem.source, DEGREE[problem.observable]
        self.nodes = source.nodes(degree) if problem.is_linear and problem.is_scalar else None
        can_average = source.can_average and problem.is_scalar and trials > 0
        self.averaged = degree == 1 and self.nodes is None and can_average
        self.twins = (
            problem.observable in ("variance", "training-variance") and not problem.is_scalar
        )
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
        problem = self.problem
        rows = np.zeros((len(rngs), len(problem.regressions), len(problem.sizes) + 1, 2))
        estimate = observables.twin_pairs if self.twins else observables.pairs
        # An overflow ends as a row that is not finite, which the runner refuses.
        with np.errstate(over="ignore", invalid="ignore"):
            runs = [list(self._fits(rngs)) for _ in range(1 + self.twins)]
            for same in zip(*runs, strict=True):
                (chain, *_), (case, *_), averages, used_limit = zip(*same, strict=True)
                rows[:, case, chain.positions] = estimate(problem.observable, *averages)
                if any(used_limit):
                    rows[:, case, -1, 0] = 1
        return rows

    def _fits(
        self, rngs: Sequence[np.random.Generator]
    ) -> Iterator[tuple[Chain, int, Average, bool]]:
        """Draw the points of each trial, and measure every case on every chain."""
        draw = self.draws.draw(rngs)
        if any(regression.label_noise for regression in self.problem.regressions):
            shape = (draw.train.shape[1], self.problem.outputs)
            draw = replace(draw, noise=np.stack([rng.standard_normal(shape) for rng in rngs]))
        for chains, fit_all in ((self.dual, self._dual), (self.primal, self._primal)):
            for chain in chains:
                yield from ((chain, *result) for result in fit_all(draw, chain))

    def _dual(self, draw: Draw, chain: Chain) -> Iterator[tuple[int, Average, bool]]:
        problem, train = self.problem, draw.train[:, chain.order]
        among_train = self.matrices.between(train, train)
        with_test = None
        if self.draws.test_points and not self.averaged:
            with_test = self.matrices.between(draw.test, train)
        for index, (kernel, cases) in enumerate(zip(self.kernels, self.cases, strict=True)):
            matrices, least_rank = among_train(index), self._least_rank(kernel, train)
            if with_test:
                probes = with_test(index)
            elif self.averaged:
                probes = self.matrices.average(index, train, matrices, self._tested(chain))
            else:
                probes = np.triu(matrices) + np.triu(matrices, 1).swapaxes(1, 2)
            flow = GradientFlow(matrices, chain.sizes, primal=False)
            for case in cases:
                regression, targets = problem.regressions[case], self._targets(case, draw, chain)
                fit: Fit
                if regression.stops_early:
                    fit = flow.fit(targets, regression.ridge, regression.time)
                else:
                    scratch = matrices if case == cases[-1] else matrices.copy()
                    fit = fits.DualFit(scratch, targets, chain.sizes, regression.ridge, least_rank)
                    del scratch
                if self.averaged:
                    average = Average((probes * fit.weights).sum(axis=1)[..., None])
                elif problem.observable == "posterior-variance" and isinstance(fit, fits.DualFit):
                    average = self._posterior(case, draw, chain, fit.explained(probes))
                else:
                    average = self._predict(case, draw, chain, probes, fit)
                yield case, average, fit.used_limit
                del fit  # Or two would be held while the next is made.
            del matrices, probes, flow

    def _primal(self, draw: Draw, chain: Chain) -> Iterator[tuple[int, Average, bool]]:
        train, test = self.draws.inputs(draw.train[:, chain.order]), self.draws.inputs(draw.test)
        for kernel, cases in zip(self.kernels, self.cases, strict=True):
            features = fits.features(kernel, train)
            probes = fits.features(kernel, test) if self.draws.test_points else features
            explain = probes if self.problem.observable == "posterior-variance" else None
            flow = GradientFlow(features, chain.sizes, primal=True)
            for case in cases:
                regression = self.problem.regressions[case]
                ridge, targets = regression.ridge, self._targets(case, draw, chain)
                if regression.stops_early:
                    stopped = flow.fit(targets, ridge, regression.time)
                    yield case, self._predict(case, draw, chain, probes, stopped), False
                    continue
                fit = fits.PrimalFit(features, targets, chain.sizes, ridge, explain)
                if fit.explained is None:
                    yield case, self._predict(case, draw, chain, probes, fit), fit.used_limit
                else:
                    yield case, self._posterior(case, draw, chain, fit.explained), fit.used_limit
            del features, probes, flow

    def _predict(
        self, case: int, draw: Draw, chain: Chain, probes: np.ndarray, fit: Fit
    ) -> Average:
        """``probes`` are the test points' or, for the training loss, the training points'."""
        problem = self.problem
        values = (probes @ fit.weights).reshape(*probes.shape[:2], -1, problem.outputs)
        if problem.observable == "training-loss":
            residuals = values - self._targets(case, draw, chain)[:, :, None]
            running = np.cumsum((residuals**2).sum(axis=3), axis=1)
            losses = running[:, chain.sizes - 1, np.arange(len(chain.sizes))] / chain.sizes
            return Average(losses[..., None])
        classes = self._held_out(chain)
        if problem.observable in VARIANCES:
            return Average.of(values, classes)
        labels = np.repeat(list(problem.tested), [len(points.counted) for _, points in classes])
        truth = problem.source.targets(draw.test, labels)[:, :, None]
        if problem.observable == "loss":
            values = ((values - truth) ** 2).sum(axis=3, keepdims=True)
        elif problem.observable == "error":
            scale = fit.term_sizes(probes)
            scale = scale.reshape(values.shape) if scale.shape[2] > 1 else scale[..., None]
            if problem.outputs > 1:
                values = observables.outvoted(values, scale, truth)
            else:
                values = observables.mistakes(values, scale, class_targets(problem.task), truth)
        elif problem.outputs > 1:  # The mean is that of the point's own output.
            values = (values * truth).sum(axis=3, keepdims=True)
        return Average.of(values, classes)

    def _posterior(self, case: int, draw: Draw, chain: Chain, explained: np.ndarray) -> Average:
        regression = self.problem.regressions[case]
        prior = regression.kernel.diagonal(self.draws.norms(draw.test))
        remaining = np.maximum(prior[..., None] - explained, 0)
        return Average.of(remaining[..., None] + regression.ridge, self._held_out(chain))

    def _held_out(self, chain: Chain) -> list[tuple[float, HeldOut]]:
        return [
            (weight, self.draws.held_out(c, np.cumsum(chain.classes == c)[chain.sizes - 1]))
            for c, weight in self.problem.tested.items()
        ]

    def _targets(self, case: int, draw: Draw, chain: Chain) -> np.ndarray:
        """Those of the training points, with their noise."""
        targets = self.problem.source.targets(draw.train, self.drawn_classes)[:, chain.order]
        if draw.noise is None:
            return targets
        deviation = np.sqrt(self.problem.regressions[case].label_noise)
        return targets + deviation * draw.noise[:, chain.order]

    def _tested(self, chain: Chain) -> np.ndarray:
        within = np.arange(chain.sizes[-1])[:, None] < chain.sizes
        return within & np.isin(chain.classes, list(self.problem.tested))[:, None]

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
        untested = (self.averaged and not self.primal) or problem.observable == "training-loss"
        sampled = 0 if untested else test_points_for(int(sizes.max()))
        self.draws = problem.source.draws(counts, sampled, self.nodes)
        self.drawn_classes = np.repeat(np.arange(counts.shape[1]), counts.max(axis=0))
        self.batch = self._batch()

    def trial_bytes(self) -> int:
        """The large arrays of one trial at its peak. It errs low, so that what fits is run."""
        problem, tested, dim = self.problem, self.draws.test_points, self.problem.task.dim or 0
        dual, primal = (
            max((int(c.sizes[-1]) for c in cs), default=0) for cs in (self.dual, self.primal)
        )
        drawn = 0 if problem.source.gathers else (max(problem.sizes) + tested) * dim
        # A solve and the average over the test point each hold two arrays with a column per size.
        columns = 2 * len(problem.sizes) * problem.outputs
        # The posterior variance solves for each test point, and sums the squares cumulatively.
        solves = 3 * (problem.observable == "posterior-variance")

        def checked(rows: int) -> int:
            """The copies of a matrix that may be singular, whose condition is then estimated.

            An eigendecomposition takes more: its vectors, a copy, and LAPACK's work space.
            """
            if any(regression.stops_early for regression in problem.regressions):
                return 3
            least = rows / MAX_CONDITION
            return 2 * any(
                least * problem.typical_diagonal(r) >= r.ridge for r in problem.regressions
            )

        # The overlaps, the kernel, and a copy of it if it serves several ridges.
        squares = 2 + any(cases[1:] for cases in self.cases) + checked(dual)
        squares += problem.observable == "training-loss"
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
        columns = len(problem.sizes) * problem.outputs
        entries = (
            (size + tested) * (size + columns)
            + (largest + tested) * dim
            + bool(self.primal) * dim * (dim + columns)
            + 8 * len(problem.regressions) * len(problem.sizes)
        )
        return max(1, min(MAX_BATCH, BATCH_ENTRIES // entries))
