"""The file that holds finished trials: their settings and their tally, as JSON."""

import hashlib
import itertools
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from feyncalc_nn import _files
from feyncalc_nn.errors import InputError
from feyncalc_nn.simulation.tally import Tally

KIND = "feyncalc-nn trials"
FORMAT = 1
MAX_CHECKPOINT_BYTES = 2**28

_ARRAYS = [field.name for field in fields(Tally) if field.name != "count"]


def save(path: Path, settings: dict[str, Any], tally: Tally) -> None:
    """Write the tally atomically. JSON keeps every bit of a float."""
    stored = {"count": tally.count} | {name: getattr(tally, name).tolist() for name in _ARRAYS}
    record = {"kind": KIND, "format": FORMAT, "settings": settings, "tally": stored}
    _files.write_text(path, json.dumps(record | {"checksum": _digest(stored)}) + "\n")


def load(path: Path, settings: dict[str, Any]) -> Tally:
    """The tally in a file, which must have been written with these settings."""
    record = _read(path)
    if record.get("format") != FORMAT:
        raise InputError(
            f"resume: {path} has format {record.get('format')}, and this version reads {FORMAT}"
        )
    stored = record.get("tally")
    if not isinstance(stored, dict) or record.get("checksum") != _digest(stored):
        raise InputError(f"resume: {path} is damaged: its checksum does not match")
    difference = _difference("settings", record.get("settings"), json.loads(json.dumps(settings)))
    if difference:
        raise InputError(f"resume: {path} holds the trials of other settings: {difference}")
    return Tally(stored["count"], *(np.array(stored[name], dtype=float) for name in _ARRAYS))


def unused_path(settings: dict[str, Any]) -> Path:
    """A new file in the working folder, for trials that would otherwise be lost."""
    stem = f"feyncalc-nn-trials-{_digest(settings)[:8]}"
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (Path(f"{stem}{suffix}.json") for suffix in suffixes)
    return next(path for path in paths if not path.exists())


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"resume: {path} is not a file")
        if path.stat().st_size > MAX_CHECKPOINT_BYTES:
            raise InputError(f"resume: {path} is larger than {MAX_CHECKPOINT_BYTES:,} bytes")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"resume: cannot read {path}: {error.strerror}") from None
    try:
        record = json.loads(content)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("kind") != KIND:
        raise InputError(f"resume: {path} is not a file of saved trials, or is cut short")
    return record


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _difference(name: str, there: Any, here: Any) -> str | None:
    """The first setting that differs, in words."""
    if there == here:
        return None
    if isinstance(there, dict) and isinstance(here, dict):
        key = next(key for key in here | there if there.get(key, ...) != here.get(key, ...))
        return _difference(key, there.get(key, "absent"), here.get(key, "absent"))
    if isinstance(there, list) and isinstance(here, list) and len(there) == len(here):
        for old, new in zip(there, here, strict=True):
            if old != new and isinstance(new, dict):
                return _difference(name, old, new)
    return f"{name} is {there!s:.80} there and {here!s:.80} here"
