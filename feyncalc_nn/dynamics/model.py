"""A model of noisy dynamics: Langevin equations, with or without jumps."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import sympy

from feyncalc_nn._files import PathLike
from feyncalc_nn.dynamics.equations import check_free_part, check_signs, read_equations
from feyncalc_nn.dynamics.evaluate import evaluate
from feyncalc_nn.dynamics.evaluation import Evaluation
from feyncalc_nn.dynamics.formulas import symbols_in
from feyncalc_nn.dynamics.quantity import KINDS, read_quantity
from feyncalc_nn.dynamics.theory import Theory, check_decay
from feyncalc_nn.engine.fields.action import Action
from feyncalc_nn.engine.series.derivation import Derivation
from feyncalc_nn.errors import InputError
from feyncalc_nn.trials.schedule import Schedule

Table = Mapping[Any, Any]

DEFAULT_TRIALS = 30


class Langevin:
    """The equations dx = f(x) dt + dM + jumps, with ⟨dM dMᵀ⟩ = B(x) dt, read as Itô.

    Formulas are text, numbers or SymPy expressions, and polynomials in the fields. Without the
    expansion parameter they must be linear, and every mode must decay.

    Args:
        drift: f, by field, as in ``{"x": "-m*x - g*x**3"}``.
        noise: B, by field or pair of fields. √(2T) dW is ``{"x": "2*T"}``, and ``"x,y"`` is a
            cross term. Coloured noise is one more field.
        jumps: Spikes or reactions, each as ``{"rate": "r + g*x**2", "step": {"x": "w"}}``.
        expand: The parameter whose power is the order. A linear model needs none.
        values: Numbers for parameters. Any other stays a symbol, and so does ``expand`` in the
            terms of a series.

    >>> model = fc.Langevin({"x": "-m*x - g*x**3"}, {"x": "2*T"}, expand="g")
    >>> model.moment("x**2", order=2).total()
    24*T**3*g**2/m**5 - 3*T**2*g/m**3 + T/m
    """

    def __init__(
        self,
        drift: Table | None = None,
        noise: Table | None = None,
        jumps: Sequence[Table] | None = None,
        expand: str | sympy.Symbol | None = None,
        *,
        values: Table | None = None,
    ) -> None:
        self._equations = read_equations(drift, noise, jumps, expand)
        self._take(values)

    def _take(self, values: Table | None) -> None:
        self._equations = self._equations.with_values(values)
        check_free_part(self._equations)
        check_decay(self._equations)
        check_signs(self._equations)

    @property
    def action(self) -> Action:
        """The MSRDJ action. For a field x, the source j_x reads x, and h_x adds to dx/dt."""
        return Theory(self._equations).action()

    @property
    def values(self) -> dict[str, sympy.Expr]:
        """The value of each parameter that has one, by name."""
        return {symbol.name: value for symbol, value in self._equations.values.items()}

    def subs(self, values: Table) -> "Langevin":
        """The same model with these ``values``, beside or in place of those that it has."""
        model = copy.copy(self)
        model._take(values)
        return model

    def moment(
        self, polynomial: Any, order: int = 1, *, start: Table | None = None, force: bool = False
    ) -> Derivation:
        """The mean of a polynomial in the fields.

        Args:
            polynomial: Such as ``"x**2"``.
            order: The highest power of the expansion parameter.
            start: The fields at time 0, as in ``{"x": 2}``; those not named are 0. The result is
                then the transient, in ``t``, and otherwise the stationary value.
            force: Go on even if the order looks too large to finish.

        Returns:
            The terms, with their diagrams.
        """
        return self._derive(order, force, "moment", polynomial, start)

    def cumulant(
        self, fields: Any, order: int = 1, *, start: Table | None = None, force: bool = False
    ) -> Derivation:
        """The joint cumulant of ``fields``, such as ``"x,x"``, at one time.

        ``order``, ``start``, ``force`` and the result are those of `moment`.
        """
        return self._derive(order, force, "cumulant", fields, start)

    def correlation(self, fields: Any, order: int = 1, *, force: bool = False) -> Derivation:
        """C(t) = ⟨x(t) y(0)⟩ − ⟨x⟩⟨y⟩ at t ≥ 0, for the ``fields`` "x,y". "x" means "x,x".

        ``order``, ``force`` and the result are those of `moment`.
        """
        return self._derive(order, force, "correlation", fields)

    def spectrum(self, fields: Any, order: int = 1, *, force: bool = False) -> Derivation:
        """S(ω) = ∫ exp(iωt) C(t) dt over all t, for the `correlation` of ``fields``, in ``omega``.

        ``order``, ``force`` and the result are those of `moment`.
        """
        return self._derive(order, force, "spectrum", fields)

    def response(
        self, fields: Any, order: int = 1, *, in_time: bool = False, force: bool = False
    ) -> Derivation:
        """χ(ω) = ∫ exp(iωt) R(t) dt, or R(t) itself if ``in_time``.

        For the ``fields`` "x,y", R(t) is the change of ⟨x(t)⟩ per unit of a small pulse in dy/dt
        at time 0. ``order``, ``force`` and the result are those of `moment`.
        """
        return self._derive(order, force, "response", fields, None, in_time)

    def _derive(self, order: int, force: bool, *asked: Any) -> Derivation:
        quantity = read_quantity(self._equations, *asked)
        return Theory(self._equations, symbols_in(quantity.start)).derive(quantity, order, force)

    def evaluate(
        self,
        *,
        moment: Any = None,
        cumulant: Any = None,
        spectrum: Any = None,
        correlation: Any = None,
        response: Any = None,
        order: int = 1,
        start: Table | None = None,
        in_time: bool = False,
        at: Sequence[float] | None = None,
        simulate: bool = False,
        trials: int = DEFAULT_TRIALS,
        seed: int = 0,
        jobs: int = 1,
        tolerance: float | None = None,
        scheduler: str | None = None,
        checkpoint: PathLike | None = None,
        resume: PathLike | None = None,
        force: bool = False,
    ) -> Evaluation:
        """One quantity's series with its numbers, as ``feyncalc-nn dynamics`` gives them.

        Args:
            moment: A polynomial, as for the method of that name. Give exactly one of these five.
            cumulant: Fields, as for the method of that name.
            spectrum: Likewise.
            correlation: Likewise.
            response: Likewise.
            order: The highest power of the expansion parameter.
            start: The fields at time 0, for a transient moment or cumulant.
            in_time: Give a response in time.
            at: The times or frequencies. By default they span the scales of the linear part.
            simulate: Simulate the equations too. That needs a value for every parameter.
            trials: Independent ensembles of paths, whose scatter gives the standard error.
            seed: Fixes the trials, wherever they run.
            jobs: Processes to use, or -1 for every core.
            tolerance: Add trials until each standard error is below this.
            scheduler: The address of a Dask scheduler to run the trials on.
            checkpoint: A new file in which to keep the finished trials.
            resume: Such a file to go on from.
            force: Go on even if the order looks too large to finish.

        Returns:
            The derivation and, if every parameter has a value, the partial sums and Padé value.
        """
        given = zip(KINDS, (moment, cumulant, spectrum, correlation, response), strict=True)
        asked = [(kind, value) for kind, value in given if value is not None]
        if len(asked) != 1:
            raise InputError(f"ask for exactly one of {', '.join(KINDS)}, not {len(asked)}")
        quantity = read_quantity(self._equations, *asked[0], start, in_time)
        schedule = Schedule(trials, seed, jobs, tolerance, scheduler, checkpoint, resume)
        if not simulate and schedule != Schedule(DEFAULT_TRIALS, seed, jobs):
            raise InputError("trials, tolerance, scheduler, checkpoint and resume need simulate")
        wanted = schedule if simulate and schedule.trials else None
        return evaluate(self._equations, quantity, order, at, wanted, force)

    def __repr__(self) -> str:
        equations = self._equations
        lines = [f"{where}: {formula}" for where, formula in equations.parts() if formula != 0]
        for number, jump in enumerate(equations.jumps, start=1):
            steps = zip(equations.fields, jump.step, strict=True)
            lines += (f"the step of jump {number} in {x}: {step}" for x, step in steps if step)
        lines += (f"{name} = {value}" for name, value in self.values.items())
        title = f"Langevin model in powers of {equations.expand}"
        return "\n  ".join([title if equations.expand else "Linear Langevin model", *lines])
