"""The command line, when its text cannot be shown as it is, or it is stopped as it starts."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from feyncalc_nn.cli.app import main

CURVE = ["curve", "--p", "0.6", "--sizes", "400", "--trials", "2"]

INTERRUPTED_AT_IMPORT = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, details):
    if event == "import" and details[0] == "typer":
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
runpy.run_module("feyncalc_nn", run_name="__main__")
"""


def python(*arguments, stdout=subprocess.PIPE):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8")


@pytest.mark.parametrize(("encoding", "sign"), [("ascii", r"\xb1"), ("cp1252", "±")])
def test_signs_that_the_terminal_lacks_are_escaped(encoding, sign, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    with pytest.raises(SystemExit, match="0"):
        main(CURVE)
    assert f"{sign} s.e." in sys.stdout.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize(
    ("command", "name"), [(["derive", "--latex"], "mean.tex"), ([*CURVE, "--output"], "curve.json")]
)
def test_a_reader_that_leaves_costs_no_file_and_no_traceback(command, name, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        run = python("-m", "feyncalc_nn", *command, tmp_path / name, stdout=pipe)
    assert run.returncode == 0
    assert "Error" not in run.stderr
    assert (tmp_path / name).exists()


def test_without_standard_output_the_file_is_still_written(cli, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert cli("derive", "--latex", tmp_path / "mean.tex").code == 0
    assert (tmp_path / "mean.tex").exists()


def test_without_standard_error_the_warnings_stay_off_the_json(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", None)
        assert cli(*CURVE, "--json").json["valid"] == [False]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_a_full_disk_is_reported():
    with Path("/dev/full").open("w") as full:
        run = python("-m", "feyncalc_nn", "--version", stdout=full)
    assert (run.returncode, run.stderr) == (2, "error: [Errno 28] No space left on device\n")


def test_ctrl_c_during_the_start_is_quiet():
    run = python("-c", INTERRUPTED_AT_IMPORT, "--version")
    assert (run.returncode, run.stdout, run.stderr) == (130, "", "")
