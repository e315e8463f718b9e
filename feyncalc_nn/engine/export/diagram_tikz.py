"""A diagram as TikZ code. It needs no TikZ library, since every position is given."""

import math

from feyncalc_nn.engine.diagrams.diagram import Diagram
from feyncalc_nn.engine.export.drawing import layout
from feyncalc_nn.engine.export.drawing.picture import (
    BAND_GREY,
    BAND_WIDTH,
    CENTIMETRES_PER_UNIT,
    DISORDER_COLOUR,
    Bezier,
    Picture,
)
from feyncalc_nn.engine.export.typeset import tex

EM_PER_CENTIMETRE = 2.845

_IN_FORMULA = 0.75
"""The size of a picture in a formula, against its size on its own."""
_CLEAR = 0.12
_BEFORE_PICTURE = 5.5
"""In em: the room for a sign and a weight, on a line that one picture fills."""
_COLOUR = "{{rgb,255:red,{};green,{};blue,{}}}".format(*DISORDER_COLOUR)


def tikz(diagram: Diagram) -> str:
    return code(layout.of_diagram(diagram))


def in_formula(picture: Picture, line: float) -> str:
    """The picture as a factor of a formula, in a box that tells its width. ``line`` is in em."""
    low, high = picture.bounds()
    natural = (high - low).real * CENTIMETRES_PER_UNIT
    width = min(_IN_FORMULA * natural, (line - _BEFORE_PICTURE) / EM_PER_CENTIMETRE)
    return tex.box(code(picture, width, inline=True), width * EM_PER_CENTIMETRE)


def code(picture: Picture, widest: float = math.inf, *, inline: bool = False) -> str:
    """The picture, shrunk if it is more than ``widest`` centimetres wide.

    One that is ``inline`` stands on its axis, and keeps clear of the lines above and below.
    """
    low, high = picture.bounds()
    unit = min(CENTIMETRES_PER_UNIT, widest / (high - low).real)
    font, level = r"\footnotesize", "current bounding box.center"
    if inline:
        low, high, font = low - _CLEAR * 1j, high + _CLEAR * 1j, r"\scriptsize"
        level = level if picture.axis is None else f"0cm,{picture.axis * unit + 0:.3f}cm"
    options = [f"x={unit:.3f}cm", f"y={unit:.3f}cm", "line width=0.7pt"]
    options.append(f"baseline={{([yshift=-0.5ex]{level})}}")
    if any(stroke.disorder for stroke in picture.strokes):
        options.append(f"disorder/.style={{color={_COLOUR}, densely dashed}}")
    rows = [rf"\useasboundingbox {_point(low)} rectangle {_point(high)};"]
    for band in picture.bands:
        style = f"black!{100 * (1 - BAND_GREY):.0f}, line width={BAND_WIDTH * unit:.3f}cm"
        rows.append(rf"\draw[{style}] {_path(band)};")
    for points, disorder in picture.strokes:
        rows.append(rf"\draw{'[disorder]' * disorder} {_path(points)};")
    for centre, radius, filled in picture.discs:
        command = r"\fill" if filled else r"\draw[fill=white]"
        rows.append(f"{command} {_point(centre)} circle[radius={radius}];")
    for corners, disorder in picture.polygons:
        rows.append(
            rf"\fill{'[disorder]' * disorder} {' -- '.join(map(_point, corners))} -- cycle;"
        )
    for centre, latex, _ in picture.labels:
        rows.append(rf"\node[font={font}] at {_point(centre)} {{${latex}$}};")
    body = "".join(f"  {row}\n" for row in rows)
    return f"\\begin{{tikzpicture}}[{', '.join(options)}]\n{body}\\end{{tikzpicture}}"


def _path(points: Bezier) -> str:
    segments = (map(_point, points[n : n + 3]) for n in range(1, len(points), 3))
    curves = (" .. controls {} and {} .. {}".format(*segment) for segment in segments)
    return _point(points[0]) + "".join(curves)


def _point(point: complex) -> str:
    return f"({round(point.real, 3) + 0:g},{round(point.imag, 3) + 0:g})"
