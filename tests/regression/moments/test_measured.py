import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from support.cumulants import connected_multigraphs, count_points, partitions_with_weights

import feyncalc_nn as fc
from feyncalc_nn.kernels import gram
from feyncalc_nn.regression.moments import graph_sums, measured, tiles

RELU = fc.Network(2, "relu", sigma_w2=2, sigma_b2=0.1)
SHAPES = [shape for edges in (1, 2, 3) for shape in connected_multigraphs(edges)]


def random_pool(sizes, seed=0, dim=3):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    inputs = rng.normal(size=(len(labels), dim)) + 0.7 * labels[:, None]
    return fc.Pool(inputs, labels, targets=range(len(sizes)))


def brute_force(kernel, members, pairs, classes):
    """Each product of moments as one mean, over every tuple of distinct samples."""
    total = 0.0
    for weight, blocks in partitions_with_weights(pairs):
        entries = [((n, i), (n, j)) for n, block in enumerate(blocks) for i, j in block]
        points = sorted({point for entry in entries for point in entry})
        axes = dict(zip(points, np.ix_(*(members[classes[i]] for _, i in points)), strict=True))
        product, distinct = 1.0, np.ones(np.broadcast(0, *axes.values()).shape, bool)
        for a, b in entries:
            product = product * kernel[axes[a], axes[b]]
        for a, b in itertools.combinations(points, 2):
            distinct &= axes[a] != axes[b]
        total += weight * product[distinct].mean()
    return total


@pytest.fixture(scope="module")
def small():
    pool = random_pool((7, 8, 7))
    return pool, RELU.gram(pool.inputs), fc.kernel_moments(pool, RELU, order=2)


@pytest.mark.parametrize("pairs", SHAPES, ids=str)
def test_every_cumulant_equals_the_sum_over_distinct_samples(small, pairs):
    pool, kernel, moments = small
    patterns = [(0, 0, 0, 0), (1, 0, 0, 1), (0, 1, 0, 2), (2, 1, 0, 1), (1, 1, 2, 0), (0, 2, 2, 2)]
    for classes in {pattern[: count_points(pairs)] for pattern in patterns}:
        parts = moments.cumulant(pairs, classes)
        expected = np.zeros(3)
        expected[len(pairs) - 1] = brute_force(kernel, pool.members, pairs, classes)
        assert parts == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("tile", [2, 1024])
def test_a_replicate_is_the_estimate_without_one_group(monkeypatch, tile):
    monkeypatch.setattr(tiles, "TILE", tile)
    pool = random_pool((31, 24))
    moments = fc.kernel_moments(pool, RELU, order=2)
    layout = tiles.Tiles(pool, RELU)
    monkeypatch.undo()
    assert len(moments.replicates()) == 10
    assert np.all(layout.point_kept[:, 1:].sum(axis=1) == 9)
    rows = layout.order[layout.point_kept[:, 4] == 1]
    labels = np.isin(rows, pool.members[1]).astype(int)
    smaller = fc.kernel_moments(fc.Pool(pool.inputs[rows], labels), RELU, order=2)
    for pairs, classes in itertools.product(SHAPES, [(0, 0, 0, 0), (0, 1, 1, 0), (1, 0, 0, 0)]):
        expected = smaller.cumulant(pairs, classes)
        assert moments.replicates()[3].cumulant(pairs, classes) == pytest.approx(
            expected, abs=1e-12
        )


def test_estimates_are_unbiased_and_their_errors_are_the_scatter_between_pools():
    task, pools = fc.SyntheticTask(0.8, 6), 150
    exact = fc.kernel_moments(task, order=1)
    samples = [fc.kernel_moments(task.draw_pool(20, seed), order=1) for seed in range(pools)]
    for pairs in [((0, 1),), ((0, 1), (0, 1)), ((0, 1), (0, 2))]:
        values = np.array([sum(sample.cumulant(pairs, (0, 0, 1))) for sample in samples])
        errors = np.array([sample.standard_error(pairs, (0, 0, 1)) for sample in samples])
        truth = float(sum(exact.cumulant(pairs, (0, 0, 1))))
        assert abs(values.mean() - truth) < 4 * values.std() / np.sqrt(pools)
        # The jackknife counts the pairs' own noise twice, so on a small pool it errs upwards.
        assert 0.8 < np.sqrt(np.mean(errors**2)) / values.std() < 1.6


