"""Curves and scans as tables, for the terminal and for notebooks."""

import base64
import html
import math
import textwrap
from collections.abc import Collection, Iterator

from feyncalc_nn._text import printable
from feyncalc_nn.curves.curve import Curve
from feyncalc_nn.curves.labels import essentials, settings_lines, theory_name
from feyncalc_nn.curves.scan import Scan

LINE_WIDTH = 100
MISSING = "n/a"


def as_text(result: Curve | Scan, *, without: Collection[str] = ()) -> str:
    """The main settings, the table and the notes, apart from the notes in ``without``.

    The table is never narrowed to fit a terminal, because that would cut digits.
    """
    columns = [[name, *cells] for name, cells in _columns(result)]
    widths = [max(map(len, cells)) for cells in columns]
    rows = ["  ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True)]
    rows.insert(1, "  ".join("-" * width for width in widths))
    notes = [f"Note: {printable(note)}" for note in result.notes if note not in without]
    header = settings_lines(essentials(result.settings))
    blocks = [_wrapped(header), rows, _wrapped([*_facts(result), *notes])]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_html(result: Curve | Scan) -> str:
    """The plot, followed by what :func:`as_text` shows."""
    from feyncalc_nn.curves.plot import as_png

    def tags(tag: str, texts: Collection[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    names, columns = zip(*_columns(result), strict=True)
    rows = "".join(f"<tr>{tags('td', row)}</tr>" for row in zip(*columns, strict=True))
    image = base64.b64encode(as_png(result)).decode()
    # The classes keep MathJax from typesetting the dollar signs of a user's text.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f'<img src="data:image/png;base64,{image}" width="560" alt="Plot of the table below">'
        f"<table><thead><tr>{tags('th', names)}</tr></thead><tbody>{rows}</tbody></table>"
        f"{tags('p', [*_facts(result), *result.notes])}"
        f"<details><summary>Settings</summary>{tags('p', settings_lines(result.settings))}"
        "</details></div>"
    )


def _wrapped(lines: list[str]) -> list[str]:
    return [
        textwrap.fill(
            line, LINE_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        for line in lines
    ]


def _number(value: float) -> str:
    if not math.isfinite(value):
        return MISSING
    return f"{value:.6f}" if value == 0 or 1e-3 <= abs(value) < 1e4 else f"{value:.4e}"


def _error(value: float) -> str:
    if not math.isfinite(value):
        return MISSING
    return f"{value:.6f}" if value == 0 or 1e-5 <= value < 1e4 else f"{value:.1e}"


def _position(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:g}"


def _columns(result: Curve | Scan) -> Iterator[tuple[str, list[str]]]:
    if isinstance(result, Scan):
        yield printable(result.parameter), [_position(x) for x in result.values.tolist()]
    else:
        unit = result.settings.get("size_unit")
        name = f"size/{printable(unit)}" if unit else "size"
        yield name, [_position(size) for size in result.sizes.tolist()]
        if "counts" in result.extras:
            yield "counts", ["+".join(map(str, row)) for row in result.extras["counts"]]
        if "alphas" in result.extras and not unit:
            yield "alpha", [_position(alpha) for alpha in result.extras["alphas"]]
    errors = result.pool_error if isinstance(result, Curve) else {}
    for key, values in result.theory.items():
        yield theory_name(key), [_number(value) for value in values]
        # Of the series, only the highest order shows its uncertainty; the files hold them all.
        if key in errors and not (key.isdecimal() and str(int(key) + 1) in errors):
            yield "± pool", [_error(error) for error in errors[key]]
    if result.simulation is not None:
        yield "simulation", [_number(value) for value in result.simulation.value]
        yield "± s.e.", [_error(error) for error in result.simulation.error]
    if result.valid is not None:
        yield "valid", ["yes" if flag else "no" for flag in result.valid]


def _facts(result: Curve | Scan) -> Iterator[str]:
    """The results that belong to no row."""
    done = None if result.simulation is None else result.simulation.trials
    if done is not None and done != result.settings.get("trials", done):
        most = "up to " if result.settings.get("tolerance") else ""
        yield f"The simulation holds {most}{done:,} trials."
    if isinstance(result, Scan):
        name = printable(result.parameter)
        if (best := result.optimum) is not None:
            source = theory_name(best.theory)
            yield f"Optimum ({source}): {_number(best.value)} at {name} = {best.at:.4g}"
        if result.critical_gain is not None:
            yield f"Critical gain: {name} = {result.critical_gain:.4g}"
        return
    own = [f"{theory_name(k)}: {_number(v)}" for k, v in result.limits.items() if k != "exact"]
    if own:
        yield f"Limit of each approximation as D → ∞: {'; '.join(own)}"
    if "exact" in result.limits:
        yield f"Exact value at D → ∞: {_number(result.limits['exact'])}"
    for key, value in result.extras.items():
        if isinstance(value, dict) and "summary" in value:
            yield printable(value["summary"])
        elif isinstance(value, dict):
            yield from settings_lines({key.capitalize(): value})
