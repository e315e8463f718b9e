"""NumPyro on the posteriors that finite_width_sampler.py hands over, in its own environment.

Each method is compiled once, which is not charged, and then run on every training set. Like ours,
it records the prediction with the read-out integrated out.
"""

import json
import sys
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve
from jax.scipy.special import erf
from numpyro.infer.hmc import hmc

METHODS = {
    "NUTS on all weights": (False, "NUTS", 50),
    "HMC, read-out integrated out": (True, "HMC", 20),
}
"""Whether the read-out is integrated out, the algorithm, and the trajectories to tune and keep."""


def features(weights, inputs):
    return erf(inputs @ weights / np.sqrt(inputs.shape[-1])) / np.sqrt(weights.shape[-1])


@partial(jax.jit, static_argnames=("method", "width"))
def chain(key, train, test, y, ridge, *, method, width):
    collapsed, algorithm, length = METHODS[method]

    def solve(phi):
        factor = jnp.linalg.cholesky(phi @ phi.T + ridge * jnp.eye(len(y)))
        return cho_solve((factor, True), y), jnp.log(jnp.diag(factor)).sum()

    def potential(z):
        phi, prior = features(z["hidden"], train), sum((part**2).sum() for part in z.values()) / 2
        if collapsed:
            dual, half_log_det = solve(phi)
            return prior + y @ dual / 2 + half_log_det
        return prior + ((phi @ z["read_out"] - y) ** 2).sum() / (2 * ridge)

    keys = jax.random.split(key, 3)
    start = {"hidden": jax.random.normal(keys[0], (train.shape[1], width))}
    if not collapsed:
        start["read_out"] = jax.random.normal(keys[1], (width,))
    initial, advance = hmc(potential, algo=algorithm)
    # Every weight has the prior variance 1, so there is no mass matrix to learn.
    options = {"step_size": 0.2, "adapt_mass_matrix": False, "trajectory_length": np.pi / 2}
    state = initial(start, length, rng_key=keys[2], **options)

    def step(state, _):
        state = advance(state)
        phi = features(state.z["hidden"], train)
        return state, features(state.z["hidden"], test).mean(axis=0) @ phi.T @ solve(phi)[0]

    return jax.lax.scan(step, state, length=2 * length)[1][length:].mean()


def main():
    results = {}
    for path in sys.argv[1:]:
        data = dict(np.load(path))
        keys = jax.random.split(jax.random.PRNGKey(0), len(data["train"]))
        sets = list(zip(keys, data["train"], data["test"], strict=True))
        for method in METHODS:
            run = partial(
                chain, y=data["y"], ridge=data["ridge"], method=method, width=int(data["width"])
            )
            float(run(*sets[0]))
            start = time.process_time()
            means = [float(run(*one)) for one in sets]
            results.setdefault(path, {})[method] = means, time.process_time() - start
    print(json.dumps(results))


if __name__ == "__main__":
    main()
