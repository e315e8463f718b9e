"""The words that tables and plots use for numbers, theories and settings."""

import math
from typing import Any, NamedTuple

from feyncalc_nn._text import name_for_all, printable

_BOOKKEEPING = ("version", "fingerprint", "format", "divided_by", "networks")
_NEED_DEPTH = ("activation", "sigma_w2", "sigma_u2", "residual")


def number(value: float, *, fixed_from: float = 1e-3, digits: int = 4) -> str:
    """Six decimals or, for very small and large values, an exponent and ``digits`` decimals."""
    if not math.isfinite(value):
        return "n/a"
    return f"{value:.6f}" if value == 0 or fixed_from <= abs(value) < 1e4 else f"{value:.{digits}e}"


def theory_name(key: str) -> str:
    """``"1"`` is "order 1"; other keys name themselves."""
    return f"order {key}" if key.isdecimal() else printable(key)


class OneClass(NamedTuple):
    """The only class that a result covers, and the option that would cover them all."""

    label: str
    option: str


def one_class(settings: dict[str, Any]) -> OneClass | None:
    """None if the result covers every class, or has none."""
    task = settings.get("task")
    if not isinstance(task, dict) or settings.get("observable") in (None, "training-loss"):
        return None
    classes = task.get("classes")
    if not isinstance(classes, list) or len(classes) < 2 or task.get("test_class") not in classes:
        return None
    option = printable(f"--test-class {name_for_all(classes)}")
    return OneClass(printable(repr(task["test_class"])), option)


def settings_lines(settings: dict[str, Any]) -> list[str]:
    """One line per group of settings, such as the task, and a last one for the rest."""
    groups = {key: value for key, value in settings.items() if isinstance(value, dict)}
    rest = {key: value for key, value in settings.items() if key not in groups}
    lines = [f"{key}: {_pairs(group)}" for key, group in groups.items() if group]
    return [printable(line) for line in (*lines, _pairs(rest)) if line]


def essentials(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings without their bookkeeping, and without those that have no effect."""
    brief = {}
    for key, value in settings.items():
        if isinstance(value, dict) and "method" in value:
            brief[key] = value["method"]
        elif isinstance(value, dict):
            hidden = _BOOKKEEPING + (_NEED_DEPTH if value.get("depth") == 0 else ())
            brief[key] = {name: item for name, item in value.items() if name not in hidden}
        elif key not in _BOOKKEEPING:
            brief[key] = value
    return brief


def _pairs(group: dict[str, Any]) -> str:
    return ", ".join(f"{key}={_short(value)}" for key, value in group.items() if value is not None)


def _short(value: Any) -> str:
    if isinstance(value, dict):
        return f"({_pairs(value)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_short, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value)
