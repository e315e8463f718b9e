"""A small simulation of a linear network of finite width, which checks its renormalised curve."""

from collections.abc import Sequence

import numpy as np

from feyncalc_nn.curves.comparison import Estimate
from feyncalc_nn.errors import InputError
from feyncalc_nn.regression.audit import FEWEST_TRIALS
from feyncalc_nn.regression.definition import Regression
from feyncalc_nn.regression.simulation.bayesian import PLAIN_SETS, VALUE
from feyncalc_nn.regression.simulation.cost import trial_seconds
from feyncalc_nn.regression.simulation.simulate import Simulator
from feyncalc_nn.trials.schedule import Schedule

MOST_TRIALS = 64
SECONDS = 5.0
"""The budget of predicted time. The theory, which tabulates dozens of solutions, takes longer."""


def audit(
    regressions: Sequence[Regression], sizes: Sequence[int], observable: str, seed: int, memory: int
) -> tuple[Estimate | None, str | None]:
    """The values of the first regression, then of the next, and so on; or else the obstacle."""
    try:
        simulator = Simulator(regressions, sizes, observable, Schedule(MOST_TRIALS, seed), memory)
    except InputError as error:
        return None, f"it cannot be simulated, as {error}"
    trials = min(int(SECONDS / (PLAIN_SETS * trial_seconds(simulator.experiment))), MOST_TRIALS)
    if trials < FEWEST_TRIALS:
        return None, "an audit would take longer than the theory; ask for trials to check it"
    assert simulator.sampler
    sampler, rngs = simulator.sampler.prepare(), np.random.default_rng([seed, *sizes]).spawn(trials)
    batches = [sampler.run(rngs[n : n + sampler.batch]) for n in range(0, trials, sampler.batch)]
    values = np.concatenate(batches)[..., VALUE].reshape(trials, -1)
    return Estimate(values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(trials)), None
