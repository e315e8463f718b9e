"""Reading curves and scans back from JSON."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from feyncalc_nn._files import PathLike, as_path
from feyncalc_nn.curves.comparison import FORMAT, Estimate
from feyncalc_nn.curves.curve import Curve
from feyncalc_nn.curves.scan import Optimum, Scan
from feyncalc_nn.errors import InputError

MAX_FILE_BYTES = 2**26
"""A curve of a thousand sizes takes about 200 kB."""

Result = TypeVar("Result")


def load_curve(path: PathLike) -> Curve:
    """The curve in a file written by ``Curve.save``, ``--output`` or ``--json``."""
    return _load(path, "curve", _curve)


def load_scan(path: PathLike) -> Scan:
    """The scan in a JSON file written by ``Scan.save``."""
    return _load(path, "scan", _scan)


def _load(path: PathLike, kind: str, build: Callable[[dict[str, Any]], Result]) -> Result:
    try:
        with as_path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes: it is no saved {kind}")
    try:
        # Given bytes, json detects the UTF-16 and byte-order marks of Windows shells.
        record = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON, the one format that loads again: {error}") from None
    if not isinstance(record, dict) or "format" not in record:
        raise InputError(f"{path} is not a saved {kind}: it has no format number")
    if (version := record.pop("format")) != FORMAT:
        raise InputError(f"{path} has format {version!r}; this version reads format {FORMAT}")
    try:
        return build(record)
    except KeyError as error:
        raise InputError(f"{path} is not a saved {kind}: it lacks {error}") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is not a saved {kind}: {error}") from None


def _optional(record: dict[str, Any], key: str, kind: type, default: Any = None) -> Any:
    """Remove an entry of a known type, so that what is left over are the extras."""
    value = record.pop(key, None)
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{key} must be a {kind.__name__}, not {type(value).__name__}")
    return default if value is None else value


def _required(record: dict[str, Any], key: str, kind: type) -> Any:
    if (value := _optional(record, key, kind)) is None:
        raise KeyError(key)
    return value


def _shared(record: dict[str, Any]) -> dict[str, Any]:
    valid = _optional(record, "valid", list)
    if not all(isinstance(flag, bool) for flag in valid or ()):
        raise TypeError("valid must hold true or false")
    simulation = _optional(record, "simulation", dict)
    if simulation is not None:
        simulation = Estimate(
            _required(simulation, "value", list),
            _required(simulation, "error", list),
            _optional(simulation, "trials", int),
            _optional(simulation, "interrupted", bool, False),
        )
    return {
        "settings": _required(record, "settings", dict),
        "theory": _required(record, "theory", dict),
        "valid": valid,
        "simulation": simulation,
        "notes": tuple(map(str, _optional(record, "notes", list, ()))),
    }


def _curve(record: dict[str, Any]) -> Curve:
    return Curve(
        sizes=_required(record, "sizes", list),
        limits=_optional(record, "limits", dict, {}),
        pool_error=_optional(record, "pool_error", dict, {}),
        **_shared(record),
        extras=record,
    )


def _scan(record: dict[str, Any]) -> Scan:
    best = _optional(record, "optimum", dict)
    if best is not None:
        best = Optimum(
            float(best["at"]), float(best["value"]), str(best["theory"]), bool(best["interior"])
        )
    gain = record.get("critical_gain")
    return Scan(
        parameter=_required(record, "parameter", str),
        values=_required(record, "values", list),
        optimum=best,
        critical_gain=None if gain is None else float(gain),
        **_shared(record),
    )
