"""From any action to its diagrams and closed forms."""

from feyncalc_nn.engine import display


def _export_methods() -> display.Exporter:
    from feyncalc_nn.engine.export import methods

    return methods


display.register(_export_methods)
