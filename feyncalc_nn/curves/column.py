"""Figures that fit one column of a journal: their width, their type and the legend's place."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

WIDTH = 3.4
"""In inches."""

TYPE_SIZE = 8
"""In points."""

DOTS_PER_INCH = 300

_ON_SCREEN = 180
"""Dots per inch, with which a column's width is large enough in a window."""

_ROOM = "room for the legend"


class ColumnFigure(Figure):
    """It is saved without Type 3 fonts, which are Matplotlib's default and journals refuse."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            options.setdefault("dpi", DOTS_PER_INCH)
            super().savefig(*arguments, **options)


def on_screen() -> Figure:
    """A new figure that pyplot shows."""
    from matplotlib import pyplot

    return pyplot.figure(FigureClass=ColumnFigure, dpi=_ON_SCREEN)


@contextmanager
def panels(figure: Figure, *heights: float) -> Iterator[list[Axes]]:
    """Axes of about these heights in inches, one above the other, to draw on within the block."""
    figure.set_layout_engine("constrained", h_pad=0.02, w_pad=0.02)
    figure.set_size_inches(WIDTH, sum(heights) + 0.45)
    with mpl.rc_context({"font.size": TYPE_SIZE}):
        column = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)
        for ax in column[:, 0]:
            # Ticks are made as the figure is drawn, which is after this block.
            ax.tick_params(which="both", labelsize=TYPE_SIZE)
        yield list(column[:, 0])
    figure.set_figheight(figure.get_figheight() + _legend_height(column[0, 0]))


def legend_above(ax: Axes) -> None:
    """A legend outside the frame, where it covers nothing, in as many columns as fit."""
    if not (count := len(ax.get_legend_handles_labels()[0])):
        return
    size = max(TYPE_SIZE, 0.833 * mpl.rcParams["font.size"])
    spacing = {"columnspacing": 1, "handletextpad": 0.5, "labelspacing": 0.3, "borderpad": 0}
    look: dict[str, Any] = {"fontsize": size, "frameon": False, "borderaxespad": 0.3, **spacing}
    for columns in range(min(count, 4), 0, -1):
        legend = ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, **look)
        if legend.get_window_extent().width <= ax.get_window_extent().width:
            break
    _make_room(ax, _legend_height(ax))


def _legend_height(ax: Axes) -> float:
    legend = ax.get_legend()
    return 0 if legend is None else legend.get_window_extent().height / _figure(ax).dpi + 0.04


def _figure(ax: Axes) -> Any:
    return ax.figure.figure  # The first may be a subfigure.


def _make_room(ax: Axes, inches: float) -> None:
    for earlier in [child for child in ax.child_axes if child.get_label() == _ROOM]:
        earlier.remove()
    # Matplotlib lifts a title above any inset, even one that is set later, but not above a legend.
    frame: Any = ax.transAxes
    from_corner = _figure(ax).dpi_scale_trans + ScaledTranslation(0, 1, frame)
    ax.inset_axes((0, 0, 0.01, inches), transform=from_corner, label=_ROOM).set_axis_off()
    if _figure(ax).get_layout_engine() is None and (place := ax.get_subplotspec()) is not None:
        left, bottom, width, height = place.get_position(_figure(ax)).bounds
        taken = inches * _figure(ax).dpi / ax.figure.bbox.height
        ax.set_position((left, bottom, width, max(height - taken, height / 2)))
        ax.set_in_layout(True)
