from functools import partial

import numpy as np
import pytest

import feyncalc_nn as fc
from feyncalc_nn.regression.cavity.curve import cavity_curve
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.regression.series.perturbative import series_terms
from feyncalc_nn.regression.validity import at_sizes, is_valid, validity_warnings

LINEAR = fc.Network()


def flagged(task, sizes, *, network=LINEAR, ridge=0.8, observable="mean", order=1):
    """The series, and whether it is trusted."""
    series = series_terms(
        fc.kernel_moments(task, network, order=order),
        targets=task.targets,
        test_index=task.test_index,
        counts=[task.counts(size) for size in sizes],
        ridge=ridge,
        observable=observable,
        order=order,
    ).sum(axis=0)
    curve = cavity_curve(Regression(task, network, ridge), sizes=sizes, observable=observable)
    return series, is_valid(series, curve, observable=observable, task=task)


@pytest.mark.parametrize(("source", "classes"), [("mnist", (2, 7)), ("fashion", (4, 6))])
def test_no_error_above_a_hundredth_is_missed(source, classes, request):
    pool = fc.load_data(request.getfixturevalue(source), classes=classes).subsample(200)
    sizes = [4, 10, 30, 100, 300]
    series, valid = flagged(pool, sizes, ridge=2)
    run = fc.simulate(pool, ridge=2, sizes=sizes, trials=300)
    harmful = np.abs(series - run.value) > 0.01
    assert harmful.any()
    assert valid.any()
    assert not np.any(harmful & valid)


@pytest.mark.parametrize(
    "observable",
    ["mean", "variance", "training-variance", "test-variance", "posterior-variance", "loss"],
)
def test_each_observable_is_trusted_early_and_not_late(observable):
    _, valid = flagged(fc.SyntheticTask(0.55, 400), [10, 400], ridge=0.1, observable=observable)
    assert valid.tolist() == [True, False]


def test_the_flag_follows_the_order():
    """Simulation gives 0.7815; orders 0, 1 and 2 give 0.830, 0.785 and 0.781."""
    flags = [flagged(fc.SyntheticTask(0.7), [50], order=order)[1][0] for order in range(3)]
    assert flags == [False, True, True]


@pytest.mark.parametrize("observable", ["mean", "variance", "loss"])
@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_the_flag_is_relative_to_the_targets(scale, observable):
    task, sizes = fc.SyntheticTask(0.6), [4, 10, 30, 100, 400]
    _, expected = flagged(task, sizes, observable=observable)
    _, valid = flagged(task.replace(targets=(-scale, scale)), sizes, observable=observable)
    assert 0 < expected.sum() < len(sizes)
    assert valid.tolist() == expected.tolist()


def test_the_series_is_trusted_at_one_and_two_points_where_it_is_the_better_theory():
    series, valid = flagged(fc.SyntheticTask(), [1, 2], ridge=0.1)
    assert series[0] == pytest.approx(-0.36 / 1.1)
    assert valid.all()


def test_nothing_is_trusted_without_both_values():
    task = fc.SyntheticTask()
    curve = cavity_curve(Regression(task, LINEAR, 0), sizes=[50, 200, 200])
    series = [-0.92, np.nan, curve.value[2]]
    assert is_valid(series, curve, observable="mean", task=task).tolist() == [False, False, True]


def test_the_warning_says_where_and_recommends_only_what_is_trusted():
    sizes, invalid = [400, 4, 100, 10], np.array([True, True, True, False])
    trusted = np.array([True, False, True, True])
    refuted, unconfirmed = validity_warnings(2, invalid, trusted, partial(at_sizes, sizes))
    assert "order 2 is not reliable from D = 100 on" in refuted
    assert "Use the resummed curve" in refuted
    assert "at D = 4:" in unconfirmed
    assert "resummed" not in unconfirmed
    assert at_sizes([4, 100, 400], np.array([True, False, True])) == "at D = 4, 400"
