"""The answer to the question of how many samples a given loss or error takes."""

from dataclasses import dataclass, field
from typing import Any

from feyncalc_nn.curves.comparison import plain


@dataclass(frozen=True)
class SampleSize:
    """The training-set size from which the resummed curve stays at or below a target.

    Attributes:
        observable: "loss" or "error".
        target: The value that was asked for.
        size: The number of training points, or None if no size up to ``largest`` is enough.
        value: The observable at ``size``; without one, the floor: its value at ``largest``.
        largest: The largest size that was examined. Without a ``size``, it is the largest that
            the task and the memory support.
        limit: The exact value at D → ∞, where one is known.
        notes: What a reader must know before quoting the numbers.
        settings: Everything that the numbers depend on.

    >>> fc.samples_needed(fc.SyntheticTask(p=0.6), ridge=0.8, target=0.01).reached
    False
    """

    observable: str
    target: float
    size: int | None
    value: float
    largest: int
    limit: float | None
    notes: tuple[str, ...]
    settings: dict[str, Any] = field(repr=False, hash=False)

    @property
    def reached(self) -> bool:
        """Whether some size is enough."""
        return self.size is not None

    def to_dict(self) -> dict[str, Any]:
        """The record, as JSON can hold it."""
        return plain({**vars(self), "reached": self.reached})

    def __str__(self) -> str:
        goal = f"The {self.observable} target of {self.target:g}"
        if self.reached:
            checked = f"{self.value:.4g} there; checked up to D = {self.largest:,}"
            return f"{goal} is met from D = {self.size:,} on ({checked})."
        limit = "" if self.limit is None else f" (exactly {self.limit:.4g} at D → ∞)"
        return f"{goal} is not met by D = {self.largest:,}: the floor is {self.value:.4g}{limit}."
