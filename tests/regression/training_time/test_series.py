import numpy as np
import pytest

import feyncalc_nn as fc
from feyncalc_nn.regression.series.perturbative import series_terms
from feyncalc_nn.regression.training_time.series import terms_in_time

OBSERVABLES = ["mean", "variance", "training-variance", "test-variance", "loss"]


def terms(task, sizes, network=None, *, order=1, series=terms_in_time, **options):
    moments = fc.kernel_moments(task, network or fc.Network(), order=order)
    counts = [task.counts(size) for size in sizes]
    return series(
        moments, targets=task.targets, test_index=0, counts=counts, order=order, **options
    )


@pytest.mark.parametrize(
    ("p", "ridge", "size", "time", "means", "loss"),
    [
        (0.8, 0.8, 20, 0.1, [0.48210599, 0.47728591], 0.28228264),
        (0.8, 0.8, 20, 1, [0.83318593, 0.81285144], 0.06204850),
        (0.6, 0.01, 50, 0.7, [0.58918841, 0.49228848], 0.49571154),
        (0.6, 0.01, 50, 10, [0.67340067, 0.65986265], 0.43995676),
    ],
)
def test_reference_values(p, ridge, size, time, means, loss):
    task, options = fc.SyntheticTask(p, 50), {"ridge": ridge, "time": time}
    assert -np.cumsum(terms(task, [size], **options)) == pytest.approx(means, abs=6e-9)
    assert terms(task, [size], observable="loss", **options).sum() == pytest.approx(loss, abs=6e-9)


@pytest.mark.parametrize(
    ("observable", "time"),
    [("mean", 0), ("mean", 1e-7), ("mean", 0.3), ("mean", 1e300), ("variance", 1e300)],
)
def test_numbers_equal_the_closed_form_up_to_the_largest_size(observable, time):
    sizes, u = [1, 30, 10**6, 10**15], 0.6**2
    values = {"a": 1.5, "b": u, "K": (1 - u**2) / 50, "v": u * (1 - u) / 50, "y": -1}
    form = fc.derive(observable, time=True).total()
    expected = form(**values, D=sizes, t=min(time, 1e6))
    found = terms(fc.SyntheticTask(0.8, 50), sizes, ridge=0.5, time=time, observable=observable)
    assert found.sum(axis=0) == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("observable", OBSERVABLES)
def test_a_long_time_gives_the_static_series_of_general_classes(observable):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(60, 8)) + np.repeat(rng.normal(size=(3, 8)), 20, axis=0)
    pool = fc.Pool(inputs, np.repeat([0, 1, 2], 20), targets=[1, -2, 0.5])
    options = {"network": fc.Network(1), "ridge": 0.3, "observable": observable}
    static = terms(pool, [7], series=series_terms, **options)
    assert terms(pool, [7], time=500, **options) == pytest.approx(static, rel=1e-8)