@pytest.mark.parametrize("order", [0, 1])
def test_lower_orders_agree_with_order_two(small, order):
    pool, _, full = small
    moments = fc.kernel_moments(pool, RELU, order=order)
    for pairs in SHAPES:
        expected = full.cumulant(pairs, (0, 1, 0, 2))[: order + 1]
        assert moments.cumulant(pairs, (0, 1, 0, 2)) == pytest.approx(expected, abs=1e-13)


def test_a_gram_matrix_gives_what_its_inputs_give(small):
    pool, kernel, expected = small
    labels = np.empty(len(pool), int)
    for c, members in enumerate(pool.members):
        labels[members] = c
    moments = fc.kernel_moments(fc.Pool.from_gram(kernel, labels, targets=(0, 1, 2)), order=2)
    for pairs in SHAPES:
        classes = (0, 1, 1, 2)
        assert moments.cumulant(pairs, classes) == pytest.approx(expected.cumulant(pairs, classes))


def test_a_large_offset_costs_the_third_cumulant_no_digits(small):
    triangle = ((0, 1), (0, 2), (1, 2))
    plain, offset = (
        fc.kernel_moments(small[0], fc.Network(sigma_b2=bias), order=2).cumulant(
            triangle, (0, 0, 1)
        )
        for bias in (0, 1e6)
    )
    assert offset == pytest.approx(plain, rel=1e-7)


def test_without_the_mean_shift_the_map_is_linearised_about_the_measured_overlaps():
    pool, network = fc.SyntheticTask(0.8, 20).draw_pool(40, 0), fc.Network(1)
    overlaps = fc.kernel_moments(pool)
    moments = fc.kernel_moments(pool, network, mean_shift=False)
    for mapped, plain in [(moments, overlaps), (moments.replicates()[2], overlaps.replicates()[2])]:
        mean = plain.cumulant([(0, 1)], (0, 0))[0]
        slope = 4 / np.pi / np.sqrt(9 - 4 * mean**2)
        variance = slope**2 * plain.cumulant([(0, 1), (0, 1)], (0, 0))[1]
        value = 2 / np.pi * np.arcsin(2 * mean / 3)
        assert mapped.cumulant([(0, 1)], (0, 0)) == pytest.approx((value, 0))
        assert mapped.cumulant([(0, 1), (0, 1)], (0, 0)) == pytest.approx((0, variance))
    assert moments.settings()["mean_shift"] is False


def test_settings_and_pickling(small):
    moments = pickle.loads(pickle.dumps(small[2]))
    assert moments.cumulant([(0, 1)], (0, 1)) == small[2].cumulant([(0, 1)], (0, 1))
    assert moments.settings() == {
        "order": 2,
        "method": "measured",
        "mean_shift": True,
        "pool_sizes": [7, 8, 7],
        "jackknife_groups": 7,
    }


@pytest.mark.parametrize("order", [1, 2])
def test_the_memory_estimate_covers_what_is_allocated(monkeypatch, order):
    monkeypatch.setattr(tiles, "TILE", 128)  # As small against this pool as against a real one.
    monkeypatch.setattr(gram, "COLUMNS_AT_ONCE", 128)
    pool = random_pool((700, 700))
    tracemalloc.start()
    fc.kernel_moments(pool, order=order)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * graph_sums.memory_needed([700, 700], order + 1)
    assert graph_sums.memory_needed([7000, 7000], order + 1) < measured.MAX_BYTES


@pytest.mark.parametrize(
    ("sizes", "order", "message"),
    [
        ((20, 20), 3, "at most 2 on a pool"),
        ((20, 6), 2, "at least 7 points of each class .* class 1 has 6"),
        ((4, 20), 1, "at least 5 points"),
        ((15000, 15000), 2, "30,000 points .* GiB.*subsample"),
    ],
)
def test_refusals(sizes, order, message):
    with pytest.raises(fc.InputError, match=message):
        fc.kernel_moments(random_pool(sizes), order=order)


def test_overflow_is_refused():
    moments = fc.kernel_moments(random_pool((9, 9)), fc.Network(sigma_v2=1e200))
    with pytest.raises(fc.InputError, match="overflow"):
        moments.cumulant([(0, 1), (0, 1)], (0, 0))
