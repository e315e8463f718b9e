"""The largest tasks and files that are accepted, and the checks that refuse larger ones."""

import math
from collections.abc import Iterable

from feyncalc_nn.errors import InputError

MAX_CLASSES = 100
"""Classes in one task. A file may hold more, if ``classes`` picks from them."""

MAX_FILE_BYTES = 2**31
"""Bytes in one data file, both as stored and once unpacked."""

MAX_VALUES = 10**9
"""Numbers in one array of inputs, overlaps or covariances: 8 GB in double precision."""

MAX_MIXTURE_DIM = 10_000
"""Input dimension of a Gaussian mixture, whose covariances must be diagonalised."""


def check_classes(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(f"classes: a task can have at most {MAX_CLASSES}, not {count:,}")


def check_values(name: str, shape: Iterable[int]) -> None:
    lengths = [int(length) for length in shape]
    if math.prod(lengths) > MAX_VALUES:
        written = " × ".join(f"{length:,}" for length in lengths)
        raise InputError(f"{name} would hold {written} numbers; the limit is {MAX_VALUES:,}")


def check_bytes(name: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name} holds at least {size:,} bytes; the limit for a data file is {MAX_FILE_BYTES:,}"
        )
