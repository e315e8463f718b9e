import itertools
import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import feyncalc_nn as fc


def task_with(fractions):
    count = len(fractions)
    return fc.GaussianMixture(
        np.zeros((count, 1)), [[1]], targets=range(count), fractions=fractions
    )


@pytest.mark.parametrize(
    ("fractions", "size", "counts"),
    [
        ((0.5, 0.5), 0, (0, 0)),
        ((0.5, 0.5), 1, (1, 0)),
        ((0.3, 0.7), 5, (2, 3)),
        ((0.7, 0.3), 5, (4, 1)),
        ((0.29, 0.71), 100, (29, 71)),
        ((0, 1), 7, (0, 7)),
        ((0.2, 0.3, 0.5), 7, (1, 2, 4)),
        ((0.3333333,) * 3, 20, (7, 7, 6)),
        ((1 / 3, 2 / 3), 3 * 10**14, (10**14, 2 * 10**14)),
        ((0.1, 0.9), 10**15, (10**14, 9 * 10**14)),
    ],
)
def test_counts(fractions, size, counts):
    assert task_with(fractions).counts(size) == counts


@given(st.lists(st.integers(0, 50), min_size=1, max_size=4).filter(any), st.integers(0, 10**15))
def test_counts_are_the_nearest_integers_with_the_right_sum(weights, size):
    quotas = [Fraction(size * weight, sum(weights)) for weight in weights]
    roundings = itertools.product(*({math.floor(q), math.ceil(q)} for q in quotas))

    def distance(counts):
        return sum((count - quota) ** 2 for count, quota in zip(counts, quotas, strict=True))

    counts = task_with([weight / sum(weights) for weight in weights]).counts(size)
    assert sum(counts) == size
    assert distance(counts) == min(distance(c) for c in roundings if sum(c) == size)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"p": 1.1}, "p must be at most 1"),
        ({"p": -0.1}, "p must be at least 0"),
        ({"p": math.nan}, "p must be finite"),
        ({"dim": 0}, "dim must be at least 1"),
        ({"dim": 2.5}, "dim must be an integer"),
        ({"targets": (1, 2, 3)}, "targets must have one item for each of the classes 0, 1"),
        ({"targets": (1, math.inf)}, "targets must be finite"),
        ({"targets": "-1,1"}, "targets must be a list"),
        ({"targets": {0: -1, 1: 1}}, "targets must be a list"),
        ({"fractions": 0.5}, "fractions must be a list"),
        ({"fractions": (0.5, 0.6)}, "fractions must sum to 1, not 1.1"),
        ({"fractions": (-0.5, 1.5)}, "fractions must be at least 0"),
        ({"test_class": 2}, "test_class: there is no class 2; the classes are 0, 1"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(fc.InputError, match=message):
        fc.SyntheticTask(**arguments)


@pytest.mark.parametrize("size", [-1, 2.5, math.nan, "4", 10**16])
def test_bad_sizes_are_refused(size):
    with pytest.raises(fc.InputError, match="size must be"):
        fc.SyntheticTask().counts(size)


def test_replace_changes_only_what_is_named():
    task = fc.SyntheticTask(0.7, 10, fractions=(0.25, 0.75), test_class="1")
    assert task.replace(targets=(0, 1)).settings() == {
        "data": "synthetic",
        "p": 0.7,
        "dim": 10,
        "classes": [0, 1],
        "targets": [0, 1],
        "fractions": [0.25, 0.75],
        "test_class": 1,
    }
    assert task.targets == (-1, 1)
    assert task.replace(test_class=0).test_index == 0
    assert task.replace(test_class=0) != task


@pytest.mark.parametrize(
    "task",
    [
        fc.SyntheticTask(),
        fc.SyntheticTask().draw_pool(5).subsample(np.int64(3)),
        fc.Pool.from_gram(np.eye(2), np.array(["a", "b"])),
        fc.GaussianMixture(np.eye(2), np.eye(2), classes=np.array([3, 5])),
    ],
    ids=["synthetic", "pool", "gram", "mixture"],
)
def test_tasks_are_immutable_values(task):
    copy = pickle.loads(pickle.dumps(task, protocol=4))
    assert copy == task
    assert hash(copy) == hash(task)
    assert json.loads(json.dumps(task.settings())) == task.settings()
    with pytest.raises(AttributeError, match="replace"):
        task.targets = (0, 1)
    arrays = [value for value in vars(copy).values() if isinstance(value, np.ndarray)]
    assert not any(array.flags.writeable for array in arrays)


@pytest.mark.parametrize("p", [0, 0.3, 0.8, 1])
def test_synthetic_pixels_are_independent_with_the_papers_means(p):
    n, rng = 20_000, np.random.default_rng(0)
    for class_index, sign in enumerate((1, -1)):
        inputs = fc.SyntheticTask(p, 6).sample(rng, class_index, n)
        assert set(np.unique(inputs)) <= {-1, 1}
        mean = sign * (2 * p - 1) * np.array([1, 1, 1, -1, -1, -1])
        covariance = 4 * p * (1 - p) * np.eye(6)
        np.testing.assert_allclose(inputs.mean(axis=0), mean, atol=5 / n**0.5)
        np.testing.assert_allclose(np.cov(inputs.T), covariance, atol=5 / n**0.5)


def test_a_drawn_pool_follows_the_task_and_the_seed():
    task = fc.SyntheticTask(0.9, 7, targets=(0, 2), fractions=(0.2, 0.8), test_class=1)
    pool = task.draw_pool([3, 5], seed=4)
    assert [len(members) for members in pool.members] == [3, 5]
    assert (pool.targets, pool.fractions, pool.test_index) == ((0, 2), (0.2, 0.8), 1)
    assert pool.fingerprint == task.draw_pool([3, 5], seed=4).fingerprint
    assert pool.fingerprint != task.draw_pool([3, 5], seed=5).fingerprint


def test_bad_sampling_arguments_are_named():
    task, rng = fc.SyntheticTask(), np.random.default_rng(0)
    with pytest.raises(fc.InputError, match="rng must"):
        task.sample(0, 0, 1)
    with pytest.raises(fc.InputError, match="class_index must be at most 1"):
        task.sample(rng, 2, 1)
    with pytest.raises(fc.InputError, match="seed must be at least 0"):
        task.draw_pool(3, seed=-1)
