"""Tasks that are distributions, and so can supply any number of independent points."""

from collections.abc import Sequence

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn._arrays import Floats
from feyncalc_nn.data.limits import check_values
from feyncalc_nn.data.pool import Pool, class_sizes, with_origin
from feyncalc_nn.data.task import Task, class_roles
from feyncalc_nn.errors import InputError


class GenerativeTask(Task):
    """A distribution of inputs for each class."""

    dim: int

    def sample(self, rng: np.random.Generator, class_index: int, n: int) -> Floats:
        """``n`` rows of inputs of the class at position ``class_index``, drawn with ``rng``."""
        if not isinstance(rng, np.random.Generator):
            raise InputError(f"rng must come from numpy.random.default_rng(seed), not be {rng!r}")
        class_index = _checks.integer("class_index", class_index, maximum=len(self.classes) - 1)
        n = _checks.integer("n", n)
        check_values("the sample", (max(n, 1), self.dim))
        return self._sample(rng, class_index, n)

    def draw_pool(self, per_class: int | Sequence[int], seed: int = 0) -> Pool:
        """A pool of ``per_class`` points, fixed by ``seed``, and otherwise like this task."""
        sizes = class_sizes("per_class", per_class, self.classes)
        check_values("the pool", (sum(sizes), self.dim))
        seed = _checks.integer("seed", seed)
        rng = np.random.default_rng(seed)
        inputs = np.concatenate([self._sample(rng, c, size) for c, size in enumerate(sizes)])
        pool = Pool(inputs, np.repeat(np.array(self.classes, object), sizes), **class_roles(self))
        return with_origin(pool, {"data": "drawn", "from": self._data_settings(), "seed": seed})

    def _sample(self, rng: np.random.Generator, class_index: int, n: int) -> Floats:
        raise NotImplementedError
