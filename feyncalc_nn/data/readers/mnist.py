"""Finding MNIST (LeCun, Cortes and Burges), or downloading it once into the user's cache."""

import dataclasses
import hashlib
import os
from pathlib import Path

from feyncalc_nn._progress import progress
from feyncalc_nn.data.readers.files import Samples, read_bytes
from feyncalc_nn.data.readers.idx import find_idx_files, read_idx_folder
from feyncalc_nn.errors import InputError

URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"

DOWNLOAD_MD5 = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
}

UNPACKED_MD5 = {
    "6bbc9ace898e44ae57da46a324031adb",
    "a25bea736e30d166cdddb491f175f624",
    "2646ac647ad5339dbf082846283269ea",
    "27ae3e4e09519cfbb04c329615203637",
}
"""The same four files unpacked, which identifies them however they were stored."""

TIMEOUT_SECONDS = 30


def read_mnist(split: str | None = None) -> Samples:
    """The files in ``$FEYNCALC_NN_DATA/mnist`` or, only if that variable is unset, a download."""
    root = os.environ.get("FEYNCALC_NN_DATA")
    folder = Path(root).expanduser() / "mnist" if root else _download()
    if not folder.is_dir():
        raise InputError(
            f"FEYNCALC_NN_DATA is set, but there is no folder {folder}; put MNIST's IDX files "
            "there, or unset the variable to have them downloaded"
        )
    samples = read_idx_folder(folder, split)
    # Fashion-MNIST has the same file names and shapes, so only the contents can tell.
    foreign = [
        path.name
        for path, *_ in find_idx_files(folder).values()
        if hashlib.md5(read_bytes(path), usedforsecurity=False).hexdigest() not in UNPACKED_MD5
    ]
    if not foreign:
        return samples
    doubt = f"{folder} does not hold the official MNIST: checksums differ for {', '.join(foreign)}"
    record = {**samples.record, "data": str(folder)}
    return dataclasses.replace(samples, record=record, doubts=(doubt,))


def _download() -> Path:
    """The cache folder, once all four files are in it with the right checksums."""
    # Imported here because it is slow to load, and only this path needs it.
    import pooch

    folder = Path(pooch.os_cache("feyncalc-nn")) / "mnist"
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**16)
    with progress("Downloading MNIST files", len(DOWNLOAD_MD5)) as advance:
        for name, md5 in DOWNLOAD_MD5.items():
            try:
                pooch.retrieve(URL + name, f"md5:{md5}", name, folder, downloader=downloader)
            except (OSError, ValueError) as error:
                cause = error if isinstance(error, OSError) else "it has the wrong checksum"
                raise InputError(
                    f"cannot download {URL + name} into {folder} ({cause}). To use MNIST without "
                    "a download, put its IDX files in a folder named mnist, and set "
                    "FEYNCALC_NN_DATA to its parent"
                ) from None
            advance()
    return folder
