"""The cavity theory at finite times. Its equations hold unchanged at a complex ridge.

They are solved at the nodes of one contour, which serves up to four decades of times.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from feyncalc_nn._arrays import Floats
from feyncalc_nn.regression.cavity.curve import (
    AT_PEAK,
    NEAR_PEAK,
    add_sample,
    cavity_curve,
    settings_of,
    solve_sizes,
)
from feyncalc_nn.regression.cavity.ladder import Cavity, NoSolution, per_site
from feyncalc_nn.regression.cavity.observables import Predictions
from feyncalc_nn.regression.cavity.report import CavityCurve, SizeRecord, report
from feyncalc_nn.regression.cavity.solver import Solver
from feyncalc_nn.regression.cavity.subsamples import DEFAULT_MEMORY, Effort, pools_for
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.regression.training_time.between_sets import Influence, training_variances
from feyncalc_nn.regression.training_time.contour import Complexes, Rule, hyperbola
from feyncalc_nn.regression.training_time.ladder import Node, covariances

SETTLED = 40.0
"""No rate is below the ridge, so once ridge × time is this large, training has ended in floats."""
WIDEST_SPAN = 1e4
"""The largest ratio of times on one contour. The cost grows as the square of its logarithm."""
EFFORT = Effort(bytes_per_entry=400, usual_points=1250, total_points=5000)
"""Each node keeps a matrix, and each pair of nodes costs about as much as a static size."""
_POOL_TOLERANCE, _POOL_FREE_TOLERANCE = 1e-4, 1e-7
"""The relative error of the rule on any one mode."""
_WITHOUT_LADDER = ("mean", "training-variance")
"""These need no variance at each site."""
_DIVERGES = "at so long a time the variance diverges, as this is the interpolation peak"

Counts = tuple[int, ...]


def has_ended(regression: Regression, time: float) -> bool:
    """Whether the flow has reached the static fit by this time."""
    return time == math.inf or regression.ridge * time >= SETTLED


def curve_at_own_time(regression: Regression, observable: str, **options: Any) -> CavityCurve:
    """The `cavity_curve` of a regression that may stop early."""
    times = [regression.time]
    return curves_in_time(regression, observable, times=times, **options)[regression.time]


def curves_in_time(
    regression: Regression,
    observable: str,
    *,
    times: Sequence[float],
    sizes: Sequence[int],
    seed: int = 0,
    memory: int = DEFAULT_MEMORY,
) -> dict[float, CavityCurve]:
    """The `cavity_curve` at each of these times, in place of the regression's own."""
    ended = {time for time in times if has_ended(regression, time)}
    curves = {}
    if ended:
        static = cavity_curve(regression, observable, sizes=sizes, seed=seed, memory=memory)
        curves = dict.fromkeys(ended, static)
    if not (running := sorted(set(times) - ended)):
        return curves
    pools = pools_for(regression.task, memory, EFFORT)
    tolerance = _POOL_TOLERANCE if pools else _POOL_FREE_TOLERANCE
    rule_for = cache(lambda window: hyperbola(np.array(window), tolerance))
    records: dict[tuple[float, Counts], SizeRecord] = {}

    def add(solver: Solver, point: SizeRecord) -> None:
        fresh = {time: SizeRecord(point.counts, point.plan) for time in running}
        own = {time: records.setdefault((time, point.counts), fresh[time]) for time in running}
        for window in _windows(running):
            # A time without an answer must not choose the contour, and so spoil those before it.
            while window and (cause := _obstacle(solver, point.counts, observable, window[-1])):
                own[window.pop()].refusal = cause
            if not window:
                continue
            rule = rule_for(tuple(window))
            try:
                found = _measure(solver, point.counts, observable, np.array(window), rule)
                for time, sample in zip(window, found, strict=True):
                    add_sample(own[time], *sample)
            except NoSolution as failure:
                for time in window:
                    own[time].refusal = str(failure)

    points = solve_sizes(regression, pools, sizes, seed, memory, add)
    for window in _windows(running):
        nodes = len(rule_for(tuple(window)).nodes)
        # A node costs about three static solutions, and a pair of nodes a quarter of one.
        repeats = nodes * (3 + nodes / 4 * (observable != "mean"))
        for time in window:
            at = {n: x if x.refusal else records[time, x.counts] for n, x in points.items()}
            curve = report(pools, at, sizes, observable, settings_of(pools, seed, memory))
            curves[time] = replace(curve, work=round(curve.work * repeats / len(window)))
    # The notes bound the error from subsampling, so those of the worst time hold for all.
    worst = max((curves[time] for time in running), key=lambda curve: curve.pool_error.max())
    shared = [note for note in worst.notes if note not in worst.warnings]
    return curves | {t: replace(curves[t], notes=(*shared, *curves[t].warnings)) for t in running}


