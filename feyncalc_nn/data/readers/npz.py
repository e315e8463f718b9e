"""NumPy archives that hold the arrays ``X`` and ``y``."""

import zipfile
from pathlib import Path
from typing import Any

from numpy.lib.format import read_array
from numpy.typing import NDArray

from feyncalc_nn.data.labels import describe
from feyncalc_nn.data.limits import check_bytes
from feyncalc_nn.data.readers.files import FORMATS, Samples
from feyncalc_nn.errors import InputError

_HOW_TO_SAVE = "numpy.savez(path, X=X, y=y)"


def read_npz(path: Path) -> Samples:
    """The inputs and labels as stored. Pickled arrays are refused, as they can run code."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [_find(path, archive.namelist(), key) for key in ("X", "y")]
            check_bytes(path, sum(archive.getinfo(name).file_size for name in members))
            inputs, labels = (_read_array(archive, name) for name in members)
    except InputError:
        raise
    except Exception as error:  # Damage shows as any of nine types, from zipfile, zlib or NumPy.
        if "allow_pickle" in str(error):
            raise InputError(
                f"{path} holds a pickled array, which is not loaded because it can run code. "
                f"Convert X and y with .astype(float) or .astype(str) before {_HOW_TO_SAVE}"
            ) from None
        raise InputError(f"cannot read {path} as an .npz file ({error}); {FORMATS}") from None
    return Samples(inputs, labels, {"format": "npz"})


def _find(path: Path, names: list[str], key: str) -> str:
    for name in (f"{key}.npy", f"{key.swapcase()}.npy"):
        if name in names:
            return name
    arrays = [name.removesuffix(".npy") for name in names if name.endswith(".npy")]
    if not arrays:
        raise InputError(f"{path} is a zip archive of {describe(names) or 'nothing'}; {FORMATS}")
    raise InputError(
        f"{path} has no array named {key}; it holds {describe(arrays)}. "
        f"Save the inputs and labels with {_HOW_TO_SAVE}"
    )


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as stream:
        array = read_array(stream, allow_pickle=False)
        # Only at its end is a member's checksum verified.
        if stream.read(1):
            raise ValueError(f"{name} is longer than its header says")
        return array
