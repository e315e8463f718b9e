"""NumPy archives that hold the arrays ``X`` and ``y``."""

import math
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from feyncalc_nn.data.labels import describe
from feyncalc_nn.data.limits import check_bytes
from feyncalc_nn.data.readers.files import Samples
from feyncalc_nn.errors import InputError

_HOW_TO_SAVE = "numpy.savez(path, X=X, y=y)"

# zipfile reports encryption as a RuntimeError, and NumPy lets its header parser's errors through.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    SyntaxError,
    tokenize.TokenError,
)


def looks_like_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def read_npz(path: Path) -> Samples:
    """The inputs and labels as stored. Pickled arrays are refused, as they can run code."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [_find(path, archive.namelist(), key) for key in ("X", "y")]
            check_bytes(path, sum(archive.getinfo(name).file_size for name in members))
            inputs, labels = (_read_array(path, archive, name) for name in members)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is a truncated or damaged .npz file ({error})") from None
    return Samples(inputs, labels, {"format": "npz"})


def _find(path: Path, names: list[str], key: str) -> str:
    for name in (f"{key}.npy", f"{key.swapcase()}.npy"):
        if name in names:
            return name
    if "[Content_Types].xml" in names or "content.xml" in names:
        raise InputError(f"{path} is a spreadsheet or office document; save it as CSV")
    arrays = [name.removesuffix(".npy") for name in names if name.endswith(".npy")]
    if names and not arrays:
        raise InputError(f"{path} is a zip archive of {describe(names)}; unpack it first")
    raise InputError(
        f"{path} has no array named {key}; it holds {describe(arrays) or 'nothing'}. "
        f"Save the inputs and labels with {_HOW_TO_SAVE}"
    )


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    major, _ = npy.read_magic(stream)
    read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype


def _read_array(path: Path, archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    key = name.removesuffix(".npy")
    with archive.open(name) as stream:
        shape, dtype = _header(stream)
        if dtype.hasobject:
            raise InputError(
                f"{path}: {key} is pickled, and is not loaded because a pickle can run code. "
                f"Convert it with .astype(float) or .astype(str) before {_HOW_TO_SAVE}"
            )
        # NumPy allocates what the header promises before it reads anything.
        promised = math.prod(shape) * dtype.itemsize
        held = archive.getinfo(name).file_size - stream.tell()
        if promised != held:
            raise InputError(
                f"{path} is truncated or damaged: the header of {key} promises "
                f"{promised:,} bytes, but {held:,} follow"
            )
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
