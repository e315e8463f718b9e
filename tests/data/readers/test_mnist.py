"""The download is always pointed at a server of the test's own, on loopback."""

import functools
import hashlib
import threading
import warnings
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pooch
import pytest
from support.idx import idx_bytes, images_and_labels, write_split

import feyncalc_nn as fc
from feyncalc_nn.data.readers import mnist as source

LAST = "t10k-labels-idx1-ubyte.gz"


def md5(content):
    return hashlib.md5(content).hexdigest()


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Serves four small files under MNIST's names, and logs the requests."""
    state = SimpleNamespace(folder=tmp_path / "served", cache=tmp_path / "cache", requests=[])
    state.folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *arguments):
            state.requests.append(self.path)

        def log_message(self, *arguments):
            pass

    handler = functools.partial(Handler, directory=state.folder)
    with HTTPServer(("127.0.0.1", 0), handler) as http:
        monkeypatch.setattr(source, "URL", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.setattr(pooch, "os_cache", lambda name: state.cache)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=http.serve_forever, args=(0.01,))
        thread.start()
        yield state
        http.shutdown()
        thread.join()


@pytest.fixture
def small_mnist(server, monkeypatch):
    """Makes the served files the official ones, and leaves the user with no local copy."""
    splits = {"train": images_and_labels(6), "t10k": images_and_labels(4, seed=1)}
    paths = [path for name in splits for path in write_split(server.folder, name, *splits[name])]
    assert {path.name for path in paths} == set(source.DOWNLOAD_MD5)
    unpacked = {md5(idx_bytes(array)) for arrays in splits.values() for array in arrays}
    monkeypatch.setattr(source, "DOWNLOAD_MD5", {p.name: md5(p.read_bytes()) for p in paths})
    monkeypatch.setattr(source, "UNPACKED_MD5", unpacked)
    monkeypatch.delenv("FEYNCALC_NN_DATA", raising=False)


def test_mnist_is_downloaded_once(server, small_mnist):
    pool = fc.load_data("mnist")
    assert pool.fingerprint == fc.load_data(server.folder).fingerprint
    assert pool.settings()["data"] == "mnist"
    assert fc.load_data("mnist") == pool
    assert len(server.requests) == 4


def test_a_damaged_cache_is_repaired(server, small_mnist):
    pool = fc.load_data("mnist")
    (server.cache / "mnist" / LAST).write_bytes(b"damaged")
    assert fc.load_data("mnist") == pool
    assert server.requests[4:] == [f"/{LAST}"]


def test_other_data_are_never_accepted(server, small_mnist):
    write_split(server.folder, "t10k", *images_and_labels(4, seed=2))
    with pytest.raises(fc.InputError, match=r"t10k-images.* has the wrong checksum"):
        fc.load_data("mnist")
    assert all(path.name.startswith("train") for path in (server.cache / "mnist").iterdir())


def test_part_of_a_download_is_never_used(server, small_mnist):
    (server.folder / LAST).unlink()
    for _ in range(2):
        with pytest.raises(fc.InputError, match=r"cannot download .*404.*FEYNCALC_NN_DATA"):
            fc.load_data("mnist")


def test_a_cache_that_cannot_be_written_is_reported(server, small_mnist):
    server.cache.write_text("a file where the folder should be")
    with pytest.raises(fc.InputError, match=r"cannot download .* into "):
        fc.load_data("mnist")


def test_the_variable_rules_out_a_download(server, tmp_path, monkeypatch):
    monkeypatch.setenv("FEYNCALC_NN_DATA", str(tmp_path))
    with pytest.raises(fc.InputError, match="FEYNCALC_NN_DATA is set, but there is no folder"):
        fc.load_data("mnist")
    assert not server.requests


def test_other_data_in_the_mnist_folder_are_not_called_mnist(tmp_path, monkeypatch):
    monkeypatch.setenv("FEYNCALC_NN_DATA", str(tmp_path))
    (tmp_path / "mnist").mkdir()
    write_split(tmp_path / "mnist", "t10k", *images_and_labels(4))
    with pytest.warns(fc.ReliabilityWarning, match="does not hold the official MNIST"):
        assert fc.load_data("mnist").settings()["data"] == str(tmp_path / "mnist")


def test_the_real_files_are_recognised(server, mnist):
    with warnings.catch_warnings(action="error"):
        assert fc.load_data("mnist", classes=[0, 4]).settings()["data"] == "mnist"
    assert not server.requests
