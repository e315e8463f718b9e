"""The MSRDJ action of a model's equations, and the derivation of a quantity from it."""

import math
from collections.abc import Collection

import sympy

from feyncalc_nn import _checks
from feyncalc_nn.dynamics.equations import EquationsOfMotion
from feyncalc_nn.dynamics.quantity import Quantity, describe
from feyncalc_nn.engine.export.typeset.notation import default
from feyncalc_nn.engine.fields.action import Action
from feyncalc_nn.engine.fields.observable import Observable, source_powers
from feyncalc_nn.engine.fields.tensors import START, Field, omega
from feyncalc_nn.engine.series.derivation import Derivation
from feyncalc_nn.engine.series.derive import OVERRIDE, derive
from feyncalc_nn.engine.series.diagram_sum import DiagramSum
from feyncalc_nn.engine.series.model import Model
from feyncalc_nn.engine.time.gaps import LAPLACE
from feyncalc_nn.engine.time.merged import MAX_MERGED_ORDER
from feyncalc_nn.engine.time.stability import monic_factors, require_decay
from feyncalc_nn.errors import InputError

_MOST_VERTICES = 2000
_MOST_PROBES = 4
"""A moment of more fields is drawn as one source with that many legs."""


def check_decay(equations: EquationsOfMotion) -> None:
    """Refuse a linear part that cannot decay, by the names of the fields at fault."""
    decay = equations.decay
    for block in decay.strongly_connected_components():
        poles = sympy.together((-decay.extract(block, block)).charpoly().as_expr(LAPLACE))
        names = ", ".join(equations.fields[n].name for n in sorted(block))
        require_decay(monic_factors(sympy.numer(poles)), names)


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(name + "p", taken) if name in taken else name


class Theory:
    """S = x̃(∂_t x − f) + ½ x̃Bx̃ + Σ φ(x)(exp(−w·x̃) − 1), with the sources j_x x − h_x x̃.

    Here f is the drift, B the noise, and φ the rate of a jump by w. The source h_x adds to dx/dt.
    """

    def __init__(
        self, equations: EquationsOfMotion, reserved: Collection[sympy.Symbol] = ()
    ) -> None:
        self.equations = equations
        names = [field.name for field in equations.fields]
        self.taken = {*names, *(s.name for s in (*equations.parameters, *reserved))}
        fields = [Field(name, 0) for name in names]
        self.latex = [default(name) for name in names]
        self.x = [field[()] for field in fields]
        self.response = [
            Field(
                _unused(f"{x.name}_tilde", self.taken), 0, response_to=x, latex=rf"\tilde{{{tex}}}"
            )[()]
            for x, tex in zip(fields, self.latex, strict=True)
        ]
        self.probes, self.pulses = (
            [sympy.Symbol(_unused(f"{stem}_{name}", self.taken)) for name in names] for stem in "jh"
        )
        self.components = dict(zip(equations.fields, self.x, strict=True))

    def action(
        self, sources: Collection[sympy.Symbol] = (), more: sympy.Expr = sympy.S.Zero
    ) -> Action:
        """The action with ``more`` terms, and with only these sources if any are given."""
        equations, response = self.equations.expandable, sympy.Matrix(self.response)
        motion = -sympy.I * omega * sympy.Matrix(self.x) - sympy.Matrix(equations.drift)
        total = more + response.dot(motion) + response.dot(equations.noise * response) / 2
        total += sum(rate * (sympy.exp(-response.dot(step)) - 1) for rate, step in equations.jumps)
        read = dict(zip([*self.probes, *self.pulses], [*self.x, *-response], strict=True))
        sources = list(sources or read)
        total += sum(source * read.get(source, 0) for source in sources)
        # A linear model has no small parameter, but its noise is of order 0 all the same.
        small = equations.expand or sympy.Dummy()
        return Action(
            total.xreplace(self.components),
            sources=sources,
            couplings={small: int(sympy.expand(total).has(small))},
        )

    def derive(self, quantity: Quantity, order: int, force: bool) -> Derivation:
        if not force:
            self._refuse_long_jumps(
                quantity, _checks.integer("order", order, maximum=MAX_MERGED_ORDER)
            )
        more = -START * sympy.Matrix(self.response).dot(quantity.start or [0] * len(self.x))
        powers = sympy.Poly(quantity.polynomial, *self.equations.fields)
        if quantity.kind != "moment":
            observable = self._observable(quantity)
        elif powers.coeffs() == [1] and powers.total_degree() <= _MOST_PROBES:
            pairs = zip(self.probes, powers.monoms()[0], strict=True)
            observable = Observable.moment(*(probe for probe, n in pairs for _ in range(n)))
        else:
            source = sympy.Symbol(_unused("j", self.taken))
            observable, more = Observable.moment(source), more + source * quantity.polynomial
        action = self.action(source_powers(observable), more)
        if quantity.start is not None:
            observable = observable.transient()
        observable = observable.named(describe(quantity, self.equations), self._latex(quantity))
        model = Model.of_one_class(action, {})
        return derive(DiagramSum(model, observable, order, dynamic=True), force=force)

    def _refuse_long_jumps(self, quantity: Quantity, order: int) -> None:
        """A jump has a vertex for each way to end some of the open lines."""
        equations = self.equations.expandable
        degree = max(sympy.total_degree(x, *equations.fields) for _, x in equations.parts())
        lines = sympy.total_degree(quantity.polynomial, *equations.fields) + len(quantity.fields)
        lines += order * max(degree - 1, 0)
        moved = (sum(map(bool, jump.step)) for jump in equations.jumps)
        if (count := sum(math.comb(lines + n, n) for n in moved)) > _MOST_VERTICES:
            raise InputError(
                f"order {order} is too large to finish: the jumps would have {count:,} vertices, "
                f"and the limit is {_MOST_VERTICES:,}. {OVERRIDE}"
            )

    def _observable(self, quantity: Quantity) -> Observable:
        probes = [self.probes[n] for n in quantity.fields]
        if quantity.kind == "cumulant":
            return Observable.cumulant(*probes)
        earlier = (self.pulses if quantity.kind == "response" else self.probes)[quantity.fields[1]]
        lagged = Observable.correlation if quantity.argument == "t" else Observable.spectrum
        return lagged(probes[0], earlier)

    def _latex(self, quantity: Quantity) -> str:
        fields = r"\,".join(self.latex[n] for n in quantity.fields)
        argument = {None: "", "t": "(t)", "omega": r"(\omega)"}[quantity.argument]
        if quantity.kind == "moment":
            names = dict(zip(self.equations.fields, self.latex, strict=True))
            return (
                rf"\langle {sympy.latex(quantity.polynomial, symbol_names=names)} \rangle{argument}"
            )
        if quantity.kind == "cumulant":
            return rf"\langle\!\langle {fields} \rangle\!\rangle{argument}"
        response = "R" if quantity.argument == "t" else r"\chi"
        letter = {"spectrum": "S", "correlation": "C", "response": response}[quantity.kind]
        return f"{letter}_{{{fields}}}{argument}"
