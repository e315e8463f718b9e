"""The binary task of Lindner et al. (2023), arXiv:2307.16695."""

from collections.abc import Sequence

import numpy as np

from feyncalc_nn import _checks
from feyncalc_nn._arrays import Floats
from feyncalc_nn.data.generative import GenerativeTask
from feyncalc_nn.data.labels import Label
from feyncalc_nn.data.task import Targets


class SyntheticTask(GenerativeTask):
    """Noisy copies of two opposite patterns of ±1, the classes 0 and 1.

    The pattern of class 0 is +1 on the first half of the pixels and −1 on the rest. Each pixel
    independently agrees with its pattern with probability p. The mean overlap of two points is
    then u = (2p − 1)² within a class, and −u between the classes. These are Eqs. (8) and (9) of
    Lindner et al. (2023).

    Args:
        p: 0.5 makes the classes indistinguishable, and 1 removes all variability.
        dim: The number of pixels, N_dim. It may be odd; the overlaps do not depend on the split.
        targets: The value to be learnt for each class, or "one-hot".
        fractions: Each class's share of the training set; by default equal.
        test_class: The class of the test point, or "all"; by default 0.

    >>> fc.SyntheticTask(p=1, dim=4).sample(np.random.default_rng(0), 0, 1).tolist()
    [[1.0, 1.0, -1.0, -1.0]]
    """

    p: float

    def __init__(
        self,
        p: float = 0.8,
        dim: int = 50,
        *,
        targets: Targets = (-1, 1),
        fractions: Sequence[float] | None = None,
        test_class: Label | None = None,
    ) -> None:
        p = _checks.real("p", p, minimum=0, maximum=1)
        self._set(p=p, _origin={"data": "synthetic", "p": p})
        dim = _checks.integer("dim", dim, minimum=1, maximum=_checks.MAX_SIZE)
        super().__init__((0, 1), dim, targets, fractions, test_class)

    def _sample(self, rng: np.random.Generator, class_index: int, n: int) -> Floats:
        pattern = np.full(self.dim, -1.0 if class_index else 1.0)
        pattern[self.dim // 2 :] *= -1
        # In place, and without a branch per pixel: a simulation spends much of its time here.
        inputs = rng.random((n, self.dim))
        np.less(inputs, self.p, out=inputs)
        inputs *= 2 * pattern
        inputs -= pattern
        return inputs
