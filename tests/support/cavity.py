"""The cavity equations written out densely, sharing no code with the package."""

import numpy as np
from scipy.stats import binom, hypergeom, norm


def on_pool(K, labels, targets, counts, ridge, test):
    """Mean, variance, loss and error from full inverses. Two classes have the targets ∓1."""
    same = labels[:, None] == labels
    average = same / same.sum(axis=0)
    rho = np.maximum(np.array(counts)[labels] / (same.sum(axis=0) - (labels == test)), 1e-7)
    y, h = np.array(targets, dtype=float)[labels], np.diag(K).copy()
    for _ in range(200):
        r = (ridge + (1 - rho) * h) / rho
        A = np.linalg.inv(K + np.diag(r))
        G = K - K @ A @ K
        centred = np.diag(G - 2 * G @ average + average @ G @ average)
        h, before = centred / (r * np.diag(A)), h
        if np.allclose(ridge + h, ridge + before, rtol=1e-7, atol=0):
            break
    W = -A / np.diag(A)[:, None]
    np.fill_diagonal(W, 0)
    f = W @ y
    We, scatter = W * (y - f), (1 - rho) / rho

    def squared_deviations(M):
        """About the average over the other points of each class."""
        others = same.sum(axis=0) - same
        return (M - M @ same / others) ** 2 * (1 - np.eye(len(M)))

    ladder = squared_deviations(W) * scatter
    V = np.linalg.solve(np.eye(len(K)) - ladder, squared_deviations(We) @ scatter)
    f, V, y = (values[labels == test] for values in (f, V, y))
    return {
        "mean": f.mean(),
        "variance": f.var() + V.mean(),
        "loss": np.mean((y - f) ** 2 + V),
        "error": norm.cdf(-y * f / np.sqrt(V)).mean(),
    }


def on_shells(kernel, p, dim, size, ridge):
    """The same for the label +1 of the synthetic task and an odd kernel, with levels 0 and 1."""
    n = np.arange(dim + 1)
    pi = binom.pmf(n, dim, p)
    a, b, o = np.meshgrid(n, n, n, indexing="ij")
    weights = hypergeom.pmf(o, dim, a, b)
    k = kernel(np.clip((dim - 2 * (a + b - 2 * o)) / dim, -1, 1))
    o = o - a * b / dim
    spread = np.sqrt((dim - 1) * np.sum(weights * o**2, axis=2))
    levels = [np.sum(weights * k, axis=2), np.sum(weights * k * o, axis=2) / (spread + 1e-300)]
    h = np.ones(dim + 1)
    for _ in range(500):
        t = size * pi / (ridge + h)
        G0, G1 = (np.linalg.solve(np.eye(dim + 1) + L * t, L) for L in levels)
        learnt = np.diag(levels[0] - G0) + (dim - 1) * np.diag(levels[1] - G1)
        h = kernel(1.0) - learnt - 2 * G0 @ pi + pi @ G0 @ pi
    f, W0, W1 = G0 @ t, G0 / (ridge + h), G1 / (ridge + h)
    We, inside = W0 * (1 - f), (dim - 1) * W1**2
    source = size * ((We - (We @ pi)[:, None]) ** 2 + inside * (1 - f) ** 2) @ pi
    ladder = size * ((W0 - (W0 @ pi)[:, None]) ** 2 + inside) * pi
    V = np.linalg.solve(np.eye(dim + 1) - ladder, source)
    return {
        "mean": pi @ f,
        "variance": pi @ (f**2 + V) - (pi @ f) ** 2,
        "loss": pi @ ((1 - f) ** 2 + V),
        "error": pi @ norm.cdf(-f / np.sqrt(V)),
    }


def blobs(per_class, dim=12, seed=0):
    """Inputs and labels of overlapping classes with unequal norms and a decaying spectrum."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(per_class)), per_class)
    noise = rng.standard_normal((len(labels), dim)) * 2 / np.sqrt(1 + np.arange(dim))
    centres = 0.3 + 0.4 * rng.standard_normal((len(per_class), dim))
    return centres[labels] + noise * rng.uniform(0.5, 1.5, (len(labels), 1)), labels
