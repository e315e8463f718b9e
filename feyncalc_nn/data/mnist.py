"""Finding MNIST (LeCun, Cortes and Burges), or downloading it once into the user's cache."""

import os
from pathlib import Path

from feyncalc_nn.errors import InputError

URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"

CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "md5:d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "md5:9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "md5:ec29112dd5afa0611ce80d1b7f02629c",
}

TIMEOUT_SECONDS = 30


def mnist_folder() -> Path:
    """``$FEYNCALC_NN_DATA/mnist`` if the variable is set, and then nothing is downloaded."""
    if root := os.environ.get("FEYNCALC_NN_DATA"):
        folder = Path(root).expanduser() / "mnist"
        if not folder.is_dir():
            raise InputError(
                f"FEYNCALC_NN_DATA is set, but there is no folder {folder}; put MNIST's IDX files "
                "there, or unset the variable to have them downloaded"
            )
        return folder
    raise InputError("set FEYNCALC_NN_DATA")
