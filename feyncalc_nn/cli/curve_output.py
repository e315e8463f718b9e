"""What the commands that make a curve share: options, files, printing, and Ctrl-C."""

import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from feyncalc_nn import _files
from feyncalc_nn.cli.common import print_json
from feyncalc_nn.errors import InputError, ReliabilityWarning

if TYPE_CHECKING:
    from feyncalc_nn.results.curve import Curve

INTERRUPTED = 130

Trials = Annotated[int, typer.Option(help="Simulated training sets; 0 skips the simulation.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same trials, whatever --jobs.")]
Jobs = Annotated[int, typer.Option(help="Worker processes for the trials.")]
Tolerance = Annotated[
    float | None, typer.Option(help="Run trials until every standard error is at most this.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")
]
Checkpoint = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Keep the finished trials here, for --resume."),
]
Resume = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Continue the trials saved by Ctrl-C or --checkpoint."),
]
Output = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save the numbers as .json or .csv.")
]
Plot = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save the plot as .png, .pdf or .svg.")
]


def run_curve(
    compute: Callable[[Path], "Curve"],
    *,
    as_json: bool,
    output: Path | None,
    plot: Path | None,
    checkpoint: Path | None = None,
    resume: Path | None = None,
    inputs: tuple[Path, ...] = (),
) -> None:
    """Check the paths, call ``compute(checkpoint)``, then save and print its curve.

    ``compute`` always gets a file for its trials, so that Ctrl-C loses none of them. ``inputs``
    are files that it reads, which no output may replace.
    """
    from feyncalc_nn.export.curve_table import as_text

    _check_paths(output, plot, checkpoint or resume, inputs)
    with _trials_file(checkpoint or resume) as trials:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ReliabilityWarning)
            curve = compute(trials)
        warned = dict.fromkeys(str(warning.message) for warning in caught)
        try:
            for path in filter(None, (output, plot)):
                curve.save(path)
        finally:
            # Printed even if the disk has filled up meanwhile.
            if as_json:
                print_json(curve.to_dict())
            else:
                print(as_text(curve, without=warned))
        sys.stdout.flush()
        for message in warned:
            warnings.warn(message, ReliabilityWarning, stacklevel=1)
        if curve.simulation is not None and curve.simulation.interrupted:
            raise KeyboardInterrupt


def _check_paths(
    output: Path | None, plot: Path | None, trials: Path | None, inputs: tuple[Path, ...]
) -> None:
    from feyncalc_nn.results.comparison import DATA_SUFFIXES, PLOT_SUFFIXES, suffix_of

    taken = {path.expanduser().resolve() for path in inputs}
    for path, suffixes in ((output, DATA_SUFFIXES), (plot, PLOT_SUFFIXES), (trials, ())):
        if path is not None:
            if suffixes:
                suffix_of(path, suffixes)
            target = _files.check_writable(path).resolve()
            if target in taken:
                raise InputError(f"cannot write {path}: this run needs that file for another use")
            taken.add(target)


@contextmanager
def _trials_file(named: Path | None) -> Iterator[Path]:
    """The user's checkpoint, or a temporary one that is kept only after Ctrl-C."""
    with tempfile.TemporaryDirectory(prefix="feyncalc-nn-") as folder:
        path = named or Path(folder) / "trials.json"
        try:
            yield path
        except KeyboardInterrupt:
            if path.expanduser().exists():
                kept = named or _keep(path)
                message = f"the finished trials are saved; to continue, add --resume {kept}"
            else:
                message = "no trial had finished"
            print(f"interrupted: {message}", file=sys.stderr)
            raise typer.Exit(INTERRUPTED) from None


def _keep(trials: Path) -> Path:
    """Copy the trials to a new file in the current folder or, failing that, the temporary one."""

    def copy(folder: Path | None) -> Path:
        prefix = time.strftime("feyncalc-nn-trials-%Y%m%d-%H%M%S-")
        with tempfile.NamedTemporaryFile(
            prefix=prefix, suffix=trials.suffix, dir=folder, delete=False
        ) as file:
            return shutil.copyfile(trials, Path(file.name))

    with suppress(OSError):
        return Path(copy(Path.cwd()).name)
    return copy(None)
