"""A diagram as TikZ code. It needs no TikZ library, since every position is given."""

import math

from feyncalc_nn.engine.diagrams.diagram import Diagram
from feyncalc_nn.engine.export.drawing import layout
from feyncalc_nn.engine.export.drawing.picture import CENTIMETRES_PER_UNIT, DISORDER_COLOUR, Picture

_COLOUR = "{{rgb,255:red,{};green,{};blue,{}}}".format(*DISORDER_COLOUR)


def tikz(diagram: Diagram) -> str:
    return code(layout.of_diagram(diagram))


def code(picture: Picture, widest: float = math.inf) -> str:
    """The picture, shrunk if it is more than ``widest`` centimetres wide."""
    low, high = picture.bounds()
    unit = min(CENTIMETRES_PER_UNIT, widest / (high - low).real)
    options = [f"x={unit:.3f}cm", f"y={unit:.3f}cm", "line width=0.7pt"]
    options.append("baseline={([yshift=-0.5ex]current bounding box.center)}")
    if any(stroke.disorder for stroke in picture.strokes):
        options.append(f"disorder/.style={{color={_COLOUR}, densely dashed}}")
    rows = [rf"\useasboundingbox {_point(low)} rectangle {_point(high)};"]
    for (start, *rest), disorder in picture.strokes:
        segments = (map(_point, rest[n : n + 3]) for n in range(0, len(rest), 3))
        path = "".join(" .. controls {} and {} .. {}".format(*segment) for segment in segments)
        rows.append(rf"\draw{'[disorder]' * disorder} {_point(start)}{path};")
    for centre, radius, filled in picture.discs:
        command = r"\fill" if filled else r"\draw[fill=white]"
        rows.append(f"{command} {_point(centre)} circle[radius={radius}];")
    for corners, disorder in picture.polygons:
        rows.append(
            rf"\fill{'[disorder]' * disorder} {' -- '.join(map(_point, corners))} -- cycle;"
        )
    for centre, latex, _ in picture.labels:
        rows.append(rf"\node[font=\footnotesize] at {_point(centre)} {{${latex}$}};")
    body = "".join(f"  {row}\n" for row in rows)
    return f"\\begin{{tikzpicture}}[{', '.join(options)}]\n{body}\\end{{tikzpicture}}"


def _point(point: complex) -> str:
    return f"({round(point.real, 3) + 0:g},{round(point.imag, 3) + 0:g})"
