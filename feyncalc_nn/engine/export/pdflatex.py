"""Compile a LaTeX document with pdflatex, in a folder of its own and without shell escape."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from feyncalc_nn import _files
from feyncalc_nn.errors import InputError

MAX_SECONDS = 600

_PACKAGES = "on Debian: texlive-latex-base texlive-latex-recommended texlive-pictures"


def find() -> str:
    """The path of pdflatex."""
    if (program := shutil.which("pdflatex")) is None:
        raise InputError(
            f"a PDF needs the program pdflatex, which is not on the PATH. Install TeX Live "
            f"({_PACKAGES}), or write only the .tex file"
        )
    return program


def write_pdf(path: _files.PathLike, text: str) -> None:
    options = ["-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "report.tex").write_text(text, encoding="utf-8")
        try:
            run = subprocess.run(
                [find(), *options, "report.tex"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=MAX_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"pdflatex did not finish {path} within {MAX_SECONDS} s") from None
        if run.returncode:
            raise InputError(f"pdflatex could not make {path}: {_cause(run.stdout + run.stderr)}")
        with _files.atomic(path) as temporary:
            temporary.write_bytes(Path(folder, "report.pdf").read_bytes())


def _cause(output: bytes) -> str:
    """TeX's first error, with the line that shows where it arose."""
    lines = output.decode(errors="replace").splitlines()
    first = next(
        (n for n, line in enumerate(lines) if line.startswith("!")), max(len(lines) - 2, 0)
    )
    cause = " ".join(line.strip("! ") for line in lines[first : first + 2]).strip()
    return f"{cause} ({_PACKAGES})" if ".sty" in cause else cause
