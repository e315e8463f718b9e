"""Inner-product kernels c(z), z = x·x′/d, from a network or from a SymPy expression."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import add, mul
from typing import Any

import flint
import mpmath
import numpy as np
import sympy

from feyncalc_nn import _checks
from feyncalc_nn._exact import as_written
from feyncalc_nn._progress import progress
from feyncalc_nn.errors import InputError
from feyncalc_nn.kernels.activations.duals import CLOSED_FORMS
from feyncalc_nn.kernels.arithmetic import Arithmetic
from feyncalc_nn.kernels.formulas import SYMBOLS
from feyncalc_nn.kernels.layers import Activation, Layer, leaves
from feyncalc_nn.kernels.network import Network
from feyncalc_nn.kernels.propagation import Entry, propagate
from feyncalc_nn.kernels.protocol import taylor

MAX_DEPTH = 500
MAX_FORMULA_DEPTH = 2
MIN_GAIN, MAX_GAIN = 1e-12, 1e12

_MPMATH = Arithmetic(
    pi=mpmath.pi,
    sqrt=mpmath.sqrt,
    arcsin=mpmath.asin,
    nonnegative=lambda number: max(number, 0),
    cosine=lambda above, below: max(-1, min(1, above / below)) if below else mpmath.mpf(0),
)


def erf_committee(gain: float) -> Network:
    """Eq. (3) of Winther (2000). His Φ(z) is erf(z/√2), so the read-in gain is T/2."""
    gain = _checks.real("gain", gain, positive=True, minimum=MIN_GAIN, maximum=MAX_GAIN)
    return Network(1, "erf", sigma_v2=gain / 2)


class NetworkKernel:
    """A network's kernel between inputs with |x|² = d."""

    def __init__(self, network: Network) -> None:
        if network.depth > MAX_DEPTH:
            raise InputError(f"depth must be at most {MAX_DEPTH} for a spectrum")
        self.network = network
        self.closed = all(
            leaf.function in CLOSED_FORMS
            for leaf in leaves(network.layers)
            if isinstance(leaf, Activation)
        )

    def values(self, overlaps: Iterable[Any]) -> list[Any]:
        """c(z) at mpmath's working precision if it is ``closed``, and otherwise at a float's."""
        if not self.closed:
            floats = self.network.kernel_map(np.array(overlaps, dtype=float), 1.0, 1.0)
            return list(map(mpmath.mpf, floats.tolist()))
        values = []
        with progress("Evaluating the kernel") as advance:
            for overlap in overlaps:
                values.append(self._value(overlap))
                advance()
        return values

    def _value(self, overlap: Any) -> Any:
        # At z = ±1 the diagonal's own map keeps a chaotic network from amplifying the rounding.
        one = mpmath.mpf(1)
        if overlap == 1 or (overlap == -1 and self.network.is_odd):
            return overlap * self._propagate(self.network.layers, _MPMATH, one, ())
        return self._propagate(self.network.layers, _MPMATH, overlap, (one, one))

    def taylor(self, degree: int) -> list[float]:
        """c_0, …, c_degree, by passing the series of z through the layers."""
        terms = taylor(self.network, (0.0, 1.0, 1.0), varied=1, degree=max(degree, 1))
        return [terms[(s,)] for s in range(degree + 1)]

    def formula(self, z: sympy.Symbol) -> sympy.Expr:
        """c(z) with its gains as exact fractions."""
        if not self.closed or self.network.depth > MAX_FORMULA_DEPTH:
            raise InputError(
                f"a closed form needs a depth of at most {MAX_FORMULA_DEPTH} "
                f"and the activations {', '.join(CLOSED_FORMS)}"
            )
        layers = [_with_fractions(layer) for layer in self.network.layers]
        return self._propagate(layers, SYMBOLS, z, (sympy.S.One, sympy.S.One))

    def _propagate(self, layers: Sequence[Layer], m: Arithmetic, overlap: Any, norms: tuple) -> Any:
        tangent = 0 if self.network.kernel == "ntk" else None
        entry = propagate(layers, Entry(overlap, norms, tangent), m)
        return entry.covariance if tangent is None else entry.tangent


