"""Hamiltonian Monte Carlo on a batch of posteriors, with one chain for each.

The prior is a harmonic oscillator, and is integrated exactly, as a rotation; only the likelihood
kicks (Shahbaba et al. 2014, "Split Hamiltonian Monte Carlo"). A quarter turn makes an independent
draw of the prior, so a wide network needs few steps. Each chain has its own generator and its own
step size, so it does not depend on the others in its batch.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from feyncalc_nn._arrays import Floats
from feyncalc_nn.regression.simulation.bayesian_posterior import Posterior

WARM_UP, KEPT = 20, 20
"""Trajectories that tune the step size and are discarded, and those that follow."""
MAX_STEPS = 64
ACCEPTANCE = 0.8
_TURN = math.pi / 2


def normal(rngs: Sequence[np.random.Generator], *shape: int) -> Floats:
    """Standard normal numbers, one array of this shape from each generator."""
    values = np.empty((len(rngs), *shape))
    for rng, row in zip(rngs, values, strict=True):
        rng.standard_normal(out=row)
    return values


def samples(
    posterior: Posterior, rngs: Sequence[np.random.Generator]
) -> Iterator[tuple[Floats, Floats]]:
    """The state and its potential after each of the ``KEPT`` trajectories, from the prior on."""
    z = normal(rngs, posterior.dimension)
    potential, gradient = posterior.potential(z)
    step = np.full(len(rngs), _TURN / 4)
    for number in range(WARM_UP + KEPT):
        momentum = normal(rngs, posterior.dimension)
        jitter, threshold = np.array([rng.random(2) for rng in rngs]).T
        steps = np.minimum(np.ceil(_TURN / step), MAX_STEPS).astype(int)
        angle = np.minimum(step, _TURN / steps) * (0.7 + 0.4 * jitter)
        before = potential + _quadratic(z, momentum)
        moved, pushed, reached = z.copy(), gradient.copy(), potential.copy()
        # A trajectory that overflows has no finite energy, and is rejected.
        with np.errstate(all="ignore"):
            _leapfrog(posterior, moved, momentum, reached, pushed, angle, steps)
            gain = before - reached - _quadratic(moved, momentum)
            chance = np.nan_to_num(np.exp(np.minimum(gain, 0)))
        accepted = threshold < chance
        for old, new in ((z, moved), (gradient, pushed), (potential, reached)):
            old[accepted] = new[accepted]
        if number < WARM_UP:
            rate = 2 / math.sqrt(1 + number)
            step = np.minimum(step * np.exp(rate * (chance - ACCEPTANCE)), _TURN)
        else:
            yield z, potential.copy()


def _leapfrog(
    posterior: Posterior,
    z: Floats,
    momentum: Floats,
    potential: Floats,
    gradient: Floats,
    angle: Floats,
    steps: np.ndarray,
) -> None:
    """Advance each chain by its number of ``steps``, in place."""
    done = 0
    for count in np.unique(steps):
        live = np.flatnonzero(steps >= count)
        chains, turn = posterior.of_chains(live), angle[live, None]
        x, p, force, cos, sin = z[live], momentum[live], gradient[live], np.cos(turn), np.sin(turn)
        for _ in range(count - done):
            p -= turn / 2 * force
            x, p = cos * x + sin * p, cos * p - sin * x
            potential[live], force = chains.potential(x)
            p -= turn / 2 * force
        z[live], momentum[live], gradient[live], done = x, p, force, count


def _quadratic(z: Floats, momentum: Floats) -> Floats:
    return (np.einsum("bi,bi->b", z, z) + np.einsum("bi,bi->b", momentum, momentum)) / 2


def split_rhat(traces: Floats) -> Floats:
    """R̂ of the two halves of each chain, along the last axis: 1 once it has mixed, and at most 3.

    See Gelman et al. (2013), Bayesian Data Analysis, section 11.4. A chain that is stuck gets 3.
    """
    halves = traces.reshape(*traces.shape[:-1], 2, -1)
    length = halves.shape[-1]
    within, between = halves.var(axis=-1, ddof=1).mean(-1), halves.mean(axis=-1).var(-1, ddof=1)
    ratio = np.divide(between, within, out=np.full_like(within, np.inf), where=within > 0)
    return np.minimum(np.sqrt((length - 1) / length + ratio), 3)
