import contextlib
import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest

import feyncalc_nn as fc

FORMATS = "the formats read are CSV"
X = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
Y = np.array(["cat", "dog", "dog", "cat"])


def saved(save=np.savez, *unnamed, **arrays):
    stream = io.BytesIO()
    save(stream, *unnamed, **arrays)
    return stream.getvalue()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("arrays", [{"X": X, "y": Y}, {"x": np.asfortranarray(X), "Y": Y}])
def test_arrays_are_read_as_stored(tmp_path, save, arrays):
    save(tmp_path / "data.npz", **arrays, unused=np.array([None]))
    pool = fc.load_data(tmp_path / "data.npz", classes=["dog", "cat"])
    np.testing.assert_array_equal(pool.inputs, X.reshape(4, 6))
    assert pool.members[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(X=X.astype(object), y=Y), "holds a pickled array"),
        (saved(X=X, y=Y.astype(object)), "holds a pickled array"),
        (pickle.dumps({"X": X, "y": Y}), FORMATS),
        (saved(np.save, X), FORMATS),
        (saved(np.savez, X, Y), "no array named X; it holds 'arr_0', 'arr_1'"),
        (saved(X=X), "no array named y"),
        (saved(X=X, y=Y)[:-30], "cannot read .* as an .npz file"),
        (zipped({"X.npy": saved(np.save, X)[:-1], "y.npy": ""}), "expected 24 bytes got 23"),
        (zipped({"X.npy": saved(np.save, X) + b"0", "y.npy": ""}), "longer than its header"),
        (zipped({"X.npy": "text", "y.npy": ""}), "cannot read .* as an .npz file"),
        (zipped({"[Content_Types].xml": ""}), FORMATS),
        (zipped({"data.csv": ""}), f"zip archive of 'data.csv'; {FORMATS}"),
        (gzip.compress(saved(X=X, y=Y), mtime=0), FORMATS),
        (b"<html></html>", FORMATS),
        (saved(X=X, y=Y[:3]), "one label for each of the 4 points"),
        (saved(X=X * np.nan, y=Y), r"X\[0, 0, 0\] must be finite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_archives_are_explained(tmp_path, content, message):
    (tmp_path / "data.npz").write_bytes(content)
    with pytest.raises(fc.InputError, match=message):
        fc.load_data(tmp_path / "data.npz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_no_damaged_byte_changes_the_data_in_silence(tmp_path, save):
    good, path = saved(save, X=X, y=Y), tmp_path / "data.npz"
    expected = fc.Pool(X, Y)
    for position in range(len(good)):
        path.write_bytes(good[:position] + bytes([good[position] ^ 0x0E]) + good[position + 1 :])
        with contextlib.suppress(fc.InputError):
            pool = fc.load_data(path)
            assert (pool.fingerprint, pool.classes) == (expected.fingerprint, expected.classes)
