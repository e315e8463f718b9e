"""Opening data files: size limits, gzip, and saying what a wrong file really is."""

import gzip
import io
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from feyncalc_nn._files import PathLike
from feyncalc_nn.data.limits import check_bytes
from feyncalc_nn.errors import InputError

_GZIP_SIGNATURE = b"\x1f\x8b"
_CHUNK_BYTES = 2**20

_OTHER_FORMATS = {
    (b"<!doctype html", b"<html", b"<head", b"<body", b"<?xml", b"<!--", b"<table"): (
        "an HTML or XML page, not data; a failed download often leaves one"
    ),
    (b"version https://git-lfs",): "a Git LFS pointer; fetch the data with git lfs pull",
    (b"\x93numpy",): "a single .npy array; save both with numpy.savez(path, X=X, y=y)",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a pickle, which is never loaded because it can run code; use numpy.savez(path, X=X, y=y)"
    ),
    (b"\xd0\xcf\x11\xe0",): "an Excel workbook; save it as CSV",
    (b"%pdf-",): "a PDF document",
    (b"par1\x15",): "a Parquet file; convert it to CSV or .npz",
    (b"\x89hdf",): "an HDF5 file; convert it to CSV or .npz",
    (b"matlab 5.0 mat", b"matlab 7.3 mat"): "a MATLAB file; convert it to CSV or .npz",
    (b"bzh91ay", b"\xfd7zxz", b"\x28\xb5\x2f\xfd"): "packed in a format other than gzip; unpack it",
}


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
    try:
        path = Path(source).expanduser()
        mode = path.stat().st_mode
    except FileNotFoundError:
        raise InputError(f"data: there is no file or folder {source}") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot read {source}: {getattr(error, 'strerror', error)}") from None
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise InputError(f"{source} is a pipe or a device; save the data to a file first")
    return path


def _refuse_other_formats(path: Path, start: bytes) -> None:
    if not start:
        raise InputError(f"{path} is empty")
    start = start.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for signatures, description in _OTHER_FORMATS.items():
        if start.startswith(signatures):
            raise InputError(f"{path} is {description}")


@contextmanager
def open_data(path: Path) -> Iterator[io.BufferedIOBase]:
    """A file's bytes, unpacked if they are gzipped.

    The content decides, not the name, because browsers unpack a download and keep its ``.gz``.
    """
    try:
        check_bytes(path, path.stat().st_size)
        with path.open("rb") as raw:
            packed = raw.peek(2).startswith(_GZIP_SIGNATURE)
            stream = gzip.GzipFile(fileobj=raw) if packed else raw
            _refuse_other_formats(path, stream.peek(512))
            if packed and stream.peek(4).startswith((_GZIP_SIGNATURE, b"PK\x03\x04")):
                raise InputError(f"{path} is an archive that was gzipped again; gunzip it first")
            yield stream
    except EOFError:
        raise InputError(f"{path} is truncated: its gzip stream ends early") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file ({error})") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def read_up_to(stream: io.BufferedIOBase, size: int) -> bytearray:
    """At most ``size`` bytes. Memory grows with what the file holds, not with what is asked."""
    content = bytearray()
    while chunk := stream.read(min(_CHUNK_BYTES, size - len(content))):
        content += chunk
    return content


def read_all(path: Path) -> bytes:
    """A whole file, unpacked."""
    with open_data(path) as stream:
        if isinstance(stream, gzip.GzipFile):
            # A small file can unpack to any size, so measure it before holding it in memory.
            while stream.read(_CHUNK_BYTES):
                check_bytes(path, stream.tell())
            stream.seek(0)
        return stream.read()
