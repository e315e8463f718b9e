"""The peers of ``simulation.py``: neural-tangents, and a plain NumPy loop.

It runs in the peer's own environment, so it imports nothing of feyncalc_nn. It reads a list of
points (task, network, size, test points, tolerance) and simulates each to that standard error.
"""

import functools
import json
import math
import sys
import time
from pathlib import Path

import numpy as np
import scipy.linalg

BATCH_ENTRIES = 2**19
LEAST_TRIALS = 50


def draw(rng, point, members):
    """Training points, the half of class 0 first, and then test points of class 0."""
    half, tests = point["size"] // 2, point["test_points"]
    if members is None:
        inputs = 2.0 * (rng.random((2 * half + tests, point["dim"])) < point["p"]) - 1
        inputs[half : 2 * half] *= -1
        return inputs
    first = rng.choice(members[0], half + tests, replace=False)
    return np.concatenate([first[:half], rng.choice(members[1], half, replace=False), first[half:]])


def labels(size):
    return np.repeat([-1.0, 1.0], size // 2)[:, None]


class NumpyLoop:
    """One trial at a time: the kernel by its formula, and one Cholesky solve."""

    def __init__(self, pool):
        self.pool = pool

    def trials(self, point):
        return 1, lambda drawn: [self.trial(point, drawn[0])]

    def trial(self, point, drawn):
        size, inputs = point["size"], drawn if self.pool is None else self.pool[drawn]
        kernel = inputs @ inputs[:size].T / inputs.shape[1]
        norms = np.einsum("ij,ij->i", inputs, inputs) / inputs.shape[1]
        for gain in gains(point["depth"], point["sigma_w2"]):
            scale = np.sqrt(2 / (1 + 2 * norms))
            kernel = gain * 2 / np.pi * np.arcsin(kernel * scale[:, None] * scale[:size])
            norms = gain * 2 / np.pi * np.arcsin(norms * scale**2)
        factor = scipy.linalg.cho_factor(kernel[:size] + point["ridge"] * np.eye(size))
        return np.mean(kernel[size:] @ scipy.linalg.cho_solve(factor, labels(size)))


class NeuralTangents:
    """Batches of trials under ``jit``, in float64, with only the NNGP asked for.

    A batch is a ``lax.map``, which on a CPU is faster than ``vmap`` for all of this work.
    """

    def __init__(self, pool):
        import jax

        jax.config.update("jax_enable_x64", True)
        import neural_tangents

        self.jax, self.nt = jax, neural_tangents
        self.data = None if pool is None else jax.numpy.asarray(pool)

    def trials(self, point):
        size = point["size"]
        width = size + (point["dim"] if self.data is None else self.data.shape[1])
        batch = max(1, min(LEAST_TRIALS, BATCH_ENTRIES // ((size + point["test_points"]) * width)))
        compiled = self.compiled(self, point["depth"], size, point["ridge"])
        return batch, lambda drawn: np.asarray(compiled(drawn, point["sigma_w2"], self.data))

    def kernel_fn(self, depth, sigma_w2):
        stax = self.nt.stax
        layers = [stax.Dense(1, W_std=1.0)]
        for gain in gains(depth, sigma_w2):
            layers += [stax.Erf(), stax.Dense(1, W_std=gain**0.5)]
        return stax.serial(*layers)[2]

    def kernels(self, drawn, size, depth, sigma_w2, data):
        inputs = drawn if data is None else data[drawn]
        kernel_fn = self.kernel_fn(depth, sigma_w2)
        train, test = inputs[:size], inputs[size:]
        return kernel_fn(train, None, "nngp"), kernel_fn(test, train, "nngp")

    @staticmethod
    @functools.cache
    def compiled(peer, depth, size, ridge):
        def trial(drawn, sigma_w2, data):
            train, test = peer.kernels(drawn, size, depth, sigma_w2, data)
            predict = peer.nt.predict.gp_inference(
                train, labels(size), diag_reg=ridge, diag_reg_absolute_scale=True
            )
            return predict(get="nngp", k_test_train=test).mean()

        return peer.jax.jit(lambda batch, *rest: peer.jax.lax.map(lambda x: trial(x, *rest), batch))


class CachedNeuralTangents(NeuralTangents):
    """The same, but the kernel of the whole pool is computed once, and trials index into it."""

    def cache(self, point):
        kernel_fn = self.kernel_fn(point["depth"], point["sigma_w2"])
        compiled = self.jax.jit(lambda x: kernel_fn(x, None, "nngp")).lower(self.data).compile()
        start = time.process_time()
        self.data = compiled(self.data).block_until_ready()
        return time.process_time() - start

    def kernels(self, drawn, size, depth, sigma_w2, data):
        block = data[drawn[:, None], drawn[:size]]
        return block[:size], block[size:]


PEERS = {"numpy": NumpyLoop, "nt": NeuralTangents, "nt-cached": CachedNeuralTangents}


def gains(depth, sigma_w2):
    return [sigma_w2] * (depth - 1) + [1.0] if depth else []


def simulate(peer, point, members, rng):
    """One point to its tolerance. The first batch compiles, and is timed apart and discarded."""
    batch, run = peer.trials(point)

    def one_batch():
        return run(np.stack([draw(rng, point, members) for _ in range(batch)]))

    start = time.process_time()
    one_batch()
    warm = time.process_time()
    count, total, squares, error = 0, 0.0, 0.0, math.inf
    while count < LEAST_TRIALS or error > point["tolerance"]:
        for value in one_batch():
            count, total, squares = count + 1, total + value, squares + value**2
        error = math.sqrt(max(squares - total**2 / count, 0) / max(count - 1, 1) / count)
    seconds = time.process_time() - warm
    return {"value": total / count, "error": error, "seconds": seconds, "compile": warm - start}


def main(name, folder):
    points = json.loads((folder / "points.json").read_text())
    pool = members = None
    if (folder / "pool.npz").exists():
        with np.load(folder / "pool.npz") as stored:
            pool, members = stored["inputs"], (stored["first"], stored["second"])
    peer, rng = PEERS[name](pool), np.random.default_rng(1)
    caching = peer.cache(points[0]) if isinstance(peer, CachedNeuralTangents) else 0.0
    results = [simulate(peer, point, members, rng) for point in points]
    results[0]["seconds"] += caching
    print(json.dumps(results))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
