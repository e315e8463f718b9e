"""A verification as plain text."""

import textwrap

from feyncalc_nn.regression.verify.verification import Verification

_VERDICTS = {True: "pass", False: "FAIL", None: "undecided"}


def text(result: Verification) -> str:
    settings, dense, scaling = result.settings, result.dense, result.scaling
    part = "sum through" if settings["cumulative"] else "term of"
    residuals = ", ".join(f"{residual:.2e}" for residual in scaling.residuals)
    lines = [
        f"{settings['observable']}, {part} order {settings['order']}, as {settings['source']}",
        "",
        f"1. Dense evaluation: {_VERDICTS[dense.passed]}",
        *_indented(
            dense.mismatch
            or f"Exactly equal to dense Wick sums at {dense.points} random points, and to the "
            f"derived form at {dense.large_points} points of large size."
        ),
        f"2. Residual against exact enumeration: {_VERDICTS[scaling.passed]}",
        *_indented(
            f"At D = {scaling.size} and N_dim = {', '.join(map(str, scaling.dims))} it is "
            f"{residuals}: it falls as N_dim^{-scaling.exponent:.2f}, where "
            f"N_dim^-{scaling.expected} is expected."
        ),
    ]
    if result.simulation is None:
        lines.append("3. Simulation: skipped")
    else:
        lines += [
            f"3. Simulation: {_VERDICTS[result.simulation.passed]}",
            f"   Synthetic task, p = {settings['p']:g}, N_dim = {settings['dim']}, ridge "
            f"{settings['ridge']:g}, {result.simulation.trials:,} trials.",
            f"   {'D':>5} {'theory':>11} {'simulation':>11} {'error':>8} {'deviation':>10} "
            f"{'truncation':>10}",
        ]
        lines += [
            f"   {p.size:>5} {p.theory:>11.6f} {p.value:>11.6f} {p.error:>8.1e} "
            f"{p.deviation:>+10.1e} {p.truncation:>10.1e}  {_VERDICTS[p.passed]}"
            for p in result.simulation.points
        ]
    lines += ["", *(textwrap.fill(f"Note: {note}", 88) for note in result.notes)]
    lines.append("The formula passes." if result.passed else "The formula FAILS.")
    return "\n".join(lines)


def _indented(paragraph: str) -> list[str]:
    return textwrap.wrap(paragraph, 88, initial_indent="   ", subsequent_indent="   ")
