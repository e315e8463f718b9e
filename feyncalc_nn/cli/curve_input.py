"""From the options of ``feyncalc-nn curve`` to a task and a network."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import feyncalc_nn as fc
from feyncalc_nn.cli.common import numbers, words
from feyncalc_nn.errors import InputError, ReliabilityWarning

if TYPE_CHECKING:
    from feyncalc_nn.data.task import Task
    from feyncalc_nn.kernels.network import Network

DEFAULT_SIZES = (4, 10, 20, 50, 100)
_TABLE_OPTIONS = ("label_column", "ignore_columns", "header_row", "decimal", "encoding")
_LAYER_OPTIONS = ("sigma_v2", "sigma_w2", "sigma_u2", "sigma_b2", "residual", "kernel")


def make_task(options: Mapping[str, Any]) -> "Task":
    """The task. An option that does not apply to the kind of data is refused, never ignored."""
    data, preprocess, gaussianise = options["data"], options["preprocess"], options["gaussianise"]
    roles = {"test_class": options["test_class"]}
    for name in ("targets", "fractions"):
        roles[name] = None if options[name] is None else numbers(f"--{name}", options[name])
    labels = None if options["classes"] is None else words("--classes", options["classes"])
    shape = {name: options[name] for name in ("p", "dim") if options[name] is not None}
    table = {name: options[name] for name in _TABLE_OPTIONS}
    if data == "synthetic":
        given = {
            **{f"--{name.replace('_', '-')}": value is not None for name, value in table.items()},
            "--classes": labels not in (None, ["0", "1"]),
            "--preprocess": preprocess != "none",
            "--gaussianise": gaussianise,
        }
        for option in filter(given.get, given):
            raise InputError(
                f"{option} needs --data with a data set; the synthetic task has the classes 0,1 "
                "and is used as it is"
            )
        return fc.SyntheticTask(**shape, **roles)
    for name in shape:
        raise InputError(f"--{name} belongs to the synthetic task, not to --data {data}")
    if (ignored := table["ignore_columns"]) is not None:
        table["ignore_columns"] = [] if ignored == "none" else words("--ignore-columns", ignored)
    pool = fc.load_data(data, classes=labels, preprocess=preprocess, **roles, **table)
    return fc.GaussianMixture.fit(pool) if gaussianise else pool


def make_network(options: Mapping[str, Any]) -> "Network":
    """The network, with a warning for each option that the default depth leaves without effect."""
    depth, activation = options["depth"], options["activation"]
    layers = {name: options[name] for name in _LAYER_OPTIONS}
    network = fc.Network(depth or 0, "erf" if activation is None else activation, **layers)
    given = {
        "--activation": activation not in (None, "linear"),
        "--sigma-w2": options["sigma_w2"] != 1,
        "--sigma-u2": options["sigma_u2"] != 1,
        "--residual": options["residual"] != 0,
    }
    for option in filter(given.get, given) if depth is None else ():
        warnings.warn(
            f"{option} has no effect at the default depth, 0; add --depth.",
            ReliabilityWarning,
            stacklevel=1,
        )
    return network


def default_sizes(task: "Task") -> list[int]:
    """Those of the usual sizes that the task can supply."""

    def supplied(size: int) -> bool:
        try:
            task.counts(size)
        except InputError:
            return False
        return True

    # If there is none, the smallest is kept, so that its refusal says what the pool lacks.
    return list(filter(supplied, DEFAULT_SIZES)) or [DEFAULT_SIZES[0]]
