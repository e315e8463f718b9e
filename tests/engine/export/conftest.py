import re
import subprocess

import pytest


@pytest.fixture
def compiled(program, request, tmp_path):
    """Compile a document, check its log, and return the text of its pages."""

    def run(source):
        if "{revtex4-2}" in source:
            request.getfixturevalue("revtex")
        (tmp_path / "r.tex").write_text(source, encoding="ascii")
        command = [program("pdflatex"), "-no-shell-escape", "-interaction=nonstopmode", "r.tex"]
        subprocess.run(command, cwd=tmp_path, capture_output=True)
        log = (tmp_path / "r.log").read_text(errors="replace")
        assert re.findall(r"(?m)^(?:!|Overfull|Missing character|LaTeX Font Warning).*", log) == []
        assert not re.search(r"\dpk>", log), "a bitmap font was needed"
        reader = [program("pdftotext"), "r.pdf", "-"]
        return subprocess.run(reader, cwd=tmp_path, capture_output=True, text=True).stdout

    return run
