import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# One BLAS thread per test process, set before NumPy loads; the tests run in parallel.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    """Skip on a user's machine. In CI nothing may skip."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide this: {reason}")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def mnist():
    """A folder with the IDX files of the MNIST test set."""
    folder = Path(os.environ.get("FEYNCALC_NN_DATA", "")) / "mnist"
    if "FEYNCALC_NN_DATA" not in os.environ or not any(folder.glob("t10k-images*")):
        unavailable("MNIST is not in $FEYNCALC_NN_DATA/mnist")
    return folder


@pytest.fixture(scope="session")
def fashion():
    """A folder with the four IDX files of Fashion-MNIST."""
    folder = Path("/usr/share/datasets/fashion-mnist")
    if not folder.is_dir():
        unavailable("Debian's package dataset-fashion-mnist is not installed")
    return folder


@pytest.fixture(scope="session")
def program():
    """``program("pdflatex")`` is the path of a program that the test needs."""

    def find(name):
        search = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        return shutil.which(name, path=search) or unavailable(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def form5(program):
    """FORM with the diagram generator, which came with version 5. Debian's package is older."""
    path = program("form")
    banner = subprocess.run([path, "-v"], capture_output=True, text=True).stdout
    version = re.search(r"FORM (\d+)", banner)
    if not version or int(version[1]) < 5:
        unavailable(f"{path} is not FORM 5; pip install '.[peers]' provides it")
    return path


@pytest.fixture(scope="session")
def mathics():
    if not importlib.util.find_spec("mathics"):
        unavailable("Mathics3 is not installed; pip install '.[peers]' provides it")


@pytest.fixture(scope="session")
def revtex(program):
    if subprocess.run([program("kpsewhich"), "revtex4-2.cls"], capture_output=True).returncode:
        unavailable("REVTeX is not installed; on Debian it is in texlive-publishers")


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """``cli("derive", "--json")`` runs the command line in this process."""
    from feyncalc_nn.cli.app import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run
