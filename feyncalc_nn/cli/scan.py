"""``feyncalc-nn scan``: an observable against one hyperparameter, and its best value."""

from typing import TYPE_CHECKING, Annotated, Any

import feyncalc_nn as fc
from feyncalc_nn.cli import curve_output as shared
from feyncalc_nn.cli.common import numbers
from feyncalc_nn.cli.curve_input import arguments, make_kernel, make_task, run
from feyncalc_nn.cli.curve_options import OBSERVABLES, option, with_shared_options

if TYPE_CHECKING:
    from feyncalc_nn.curves.scan import Scan


@with_shared_options
def command(
    *,
    parameter: Annotated[
        str, option("The option to vary, such as ridge, time, width, gamma or sigma-w2.", "NAME")
    ],
    values: Annotated[str, option("The values that it takes.", "LIST")],
    size: Annotated[int, option("Training points, all classes together.")],
    observable: Annotated[
        str | None, option(OBSERVABLES, "NAME", "loss; with a width, mean")
    ] = None,
    trials: shared.Trials = 0,
    **options: Any,
) -> None:
    """Vary one hyperparameter at a fixed size, and find its best value.

    \b
    Examples:
      feyncalc-nn scan --parameter ridge --values 0.01,0.1,1,10 --size 40
      feyncalc-nn scan --parameter time --values 0.1,1,10,inf --size 50 --p 0.6 --ridge 0.01
      feyncalc-nn scan --parameter sigma-w2 --values 0.5,1,2,4 --size 20 --depth 6
      feyncalc-nn scan --parameter width --values 40,80,160 --size 10 --depth 1
      feyncalc-nn scan --data my.csv --test-class all --kernel rbf --parameter gamma
          --values 0.01,0.1,1 --size 100
    """

    def compute() -> "Scan":
        name, grid = parameter.replace("-", "_"), numbers("--values", values)
        given = arguments(options | {"trials": trials})
        # The options of the hidden layers do have an effect if the depth is what varies.
        kernel = make_kernel(
            options | ({"depth": options["depth"] or 0} if name == "depth" else {})
        )
        usual = "loss" if options["width"] is None and name != "width" else "mean"
        given["observable"] = usual if observable is None else observable
        return fc.scan(make_task(options), kernel, parameter=name, values=grid, size=size, **given)

    run(compute, options)
