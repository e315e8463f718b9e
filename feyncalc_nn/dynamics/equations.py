"""The equations of a model, read and checked: dx = f(x) dt + dM + jumps, in Itô's reading."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import sympy

from feyncalc_nn.dynamics.formulas import Reader, name_of, require_polynomial, symbols_in, table
from feyncalc_nn.errors import InputError

MAX_FIELDS = 12


class Jump(NamedTuple):
    """At the ``rate``, each field changes by its entry of ``step``."""

    rate: sympy.Expr
    step: tuple[sympy.Expr, ...]


@dataclass(frozen=True)
class EquationsOfMotion:
    """``noise`` is the covariance of dM per unit time. The ``values`` are not yet put in."""

    fields: tuple[sympy.Symbol, ...]
    drift: tuple[sympy.Expr, ...]
    noise: sympy.ImmutableMatrix
    jumps: tuple[Jump, ...]
    expand: sympy.Symbol | None
    values: Mapping[sympy.Symbol, sympy.Expr]

    def parts(self) -> Iterator[tuple[str, sympy.Expr]]:
        """Each formula in the fields, with the words for where it stands."""
        for field, drift in zip(self.fields, self.drift, strict=True):
            yield f"the drift of {field}", drift
        for (a, x), (b, y) in itertools.combinations_with_replacement(enumerate(self.fields), 2):
            yield f"the noise of {x}" + f",{y}" * (a != b), self.noise[a, b]
        for number, jump in enumerate(self.jumps, start=1):
            yield f"the rate of jump {number}", jump.rate

    @cached_property
    def parameters(self) -> set[sympy.Symbol]:
        formulas = [x for _, x in self.parts()], [jump.step for jump in self.jumps]
        return symbols_in(formulas) - set(self.fields)

    def with_values(self, given: Any) -> "EquationsOfMotion":
        """The same equations, with these values beside or in place of the earlier ones."""
        known = {symbol.name: symbol for symbol in self.parameters}
        values = dict(self.values)
        for key, value in table(given, "values", "m = 1").items():
            name = name_of(key, "each key of values")
            if name not in known:
                raise InputError(
                    f"{name} has a value, but is no parameter of the model; its parameters are "
                    + (", ".join(sorted(known)) or "none")
                )
            values[known[name]] = Reader().formula(value, f"the value of {name}")
            if not values[known[name]].is_number or not values[known[name]].is_real:
                raise InputError(f"the value of {name} must be a real number, not {value!r}")
        return replace(self, values=values)

    def at(self, values: Mapping[sympy.Symbol, sympy.Expr]) -> "EquationsOfMotion":
        """The equations with these values put in."""

        def put(formulas: Sequence[sympy.Expr]) -> tuple[sympy.Expr, ...]:
            results = tuple(formula.xreplace(values) for formula in formulas)
            for formula, result in zip(formulas, results, strict=True):
                if result.has(sympy.zoo, sympy.nan, sympy.I):
                    held = (f"{s} = {x}" for s, x in values.items() if formula.has(s))
                    raise InputError(f"{formula} is not real and finite at {', '.join(held)}")
            return results

        noise = sympy.ImmutableMatrix(*self.noise.shape, put(list(self.noise)))
        jumps = tuple(Jump(put([jump.rate])[0], put(jump.step)) for jump in self.jumps)
        return replace(self, drift=put(self.drift), noise=noise, jumps=jumps)

    @cached_property
    def expandable(self) -> "EquationsOfMotion":
        """With every value put in but that of the expansion parameter."""
        return self.at({s: value for s, value in self.values.items() if s != self.expand})

    @cached_property
    def free(self) -> "EquationsOfMotion":
        """Order 0: the expansion parameter is 0."""
        return self.expandable.at({} if self.expand is None else {self.expand: sympy.S.Zero})

    @cached_property
    def mean_drift(self) -> sympy.Matrix:
        """The drift, with the mean effect of the jumps."""
        pushes = (jump.rate * sympy.Matrix(jump.step) for jump in self.jumps)
        return sum(pushes, sympy.Matrix(self.drift)).expand()

    @cached_property
    def decay(self) -> sympy.Matrix:
        """The matrix A of the linear part dx = −A x dt."""
        return -self.free.mean_drift.jacobian(self.fields)


def read_equations(drift: Any, noise: Any, jumps: Any, expand: Any) -> EquationsOfMotion:
    """The equations from tables by the names of the fields."""
    drift, noise = table(drift, "drift", 'x = "-m*x"'), table(noise, "noise", 'x = "2*T"')
    jumps = _jump_tables(jumps)
    reader = Reader(symbols_in([drift, noise, jumps, expand]))
    drifts = _by_name(drift, "drift")
    steps = [_by_name(step, f"the step of jump {n}") for n, (_, step) in enumerate(jumps, start=1)]
    names = list(dict.fromkeys(itertools.chain(drifts, *steps)))
    if not 0 < len(names) <= MAX_FIELDS:
        raise InputError(
            f"a model needs from 1 to {MAX_FIELDS} fields, each with a drift or a step of a jump, "
            f"and this has {len(names)}"
        )
    fields = tuple(map(reader.symbol, names))

    def column(given: Mapping[str, Any], what: str) -> tuple[sympy.Expr, ...]:
        return tuple(reader.formula(given.get(x, 0), f"{what} {x}", fields) for x in names)

    equations = EquationsOfMotion(
        fields,
        column(drifts, "the drift of"),
        _covariance(noise, fields, reader),
        tuple(
            Jump(
                reader.formula(rate, f"the rate of jump {n}", fields),
                column(step, f"the step of jump {n} in"),
            )
            for n, ((rate, _), step) in enumerate(zip(jumps, steps, strict=True), start=1)
        ),
        None if expand is None else reader.symbol(name_of(expand, "expand")),
        {},
    )
    _check_form(equations)
    return equations


def _by_name(given: Mapping[Any, Any], what: str) -> dict[str, Any]:
    named = {name_of(key, f"each key of {what}"): value for key, value in given.items()}
    if len(named) < len(given):
        raise InputError(f"{what} names a field twice")
    return named


def _jump_tables(jumps: Any) -> list[tuple[Any, Mapping[Any, Any]]]:
    listed = [jumps] if isinstance(jumps, Mapping) else jumps or ()
    if not isinstance(listed, list | tuple):
        raise InputError(f"jumps must be a list of tables with a rate and a step, not {jumps!r}")
    found = []
    for number, given in enumerate(listed, start=1):
        jump = table(given, f"jump {number}", 'rate = "r", step = {x = 1}')
        for key in jump.keys() - {"rate", "step"}:
            raise InputError(f"jump {number} has the unknown key {key!r}; it takes rate and step")
        step = table(jump.get("step"), f"the step of jump {number}", "{x = 1}")
        if "rate" not in jump or not step:
            raise InputError(f"jump {number} needs a rate, and a step such as {{x = 1}}")
        found.append((jump["rate"], step))
    return found


def places(given: Any, what: str, fields: Sequence[sympy.Symbol]) -> tuple[int, ...]:
    """The numbers of the fields in "x,y", or in a list of names."""
    listed = given.split(",") if isinstance(given, str) else given
    names = [field.name for field in fields]
    found = []
    for key in listed if isinstance(listed, list | tuple) else [listed]:
        name = name_of(key, f"each field of {what}")
        if name not in names:
            raise InputError(f"{what} names {name}, but the fields are {', '.join(names)}")
        found.append(names.index(name))
    return tuple(found)


def _covariance(
    noise: Mapping[Any, Any], fields: Sequence[sympy.Symbol], reader: Reader
) -> sympy.ImmutableMatrix:
    entries: dict[frozenset[int], sympy.Expr] = {}
    for key, given in noise.items():
        pair = places(key, "the noise", fields)
        if len(pair) not in (1, 2):
            raise InputError(f'a key of the noise is one field or two, as in "x,y", not {key!r}')
        value = reader.formula(given, f"the noise of {key}", fields)
        if sympy.expand(entries.setdefault(frozenset(pair), value) - value) != 0:
            raise InputError(f"the noise of {key} is given twice, with different values")
    size = len(fields)
    return sympy.ImmutableMatrix(size, size, lambda a, b: entries.get(frozenset((a, b)), 0))


def _check_form(equations: EquationsOfMotion) -> None:
    fields, expand = equations.fields, equations.expand
    if expand is not None and expand not in equations.parameters:
        raise InputError(
            f"expand names {expand}, which is no parameter of the equations; they hold "
            + (", ".join(sorted(map(str, equations.parameters))) or "none")
        )
    for where, formula in equations.parts():
        require_polynomial(formula, where, fields, expand)
    for number, jump in enumerate(equations.jumps, start=1):
        for step in jump.step:
            if step.has(*fields):
                raise InputError(f"the step of jump {number}, {step}, may not depend on a field")
            require_polynomial(step, f"the step of jump {number}", fields, expand)


def check_free_part(equations: EquationsOfMotion) -> None:
    """Order 0 must be linear, so that each order has finitely many diagrams."""
    free, fields, expand = equations.free, equations.fields, equations.expand
    # A jump whose step is of order 1 may have any rate.
    moving = tuple(jump if any(jump.step) else Jump(sympy.S.Zero, jump.step) for jump in free.jumps)
    for where, formula in replace(free, jumps=moving).parts():
        for powers, coefficient in sympy.Poly(formula, *fields).terms():
            if sum(powers) > 1:
                term = sympy.Monomial(powers, fields).as_expr() * coefficient
                advice = f"multiply it by {expand}, which may have the value 1"
                if expand is None:
                    advice = 'name one that each such term holds, as in expand = "g"'
                raise InputError(
                    f"{where} has the non-linear term {term} without the expansion parameter; "
                    f"{advice}"
                )


def check_signs(equations: EquationsOfMotion) -> None:
    """Refuse noise or a rate that is negative everywhere, or at the fixed point of order 0."""
    fields, free = equations.fields, equations.free
    constant = free.mean_drift.xreplace(dict.fromkeys(fields, sympy.S.Zero))
    rest = equations.decay.LUsolve(constant) if any(constant) else constant
    fixed_point = dict(zip(fields, rest, strict=True))
    signs = {x: sympy.Dummy(real=True) for x in fields}
    signs |= {s: sympy.Dummy(positive=True) for s in equations.parameters if s.is_positive is None}

    def negative(value: sympy.Expr) -> bool:
        value = sympy.factor(value.xreplace(signs))
        return value != 0 and bool(value.is_nonpositive)

    for case, where in [
        (equations.at(equations.values), ""),
        (free.at(fixed_point), " at the fixed point of order 0"),
    ]:
        for number, jump in enumerate(case.jumps, start=1):
            if negative(jump.rate):
                raise InputError(f"the rate of jump {number} is negative{where}: {jump.rate}")
        # No eigenvalue is negative if the sums of the principal minors of each size are not.
        minors = [*case.noise.diagonal(), *(-case.noise).charpoly().all_coeffs()]
        if any(map(negative, minors)):
            raise InputError(
                f"the noise matrix {case.noise.tolist()} is not positive semi-definite{where}. It "
                "is a covariance per unit time, so √(2T) dW is 2*T"
            )
