"""The files that ``feyncalc-nn derive`` writes, checked before any work is done."""

from collections.abc import Iterator
from pathlib import Path

from feyncalc_nn import _files
from feyncalc_nn._display import exporter
from feyncalc_nn._files import suffix_of
from feyncalc_nn.curves.comparison import PLOT_SUFFIXES
from feyncalc_nn.engine.export import pdflatex
from feyncalc_nn.engine.export.typeset.contents import Contents
from feyncalc_nn.engine.export.typeset.dialects import Latex
from feyncalc_nn.engine.export.typeset.notation import Notation, checked_latex
from feyncalc_nn.errors import InputError


class Files:
    def __init__(
        self,
        latex: Path | None,
        pdf: bool,
        diagrams: Path | None,
        numpy: Path | None,
        mathematica: Path | None,
        renamings: list[str],
    ) -> None:
        self.symbols = _symbols(renamings)
        if renamings and not (latex or diagrams):
            raise InputError("--rename changes what is typeset, so it needs --latex or --diagrams")
        if latex and latex.suffix.lower() == ".pdf":
            raise InputError(f"--latex writes LaTeX; use --latex {latex.with_suffix('.tex')} --pdf")
        if diagrams:
            suffix_of(diagrams, PLOT_SUFFIXES)
        self.latex, self.diagrams, self.numpy, self.mathematica = (
            latex,
            diagrams,
            numpy,
            mathematica,
        )
        paths = [_files.check_writable(p) for p in (latex, diagrams, numpy, mathematica) if p]
        self.pdf = None
        if pdf:
            if latex is None:
                raise InputError("--pdf compiles the report, so it needs --latex FILE")
            pdflatex.find()
            self.pdf = latex.with_suffix(".pdf")
            paths.append(_files.check_writable(self.pdf))
        for n, path in enumerate(paths):
            if path.resolve() in (other.resolve() for other in paths[:n]):
                raise InputError(f"cannot write {path}: two of the outputs have that name")

    def check_renamings(self, contents: Contents) -> None:
        if self.symbols:
            Notation(Latex(0), contents.words, self.symbols).refuse_unused()

    def write(self, contents: Contents) -> Iterator[Path]:
        """Write each file and yield its path. Those that can fail come last."""
        if self.numpy:
            _files.write_text(
                self.numpy, exporter("engine.export.code").numpy_module(contents.derivation)
            )
            yield self.numpy
        if self.mathematica:
            code = exporter("engine.export.code").mathematica_file(contents.derivation)
            _files.write_text(self.mathematica, code)
            yield self.mathematica
        if self.latex:
            source = exporter("engine.export.report").document(contents, self.symbols)
            _files.write_text(self.latex, source)
            yield self.latex
            if self.pdf:
                pdflatex.write_pdf(source, self.pdf)
                yield self.pdf
        if self.diagrams:
            sheet = exporter("engine.export.diagram_sheet").sheet(contents, self.symbols)
            exporter("engine.export.diagram_plot").save_figure(sheet, self.diagrams)
            yield self.diagrams


def _symbols(renamings: list[str]) -> dict[str, str]:
    symbols = {}
    for renaming in renamings:
        name, sign, latex = (part.strip() for part in renaming.partition("="))
        if not (name and sign):
            raise InputError(f"--rename takes NAME=LATEX, such as 'K=\\kappa', not {renaming!r}")
        if name in symbols:
            raise InputError(f"--rename gives {name} twice")
        symbols[name] = checked_latex(name, latex)
    return symbols
