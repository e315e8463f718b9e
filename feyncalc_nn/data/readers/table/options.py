"""What a user can state about a CSV file, where detection cannot settle it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from feyncalc_nn import _checks
from feyncalc_nn.errors import InputError


@dataclass(frozen=True)
class TableOptions:
    """The CSV arguments of ``load_data``. None stands for detection."""

    label_column: str | int | None = None
    ignore_columns: Sequence[str | int] | None = None
    header_row: int | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        ignored = self.ignore_columns
        if isinstance(ignored, str) or not isinstance(ignored, Iterable | None):
            raise InputError(f"ignore_columns must be a list of columns, not {ignored!r}")
        if self.header_row is not None:
            _checks.integer("header_row", self.header_row)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}")

    def refuse_for(self, source: str) -> None:
        """An option that has no effect would leave its user with a false belief."""
        for name, value in vars(self).items():
            if value is not None:
                raise InputError(f"{name} applies only to a CSV file, not to {source}")
