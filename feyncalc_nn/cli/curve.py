"""``feyncalc-nn curve``: a learning curve from theory, beside its simulation."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import feyncalc_nn as fc
from feyncalc_nn import _checks
from feyncalc_nn.cli import curve_output as shared
from feyncalc_nn.cli.common import JsonFlag, numbers
from feyncalc_nn.cli.curve_input import default_sizes, make_network, make_task

if TYPE_CHECKING:
    from feyncalc_nn.curves.curve import Curve
    from feyncalc_nn.regression.sample_size import SampleSize

GIBIBYTE = 2**30


def _option(text: str, metavar: str | None = None, default: str | None = None) -> Any:
    """``default`` is for an option whose absence must be told from its default value."""
    return typer.Option(help=text + (f"  [default: {default}]" if default else ""), metavar=metavar)


def command(
    context: typer.Context,
    data: Annotated[
        str, _option("synthetic, mnist, or an IDX folder, .npz or CSV file.", "SOURCE")
    ] = "synthetic",
    p: Annotated[
        float | None, _option("Synthetic: chance that a pixel fits its class.", default="0.8")
    ] = None,
    dim: Annotated[int | None, _option("Synthetic: number of pixels.", default="50")] = None,
    label_column: Annotated[
        str | None, _option("CSV: the column of labels.", "NAME", "the last")
    ] = None,
    ignore_columns: Annotated[
        str | None, _option("CSV: columns that are no features, or none.", "LIST", "an index")
    ] = None,
    header_row: Annotated[
        int | None, _option("CSV: the row of column names; 0 for none.", default="detected")
    ] = None,
    decimal: Annotated[str | None, _option("CSV: the decimal mark.", "MARK", "detected")] = None,
    encoding: Annotated[str | None, _option("CSV: such as cp1251.", "NAME", "detected")] = None,
    classes: Annotated[str | None, _option("Labels to keep, such as 0,4.", "LIST", "all")] = None,
    targets: Annotated[
        str | None, _option("One per class; required beyond two.", "LIST", "-1,1")
    ] = None,
    fractions: Annotated[
        str | None, _option("Each class's share of the training set.", "LIST", "equal")
    ] = None,
    test_class: Annotated[
        str | None, _option("Class of the test point.", "LABEL", "the first")
    ] = None,
    preprocess: Annotated[str, _option("none, centre, standardise or sphere.", "NAME")] = "none",
    gaussianise: Annotated[
        bool, typer.Option("--gaussianise", help="Draw from Gaussians fitted to the classes.")
    ] = False,
    depth: Annotated[
        int | None, _option("How often the activation is applied; 0 is linear.", default="0")
    ] = None,
    activation: Annotated[
        str | None, _option("erf, relu, tanh, gelu or linear.", "NAME", "erf")
    ] = None,
    sigma_v2: Annotated[float, _option("Gain of the read-in layer.")] = 1.0,
    sigma_w2: Annotated[float, _option("Gain of the hidden layers.")] = 1.0,
    sigma_u2: Annotated[float, _option("Gain of the read-out layer.")] = 1.0,
    sigma_b2: Annotated[float, _option("Variance of the biases.")] = 0.0,
    residual: Annotated[float, _option("Weight of the skip around each hidden layer.")] = 0.0,
    kernel: Annotated[str, _option("nngp (Bayesian) or ntk (gradient flow).", "NAME")] = "nngp",
    ridge: Annotated[float, _option("Added to the kernel's diagonal.")] = 0.8,
    observable: Annotated[
        str | None,
        _option(
            "mean, variance, training-variance, test-variance, posterior-variance, loss or error.",
            "NAME",
            "mean; with --target, loss",
        ),
    ] = None,
    order: Annotated[int, _option("Highest order of the series.")] = 1,
    sizes: Annotated[
        str | None, _option("Training points, all classes together.", "LIST", "4,10,20,50,100")
    ] = None,
    target: Annotated[
        float | None, _option("Also find the size at which the loss or error falls to this.")
    ] = None,
    resummed: Annotated[bool, _option("Add the self-consistent theory, and 'valid'.")] = True,
    pool_error: Annotated[bool, _option("Add the series' uncertainty from a pool's size.")] = True,
    mean_shift: Annotated[
        bool, _option("Let variability shift a non-linear kernel's mean; the paper does not.")
    ] = True,
    disorder: Annotated[
        str, _option("all cumulants, or gaussian as in the paper.", "NAME")
    ] = "all",
    memory: Annotated[float, _option("Budget for matrices, in GiB.")] = 2.0,
    trials: shared.Trials = 200,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = 1,
    tolerance: shared.Tolerance = None,
    scheduler: shared.Scheduler = None,
    checkpoint: shared.Checkpoint = None,
    resume: shared.Resume = None,
    output: shared.Output = None,
    plot: shared.Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Compute a learning curve, and check it against simulation.

    \b
    Examples:
      feyncalc-nn curve --p 0.7 --sizes 4,10,100 --plot curve.png
      feyncalc-nn curve --depth 6 --sigma-w2 1.5 --order 2 --trials 0
      feyncalc-nn curve --data mnist --classes 0,4 --ridge 2 --output curve.csv
      feyncalc-nn curve --data my.csv --classes a,b,c --targets=-1,0,1
      feyncalc-nn curve --p 0.6 --observable error --target 0.15
    """

    def compute() -> "Curve":
        from feyncalc_nn.regression.curve import optional_simulator
        from feyncalc_nn.regression.definition import Regression, check_ridge
        from feyncalc_nn.trials.schedule import Schedule

        check_ridge(ridge)  # Before the data are read.
        listed = None if sizes is None else _checks.sizes(numbers("--sizes", sizes))
        network = make_network(context.params)
        gibibytes = _checks.real("--memory", memory, positive=True, maximum=GIBIBYTE)
        budget, wanted = int(gibibytes * GIBIBYTE) or 1, _observable(observable, target)
        task = make_task(context.params)
        points, needed = listed or default_sizes(task), None
        if target is not None:
            # The search may be long, so whatever the simulation refuses is refused before it.
            schedule = Schedule(trials, seed, jobs, tolerance, scheduler, checkpoint, resume)
            optional_simulator([Regression(task, network, ridge)], points, wanted, schedule, budget)
            needed = fc.samples_needed(
                task,
                network,
                ridge=ridge,
                target=target,
                observable=wanted,
                seed=seed,
                memory=budget,
            )
        curve = fc.learning_curve(
            task,
            network,
            ridge=ridge,
            sizes=points,
            observable=wanted,
            order=order,
            resummed=resummed,
            pool_error=pool_error,
            mean_shift=mean_shift,
            disorder=disorder,
            trials=trials,
            jobs=jobs,
            tolerance=tolerance,
            scheduler=scheduler,
            checkpoint=checkpoint,
            resume=resume,
            seed=seed,
            memory=budget,
        )
        return curve if needed is None else _with_answer(curve, needed)

    shared.run_curve(
        compute,
        as_json=as_json,
        output=output,
        plot=plot,
        checkpoint=checkpoint,
        resume=resume,
        inputs=(Path(data),),
    )


def _observable(observable: str | None, target: float | None) -> str:
    if observable is None:
        return "mean" if target is None else "loss"
    if target is not None and observable not in ("loss", "error"):
        raise fc.InputError(
            f"--target needs --observable loss or error, not {observable!r}; "
            "the values that the classes are trained to are --targets"
        )
    return observable


def _with_answer(curve: "Curve", needed: "SampleSize") -> "Curve":
    answer = needed.to_dict() | {"summary": str(needed)}
    notes = tuple(dict.fromkeys(curve.notes + needed.notes))
    return dataclasses.replace(curve, extras=curve.extras | {"target": answer}, notes=notes)