def _obstacle(solver: Solver, counts: Counts, observable: str, time: float) -> str | None:
    """Why there is no value at this time: the static fit that it resembles has none."""
    if not time:
        return None
    static = solver.with_ridge(solver.given_ridge + 1 / time)
    if static.is_ridgeless:
        return "the time is so long that rounding decides; use the time inf"
    if (distance := static.distance_to_peak(counts)) < AT_PEAK:
        return _DIVERGES
    try:
        if distance < NEAR_PEAK:
            static.measure(counts, {observable})
    except NoSolution:
        return _DIVERGES
    return None


def _windows(times: list[float]) -> Iterator[list[float]]:
    """Ascending times in groups of about equal span. The time 0 joins the first."""
    logs = np.log([time or min(filter(None, times), default=1) for time in times])
    count = max(math.ceil(np.ptp(logs) / math.log(WIDEST_SPAN) - 1e-9), 1)
    places = np.digitize(logs, np.linspace(logs[0], logs[-1], count + 1)[1:-1])
    return (np.array(times)[places == place].tolist() for place in np.unique(places))


def _measure(
    solver: Solver, counts: Counts, observable: str, times: Floats, rule: Rule
) -> list[tuple[dict[str, Any], bool, float]]:
    """For each time: the values, whether rare inputs dominate, and the distance to the peak."""
    # In what it has learnt, the flow at the time t resembles the static fit at the ridge + 1/t.
    rates = 1 / np.where(times > 0, times, times[times > 0].min(initial=1))
    alike = [solver.with_ridge(solver.given_ridge + rate) for rate in rates]
    ridges = (solver.given_ridge + rule.nodes) / solver.scale
    tallies = [solver.start_tally({observable}) for _ in times]
    for tested in [{}] if observable == "training-loss" else solver.test_groups():
        nodes: list[Node] = []
        pulls: list[Influence] = []
        for cavity in _solve(alike[-1], ridges, counts, list(tested)):
            nodes.insert(0, Node(cavity, with_response=observable not in _WITHOUT_LADDER))
            if observable in ("training-variance", "test-variance"):
                pulls.insert(0, Influence(cavity, list(tested), solver.population))
        if pulls:
            cavities, noise = [node.cavity for node in nodes], solver.label_noise
            parts = training_variances(cavities, pulls, rule, tested, solver.population, noise)
            for tally, part in zip(tallies, parts, strict=True):
                tally["training-variance"] += part
        if tested:
            for n, c, predicted in _predictions(
                nodes, rule, solver.label_noise, observable, tested
            ):
                solver.add_class(tallies[n], predicted, c, tested[c], observable == "error")
        else:
            losses = _training_loss(nodes, rule, solver.label_noise)
            for tally, loss in zip(tallies, losses, strict=True):
                tally["training-loss"] = loss
    nearest = abs(np.log(abs(rule.nodes) / rates[:, None])).argmin(axis=1)
    return [
        (
            solver.in_user_units(tally, {observable}),
            time > 0 and static.dominated_by_rare_inputs(nodes[k].cavity),
            static.distance_to_peak(counts) if time > 0 else math.inf,
        )
        for time, tally, static, k in zip(times, tallies, alike, nearest, strict=True)
    ]


