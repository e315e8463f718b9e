"""Writing IDX files, with no code from the package."""

import gzip
import struct

import numpy as np

CODES = {"uint8": 8, "int8": 9, "int16": 11, "int32": 12, "float32": 13, "float64": 14}


def idx_bytes(array):
    header = struct.pack(f">2xBB{array.ndim}I", CODES[array.dtype.name], array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def images_and_labels(count, seed=0):
    images = np.random.default_rng(seed).integers(0, 256, (count, 2, 3), dtype=np.uint8)
    return images, (np.arange(count) % 2 * 4).astype(np.uint8)


def write_split(folder, split, images, labels, *, dash="-", packed=True):
    """Write both files of a split, and return their paths."""
    paths = []
    for role, rank, array in (("images", 3, images), ("labels", 1, labels)):
        path = folder / f"{split}-{role}{dash}idx{rank}-ubyte{'.gz' if packed else ''}"
        path.write_bytes(gzip.compress(idx_bytes(array)) if packed else idx_bytes(array))
        paths.append(path)
    return paths
