"""The activations that have a name, and the functions of those without a closed-form kernel."""

import math
from collections.abc import Callable

import numpy as np


def _tanh_slope(x: np.ndarray) -> np.ndarray:
    return 1 - np.tanh(x) ** 2


def _gelu(x: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return x * ndtr(x)


def _gelu_slope(x: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return ndtr(x) + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


INTEGRATED: dict[str, tuple[Callable, Callable, bool]] = {
    "tanh": (np.tanh, _tanh_slope, True),
    "gelu": (_gelu, _gelu_slope, False),
}
"""Each function, its slope, and whether it is odd."""

NAMES = ("linear", "erf", "relu", *INTEGRATED)
