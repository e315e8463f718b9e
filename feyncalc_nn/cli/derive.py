"""``feyncalc-nn derive``: the closed form of an observable, order by order."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import feyncalc_nn as fc
from feyncalc_nn.cli.common import JsonFlag, print_json

if TYPE_CHECKING:
    pass

NARROWEST, WIDEST = 60, 100


def _file(text: str) -> Any:
    return typer.Option(help=text, metavar="FILE")


def command(
    observable: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="mean, variance, training-variance, test-variance, posterior-variance or loss.",
        ),
    ] = "mean",
    order: Annotated[int, typer.Option(metavar="N", help="The highest order to derive.")] = 1,
    blocks: Annotated[
        str, typer.Option(metavar="KIND", help="symmetric, or a number of general classes.")
    ] = "symmetric",
    disorder: Annotated[
        str, typer.Option(metavar="KIND", help="The kernel's cumulants to keep: gaussian or all.")
    ] = "gaussian",
    large_size: Annotated[
        int | None, typer.Option(metavar="DEPTH", help="Expand each term through D^-DEPTH.")
    ] = None,
    shares: Annotated[
        bool, typer.Option("--shares", help="Show each diagram's contraction and closed form.")
    ] = False,
    pruned: Annotated[
        bool, typer.Option("--pruned", help="List the pruned diagrams, with the reason.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Start even if the derivation looks too large.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Derive an observable's closed form from the action, order by order."""
    derivation = fc.derive(observable, order=order, blocks=blocks, disorder=disorder, force=force)
    if as_json:
        print_json(derivation.to_dict(large_size))
    else:
        from feyncalc_nn.export.derivation_text import as_text

        print(as_text(derivation, depth=large_size, shares=shares, pruned=pruned))