def _with_fractions(layer: Layer) -> Layer:
    """A copy that holds 1/10 for 0.1. A layer's constructor would turn that back into a float."""
    exact = copy.copy(layer)
    for name, value in vars(layer).items():
        if isinstance(value, float):
            vars(exact)[name] = sympy.Rational(as_written(value))
        elif name == "layers":
            vars(exact)[name] = tuple(map(_with_fractions, value))
    return exact


class ExpressionKernel:
    """A kernel written in SymPy. Its variable is the symbol named z, or else its only symbol."""

    closed = True

    def __init__(self, expression: sympy.Expr) -> None:
        symbols = expression.free_symbols
        named = [symbol for symbol in symbols if symbol.name == "z"] or list(symbols)
        if len(named) > 1:
            raise InputError(f"kernel has several symbols, so one must be named z: {expression}")
        self.z = named[0] if named else sympy.Symbol("z")
        self.expression = expression

    def values(self, overlaps: Iterable[Any]) -> list[Any]:
        """c(z) at mpmath's working precision."""
        function: Callable[[Any], Any] = sympy.lambdify(self.z, self._numeric(), "mpmath")
        try:
            values = [mpmath.mpf(function(overlap)) for overlap in overlaps]
        except (TypeError, ValueError, NameError, ZeroDivisionError):
            values = [mpmath.nan]
        if not all(map(mpmath.isfinite, values)):
            raise InputError(f"kernel must be real and finite on [−1, 1]: {self.expression}")
        return values

    def taylor(self, degree: int) -> list[float]:
        """c_0, …, c_degree, by passing the series of z through the expression."""
        expression, cap = self._numeric(), flint.ctx.cap
        try:
            flint.ctx.cap = degree + 2
            with flint.ctx.workdps(30 + degree):
                terms = [float(term) for term in self._series(expression).coeffs()]
        except (AttributeError, TypeError, ValueError, ZeroDivisionError):
            terms = [math.nan]
        finally:
            flint.ctx.cap = cap
        if not all(map(math.isfinite, terms)):
            raise InputError(f"the kernel {self.expression} cannot be expanded about z = 0")
        return (terms + [0.0] * (degree + 1))[: degree + 1]

    def formula(self, z: sympy.Symbol) -> sympy.Expr:
        """c(z), which may hold further symbols."""
        return self.expression.subs(self.z, z)

    def _numeric(self) -> sympy.Expr:
        if others := self.expression.free_symbols - {self.z}:
            raise InputError(f"kernel needs a value for {', '.join(sorted(map(str, others)))}")
        return self.expression

    def _series(self, part: sympy.Expr) -> Any:
        if part == self.z:
            return flint.arb_series([0, 1])
        if not part.has(self.z):
            return flint.arb_series([flint.arb(str(part.evalf(flint.ctx.dps)))])
        if part.is_Pow and part.exp.is_Integer:
            power = reduce(mul, [self._series(part.base)] * abs(int(part.exp)))
            return power if part.exp > 0 else 1 / power
        if isinstance(part, sympy.functions.elementary.hyperbolic.HyperbolicFunction):
            return self._series(part.rewrite(sympy.exp))
        arguments = [self._series(argument) for argument in part.args]
        if part.is_Add or part.is_Mul:
            return reduce(add if part.is_Add else mul, arguments)
        if part.is_Pow:
            return (arguments[0].log() * arguments[1]).exp()
        (argument,) = arguments
        return getattr(argument, part.func.__name__)()


InnerProductKernel = NetworkKernel | ExpressionKernel


def as_kernel(kernel: Any) -> InnerProductKernel:
    """The argument ``kernel`` of the public calls."""
    if isinstance(kernel, Network):
        return NetworkKernel(kernel)
    if isinstance(kernel, sympy.Expr):
        return ExpressionKernel(kernel)
    raise InputError(f"kernel must be a Network or a SymPy expression in z, not {kernel!r}")
