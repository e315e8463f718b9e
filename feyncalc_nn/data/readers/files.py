"""Opening data files, within the limit on their size."""

import gzip
import stat
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from feyncalc_nn._files import PathLike, as_path
from feyncalc_nn.data import limits
from feyncalc_nn.errors import InputError

FORMATS = "the formats read are CSV (gzipped or not), .npz with arrays X and y, and IDX folders"


@dataclass(frozen=True)
class Samples:
    """What a reader found.

    ``record`` says how, and goes into the pool's settings. ``doubts`` become warnings.
    """

    inputs: NDArray[Any]
    labels: NDArray[Any]
    record: dict[str, Any] = field(default_factory=dict)
    doubts: tuple[str, ...] = ()


def existing(source: PathLike) -> Path:
    """The path of a file or a folder. A pipe will not do, as files are read more than once."""
    path = as_path(source, "data")
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        raise InputError(f"data: there is no file or folder {source}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {source}: {getattr(error, 'strerror', error)}") from None
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise InputError(f"{source} is a pipe or a device; save the data to a file first")
    return path


def read_bytes(path: Path, size: int = -1) -> bytes:
    """A file, or its first ``size`` bytes, unpacked if it is gzipped.

    The content decides, not the name, because browsers unpack a download and keep its ``.gz``.
    """
    try:
        limits.check_bytes(path, path.stat().st_size)
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            if stream is not raw and size < 0:
                # A small file can unpack to any size, so measure it before holding it in memory.
                limits.check_bytes(path, stream.seek(limits.MAX_FILE_BYTES + 1))
                stream.seek(0)
            content = stream.read(size)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a truncated or damaged gzip file ({error})") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    if not content:
        raise InputError(f"{path} is empty")
    return content
