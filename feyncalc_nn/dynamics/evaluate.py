"""From a model and a quantity to its series, its numbers and its simulation."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from feyncalc_nn import _checks
from feyncalc_nn.dynamics.equations import EquationsOfMotion
from feyncalc_nn.dynamics.evaluation import Evaluation, LoopSeries
from feyncalc_nn.dynamics.formulas import symbols_in
from feyncalc_nn.dynamics.moments import diverges
from feyncalc_nn.dynamics.quantity import Quantity, without_value
from feyncalc_nn.dynamics.simulation.run import refuse_unsimulable, simulate
from feyncalc_nn.dynamics.simulation.system import linear_rates
from feyncalc_nn.dynamics.sums import growing_from
from feyncalc_nn.dynamics.theory import Theory
from feyncalc_nn.errors import InputError, ReliabilityWarning
from feyncalc_nn.trials.schedule import Schedule

MAX_POINTS = 1000
_POINTS = 17


class SimulationError(InputError):
    """A simulation that gives no number. ``evaluation`` holds the series without it."""

    evaluation: Evaluation


def evaluate(
    equations: EquationsOfMotion,
    quantity: Quantity,
    order: int,
    at: Any,
    schedule: Schedule | None,
    force: bool,
) -> Evaluation:
    """Everything that can be refused is, before any work is done."""
    missing = without_value(equations, quantity)
    if missing and (schedule is not None or at is not None):
        raise InputError(
            f"{'a simulation needs' if schedule else 'numbers need'} a value for every parameter, "
            f"and {', '.join(missing)} {'have' if len(missing) > 1 else 'has'} none; give them "
            "under values, or with --set"
        )
    points = None if missing else _points(equations, quantity, at)
    if schedule is not None:
        refuse_unsimulable(equations, quantity)
    derivation = Theory(equations, symbols_in(quantity.start)).derive(quantity, order, force)
    series = LoopSeries(equations, quantity, derivation)
    if missing:
        note = f"For numbers, give a value to {', '.join(missing)}."
        return Evaluation(series, None, None, None, (*derivation.notes, note))

    sums, notes = series.at(points), []
    if infinite := diverges(equations, quantity):
        notes.append(
            "This quantity does not exist at these values: its moment equations close, and have "
            "a mode that does not decay. Neither the partial sums nor the Padé form give its value."
        )
    elif (first := growing_from(sums.terms)) is not None:
        notes.append(
            f"The terms grow from order {first} on, so further orders make the partial sum worse. "
            "Such series are usually asymptotic: stop before that order, or use the Padé value."
        )
    if np.isnan(sums.pade).any():
        notes.append(
            f"The Padé form has a pole between 0 and this value of {equations.expand}"
            + " at some points" * (points is not None)
            + ", so it gives no value there."
        )
    _warn(notes)
    result = Evaluation(series, points, sums, None, (*derivation.notes, *notes))
    if schedule is None:
        return result
    try:
        if infinite:
            raise InputError("the moments run away, so a simulation gives no number")
        simulation, notes = simulate(equations, quantity, points, schedule)
    except InputError as error:
        failure = SimulationError(str(error))
        failure.evaluation = replace(result, notes=(*result.notes, f"No simulation: {error}."))
        raise failure from None
    if diverges(equations, quantity, power=2):
        notes.append(
            "The simulated quantity has no finite variance, so its standard error is too small."
        )
    _warn(notes)
    return replace(result, simulation=simulation, notes=(*result.notes, *notes))


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, ReliabilityWarning, stacklevel=4)


def _points(equations: EquationsOfMotion, quantity: Quantity, at: Any) -> np.ndarray | None:
    if quantity.argument is None:
        if at is not None:
            raise InputError(
                f"at gives times or frequencies, and a stationary {quantity.kind} has none"
            )
        return None
    if at is None:
        rates = linear_rates(equations)
        end = 4 / rates.real.min() if quantity.argument == "t" else 4 * abs(rates).max()
        return np.linspace(0, float(f"{end:.1g}"), _POINTS)
    listed = [at] if isinstance(at, str | sympy.Expr) or np.ndim(at) == 0 else list(at)
    if not 0 < len(listed) <= MAX_POINTS:
        raise InputError(f"at takes from 1 to {MAX_POINTS} numbers, not {len(listed)}")
    least = 0 if quantity.argument == "t" else -np.inf
    return np.array([_checks.real("each of at", point, minimum=least) for point in listed])
