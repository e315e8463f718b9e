"""Kernel regression the slow way, one training set at a time. None of this is the package's."""

import itertools

import numpy as np

OBSERVABLES = [
    "mean",
    "variance",
    "training-variance",
    "test-variance",
    "posterior-variance",
    "loss",
    "error",
]


def kernel(a, b, depth=0, sigma_v2=1.0, sigma_w2=1.0, sigma_b2=0.0):
    """The NNGP kernel of an erf network between the rows of a and b."""
    k = sigma_v2 * a @ b.T / a.shape[1] + sigma_b2
    p, q = (sigma_v2 * np.mean(x**2, axis=1) + sigma_b2 for x in (a, b))
    for layer in range(depth):
        gain = 2 / np.pi * (sigma_w2 if layer < depth - 1 else 1)
        k = gain * np.arcsin(2 * k / np.sqrt(np.outer(1 + 2 * p, 1 + 2 * q))) + sigma_b2
        p, q = (gain * np.arcsin(2 * x / (1 + 2 * x)) + sigma_b2 for x in (p, q))
    return k


def per_test_point(train, y, test, ridge, targets, target, **network):
    """The prediction, its posterior variance, and how wrong its class is."""
    inverse = np.linalg.pinv(
        kernel(train, train, **network) + ridge * np.eye(len(y)), rtol=1e-11, hermitian=True
    )
    cross = kernel(test, train, **network)
    prediction = cross @ inverse @ y
    prior = np.diag(kernel(test, test, **network))
    posterior = prior + ridge - np.sum(cross @ inverse * cross, axis=1)
    distances = abs(prediction[:, None] - np.array(targets))
    nearest = distances <= distances.min(axis=1, keepdims=True) + 1e-12
    return prediction, posterior, 1 - nearest[:, list(targets).index(target)] / nearest.sum(axis=1)


def average(cases, ridge, targets, target, **network):
    """Every observable, over cases of (chance, training inputs, y, test inputs, their chances)."""
    sums = np.zeros(5)
    for chance, train, y, test, chances in cases:
        f, posterior, wrong = per_test_point(train, y, test, ridge, targets, target, **network)
        terms = [chances @ f, (chances @ f) ** 2, chances @ f**2, chances @ posterior]
        sums += chance * np.array([*terms, chances @ wrong])
    mean, squared_mean, square, posterior, error = sums
    return {
        "mean": mean,
        "variance": square - mean**2,
        "training-variance": squared_mean - mean**2,
        "test-variance": square - squared_mean,
        "posterior-variance": posterior,
        "loss": square - 2 * target * mean + target**2,
        "error": error,
    }


def hypercube(p, dim):
    """Every noise pattern of ±1, and its chance."""
    corners = np.array(list(itertools.product((1.0, -1.0), repeat=dim)))
    return corners, np.where(corners > 0, p, 1 - p).prod(axis=1)


def whole_synthetic_task(p, dim, counts, ridge, targets=(-1, 1), test_index=0, **network):
    """Every observable, summed over all training sets and test points."""
    corners, chances = hypercube(p, dim)
    classes = np.repeat([0, 1], counts)
    y, signs, test = (
        np.array(targets)[classes],
        1 - 2 * classes[:, None],
        corners * (-1) ** test_index,
    )
    cases = (
        (chances[list(rows)].prod(), corners[list(rows)] * signs, y, test, chances)
        for rows in itertools.product(range(len(corners)), repeat=len(classes))
    )
    return average(cases, ridge, targets, targets[test_index], **network)


def whole_pool(inputs, labels, counts, ridge, targets, test_index=0, **network):
    """Every observable, summed over all training sets of a pool and the points that each leaves."""
    members = [np.flatnonzero(labels == c) for c in range(len(counts))]
    sets = list(itertools.product(*map(itertools.combinations, members, counts)))
    cases = []
    for parts in sets:
        rows = [row for part in parts for row in part]
        left = np.setdiff1d(members[test_index], rows)
        y, chances = np.array(targets)[labels[rows]], np.full(len(left), 1 / len(left))
        cases.append((1 / len(sets), inputs[rows], y, inputs[left], chances))
    return average(cases, ridge, targets, targets[test_index], **network)


def blobs(per_class, dim, seed=0):
    """Inputs of unequal norms around one centre a class, and their labels, shuffled."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(per_class)), per_class))
    centres = rng.normal(size=(len(per_class), dim))
    return 0.6 * centres[labels] + rng.normal(size=(len(labels), dim)), labels
