"""Times the closed form of the symmetric mean, with Gaussian disorder, against two FORM programs.

    python benchmarks/closed_forms.py

Each run is a fresh process on one thread, and derives every order up to the one named. The engine
goes from the action to factored formulas, and is not charged for its imports. FORM starts from
Feynman rules and an inverse that were worked out by hand, ends with an expanded numerator, and is
charged for its start. block_sums.frm describes the plain and the tuned program.
The benchmark stops unless all results are equal as rational functions.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import cold
import sympy
from form_bin import form_command

PROGRAM = Path(__file__).with_name("block_sums.frm")
METHODS = ("plain", "tuned")


def run_engine(order):
    work = f"derivation = fc.derive('mean', order={order}, disorder='gaussian')"
    return cold.python(cold.IMPORT_ENGINE, work, "[str(t.expression) for t in derivation.terms]")


def run_form(order, method, cap):
    # form_command is the binary itself. The command `form` would add the start of a Python.
    options = ["-q", "-d", f"ORDER={order}", "-d", f"METHOD={method}"]
    return cold.program([*form_command, *options, PROGRAM], timeout=cap)


def measure(order, options):
    """The engine's run, and for each method FORM's run or the reason that there is none."""
    ours, theirs = cold.median(lambda: run_engine(order), options.repeats), {}
    for method in METHODS:
        if method == "plain" and order > options.plain_through:
            theirs[method] = "not run"
            continue
        try:
            theirs[method] = cold.median(
                lambda method=method: run_form(order, method, options.cap), options.repeats
            )
        except subprocess.TimeoutExpired:
            theirs[method] = f"stopped at {options.cap:g} s"
    return ours, theirs


def check(terms, printed, method):
    """Stop unless each order that FORM printed is the engine's, exactly."""
    ring, *variables = sympy.ring("a b D K v y", sympy.QQ)
    symbols = dict(zip(map(str, ring.symbols), ring.symbols, strict=True))
    a, b, size = variables[:3]
    names = dict(zip(symbols, variables, strict=True)) | {"c": a - b, "lam": a - b + b * size}
    found = dict(re.findall(r"(\w+)=([^;]+);", re.sub(r"[\s\\]", "", printed)))
    for n, term in enumerate(terms[1:], start=1):
        above, below = map(ring, sympy.fraction(sympy.together(sympy.sympify(term, symbols))))
        numerator, denominator = (
            # FORM's sums are too long for Python's parser, so they are read term by term.
            sum(eval(t, {}, names) for t in re.findall(r"[+-]?[^+-]+", text.replace("^", "**")))
            for text in (found[f"numerator{n}"], found[f"denominator{n}"])
        )
        if above * denominator != numerator * below:
            sys.exit(f"order {n} differs between the engine and the {method} FORM program")


def row(order, ours, theirs):
    cells = [order, ours, f"{ours.setup_cpu:.2f}", f"{ours.peak_mib:.0f}"]
    for method, run in theirs.items():
        if isinstance(run, str):
            cells += [run, "–"]
        else:
            check(ours.result, run.result, method)
            cells += [run, f"{run.cpu / ours.cpu:.3g}"]
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--orders", type=int, nargs="+", default=[3, 4, 5])
    parser.add_argument("--repeats", type=int, default=5, help="runs to take the median of")
    parser.add_argument(
        "--plain-through", type=int, default=4, help="the highest order for the plain program"
    )
    parser.add_argument(
        "--cap", type=float, default=600, help="seconds after which FORM is stopped"
    )
    options = parser.parse_args()

    # A child's peak memory starts from its parent's, so nothing is checked until all have run.
    runs = {order: measure(order, options) for order in options.orders}
    head = ["Order", "feyncalc_nn", "Import (CPU)", "Peak MiB"]
    for method in METHODS:
        head += [f"FORM, {method}", f"{method} ÷ feyncalc_nn"]
    print("Seconds, as wall / CPU. Ratios are of CPU time; above 1, feyncalc_nn is faster.\n")
    cold.print_table(head, [row(order, *runs[order]) for order in runs])


if __name__ == "__main__":
    main()