def _solve(
    solver: Solver, ridges: Complexes, counts: Counts, tested: list[int]
) -> Iterator[Cavity]:
    """The solution at each ridge, from the last, where little is learnt, back to the first.

    The scalar theory gives the scale of each start, and the solutions before it give the profile.
    """
    modes, size = solver.modes(counts), solver.distinct(counts)
    solver.check_resolved(size, modes)
    unlearnt: complex = modes.unlearnt(0, solver.ridge)
    profile = trend = solver.variability / unlearnt
    for n, ridge in enumerate(ridges[::-1]):
        unlearnt = modes.unlearnt_at(size, ridge, unlearnt)
        cavity = solver.solve_at(ridge, counts, ridge + trend * unlearnt, tested)
        before, profile = profile, (cavity.effective_ridge - ridge) / unlearnt
        # Beside a much larger ridge, the solution does not resolve the profile.
        resolved = abs(unlearnt) > 1e-3 * abs(ridge)
        profile = profile if resolved else before
        trend = 2 * profile - before if n else profile
        yield cavity


def _predictions(
    nodes: list[Node], rule: Rule, noise: float, observable: str, tested: dict[int, float]
) -> Iterator[tuple[int, int, Predictions]]:
    """For each time and tested class, by their numbers: the Gaussians at its test points."""
    cavity, outputs = nodes[0].cavity, nodes[0].residual.shape[1]
    met = cavity.tested
    classes = per_site(np.arange(len(cavity.classes)), cavity.classes)[met.site]
    chosen = np.isin(classes, list(tested)) & (met.weight > 0)
    sites, classes, targets = met.site[chosen], classes[chosen], cavity.targets[met.site[chosen]]
    kept = np.array([node.cavity.tested.kept[chosen] for node in nodes])
    learnt = (rule.weights @ [node.cavity.tested.learnt[chosen] for node in nodes]).real
    means = kept[..., None] * np.array([node.cavity.mean[sites] for node in nodes])
    means = np.tensordot(rule.weights, means, 1).real + learnt[..., None] * targets
    spreads = np.zeros((*learnt.shape, 1, 1))
    if observable not in _WITHOUT_LADDER:
        spreads = covariances(nodes, rule, kept, sites, noise, full=observable == "error")
        diagonal = np.einsum("tsii->tsi", spreads)
        passed_on = noise * (learnt * cavity.unit) ** 2 / np.maximum(met.copies[chosen], 1)
        diagonal[...] = np.maximum(diagonal, 0) + passed_on[..., None] * outputs / diagonal.shape[2]
    weights = met.weight[chosen]
    for n, (mean, spread) in enumerate(zip(means, spreads, strict=True)):
        for c in tested:
            own = classes == c
            yield n, c, Predictions(weights[own], targets[own], mean[own], spread[own], cavity.unit)


def _training_loss(nodes: list[Node], rule: Rule, noise: float) -> Floats:
    """⟨k²(e² + V + σ²/n) + σ²(1 − 1/n)⟩ at each time, where k e is a training point's residual."""
    cavity = nodes[0].cavity
    met, counts = cavity.trained, np.array(cavity.counts, dtype=float)
    kept = np.array([node.cavity.trained.kept for node in nodes])
    # A rule gives the change since the time 0, when the residual was the whole target.
    targets, outputs = cavity.targets[met.site], cavity.targets.shape[1]
    changes = kept[..., None] * np.array([node.residual[met.site] for node in nodes]) - targets
    residuals = targets + np.tensordot(rule.weights, changes, 1).real
    left = 1 + (rule.weights @ (kept - 1)).real
    spread = np.maximum(covariances(nodes, rule, kept, met.site, noise, full=False)[..., 0, 0], 0)
    noisy = noise * outputs * (1 - (1 - left**2) / met.copies)
    shares = per_site(counts / counts.sum(), cavity.classes)[met.site] * met.weight
    return ((residuals**2).sum(axis=2) + spread / cavity.unit / cavity.unit + noisy) @ shares
