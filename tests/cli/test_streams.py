"""The command line, when its text cannot be shown as it is."""

import errno
import io
import os
import sys

import pytest

from feyncalc_nn.cli.app import main
from feyncalc_nn.cli.streams import tolerant_streams

CURVE = ["curve", "--p", "0.6", "--sizes", "400", "--trials", "2"]


def exit_code(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


@pytest.mark.parametrize(("encoding", "sign"), [("ascii", "+-"), ("cp1252", "±")])
def test_signs_that_the_terminal_lacks_are_spelled(encoding, sign, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    assert exit_code(*CURVE) == 0
    with tolerant_streams():
        print("Λ λ 猫")
    shown = sys.stdout.buffer.getvalue().decode(encoding)
    assert f"{sign} s.e." in shown
    assert "Exact value at D -> inf" in shown
    assert "Lambda lambda \\u732b" in shown


def test_a_reader_that_leaves_costs_neither_files_nor_the_exit_code(tmp_path, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w", encoding="utf-8") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert exit_code("derive", "--latex", tmp_path / "mean.tex") == 0
    assert (tmp_path / "mean.tex").exists()


def test_without_standard_error_the_warnings_stay_off_the_json(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", None)
        assert cli(*CURVE, "--json").json["valid"] == [False]


def test_a_full_disk_is_reported(tmp_path, capsys, monkeypatch):
    class Full(io.TextIOWrapper):
        def write(self, text):
            raise OSError(errno.ENOSPC, "No space left")

    with Full((tmp_path / "out").open("wb"), "utf-8") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        assert exit_code(*CURVE) == 2
    assert "cannot write to standard output: No space left" in capsys.readouterr().err
