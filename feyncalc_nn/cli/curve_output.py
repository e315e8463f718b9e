"""What the commands that make a curve share: options, files, printing, and signals."""

import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from feyncalc_nn import _files
from feyncalc_nn.cli.common import print_json
from feyncalc_nn.errors import InputError, ReliabilityWarning
from feyncalc_nn.trials.termination import sigterm_as_ctrl_c

if TYPE_CHECKING:
    from feyncalc_nn.curves.result import Result

INTERRUPTED = 130

Trials = Annotated[int, typer.Option(help="Simulated training sets; 0 skips the simulation.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same trials, whatever --jobs.")]
Jobs = Annotated[int, typer.Option(help="Worker processes for the trials; -1 is every core.")]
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
    typer.Option(metavar="FILE", help="Continue the trials saved by a signal or --checkpoint."),
]
Output = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save the numbers as .json or .csv.")
]
Plot = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save the plot as .png, .pdf or .svg.")
]
AllSettings = Annotated[
    bool, typer.Option("--settings", help="List every setting below the table.")
]


def run_with_options(compute: Callable[..., "Result"], options: dict[str, Any]) -> None:
    """``run_curve`` where each of a command's ``options`` is for output or is an argument."""
    outputs = {name: options.pop(name) for name in ("as_json", "all_settings", "output", "plot")}
    stores = {name: options[name] for name in ("checkpoint", "resume")}
    run_curve(lambda: compute(**options), **outputs, **stores)


@sigterm_as_ctrl_c()
def run_curve(
    compute: Callable[[], "Result"],
    *,
    as_json: bool,
    all_settings: bool,
    output: Path | None,
    plot: Path | None,
    checkpoint: Path | None = None,
    resume: Path | None = None,
    inputs: tuple[Path, ...] = (),
) -> None:
    """Check the paths, call ``compute``, then save and print its curve.

    ``inputs`` are files that the run reads, which no output may replace. Ctrl-C and SIGTERM leave
    the finished trials.
    """
    _check_paths(output, plot, [*inputs, *filter(None, (checkpoint, resume))])
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ReliabilityWarning)
            curve = compute()
    except KeyboardInterrupt:
        print("interrupted before there was a result to report", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    except InputError:
        # Rows that were dropped, or a column that was misread, often explain the refusal.
        for warning in caught:
            warnings.warn(warning.message, stacklevel=1)
        raise
    # Warnings wait until the table is out, so that they are the last thing on the screen.
    warned = {str(warning.message): warning.category for warning in caught}
    interrupted = curve.simulation is not None and curve.simulation.interrupted
    # The runner's note names the file that holds the finished trials.
    stopped = [note for note in curve.notes if interrupted and "interrupted" in note]
    said_apart = [*warned, *stopped]
    try:
        for path in filter(None, (output, plot)):
            curve.save(path)
    finally:
        # The result is printed even if the disk has filled up meanwhile.
        if as_json:
            print_json(curve.to_dict())
        else:
            print(
                replace(
                    cast(Any, curve), notes=tuple(n for n in curve.notes if n not in said_apart)
                )
            )
            if all_settings:
                from feyncalc_nn.curves import table

                print("\n" + table.all_settings(curve.settings))
        for message, category in warned.items():
            warnings.warn(message, category, stacklevel=1)
    if interrupted:
        print(*stopped, file=sys.stderr)
        raise typer.Exit(INTERRUPTED)


def _check_paths(output: Path | None, plot: Path | None, needed: list[Path]) -> None:
    from feyncalc_nn.curves.comparison import DATA_SUFFIXES, PLOT_SUFFIXES

    taken = {Path(os.path.realpath(_files.as_path(path))) for path in needed}
    for path, suffixes in ((output, DATA_SUFFIXES), (plot, PLOT_SUFFIXES)):
        if path is not None:
            _files.suffix_of(path, suffixes)
            if _files.check_writable(path).resolve() in taken:
                raise InputError(f"cannot write {path}: this run needs that file for another use")
