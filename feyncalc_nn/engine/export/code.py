"""A closed form as source code that stands alone: Python with NumPy, or Mathematica."""

import inspect
import keyword
import re
import textwrap
import unicodedata
from collections.abc import Callable, Collection, Iterator
from typing import Any

import sympy

from feyncalc_nn import __version__
from feyncalc_nn._text import printable
from feyncalc_nn.engine.export.printers import PYTHON_GLOBALS, Mathematica, Names, Python
from feyncalc_nn.engine.export.typeset import statements
from feyncalc_nn.engine.formulas.closed_form import ClosedForm, definitions_of
from feyncalc_nn.engine.formulas.stable import StableFunction
from feyncalc_nn.engine.series.derivation import Derivation
from feyncalc_nn.errors import InputError

_COLUMNS = 96
_PYTHON_NAMES = {*keyword.kwlist, *PYTHON_GLOBALS, "__debug__", "others", "shape", "result"}


def numpy_code(form: ClosedForm, name: str) -> str:
    taken = {*_PYTHON_NAMES, *_helpers([form])}
    if not isinstance(name, str) or _python_name(name) != name or name in taken:
        raise InputError(f"name must be a Python name that is free, such as 'mean', not {name!r}")
    return _python_module([(name, _marked("A closed form", form), form)])


def numpy_module(derivation: Derivation) -> str:
    """A function for each order, and one for their sum."""
    return _python_module(list(_parts(derivation)))


def mathematica(form: ClosedForm) -> str:
    names = _mathematica_names([form], ())
    caveat = _comment(form.caveat) + "\n" if form.caveat else ""
    return caveat + _renamings(names) + _module(form, names)


def mathematica_file(derivation: Derivation) -> str:
    """Assignments to order0, order1, … and total."""
    parts = [(name.replace("_", ""), title, form) for name, title, form in _parts(derivation)]
    names = _mathematica_names([form for _, _, form in parts], [name for name, _, _ in parts])
    listed = [f"{_comment(title)}\n{name} = {_module(f, names)};\n" for name, title, f in parts]
    return "\n".join([_renamings(names), *listed]).lstrip()


def _parts(derivation: Derivation) -> Iterator[tuple[str, str, ClosedForm]]:
    setting = statements.setting(derivation)
    for term in derivation.terms:
        yield (
            f"order_{term.order}",
            f"{statements.heading(term)} of the {setting}",
            term.closed_form,
        )
    total = derivation.total()
    yield "total", _marked(f"The {setting}", total), total


def _marked(title: str, form: ClosedForm) -> str:
    return f"{title} ({form.caveat})" if form.caveat else title


def _helpers(forms: list[ClosedForm]) -> dict[str, Callable[..., Any]]:
    """The functions that evaluate the forms' stable abbreviations, by name."""
    values = (value for form in forms for value in definitions_of(form).values())
    return {x.in_floats.__name__: x.in_floats for x in values if isinstance(x, StableFunction)}


def _python_module(parts: list[tuple[str, str, ClosedForm]]) -> str:
    helpers = _helpers([form for _, _, form in parts]).values()
    functions = [inspect.getsource(helper).rstrip() for helper in helpers]
    functions += [_function(form, name, title) for name, title, form in parts]
    imports = "import math\n\n" * any("vectorize(math." in f for f in functions) + "import numpy"
    return "\n\n\n".join([f"# Derived by feyncalc-nn {__version__}.\n{imports}", *functions]) + "\n"


def _function(form: ClosedForm, name: str, title: str) -> str:
    names = _distinct([form], _python_name, {*_PYTHON_NAMES, *_helpers([form])}, "_")
    printer, arguments = Python(names), [names[symbol] for symbol in form.symbols]

    def assignment(target: str, expression: sympy.Expr) -> str:
        if isinstance(expression, StableFunction):
            listed = ", ".join(printer.text(part) for part in expression.args)
            text = f"{expression.in_floats.__name__}({listed})"
        else:
            text = printer.text(expression)
        if len(target) + len(text) + 7 <= _COLUMNS:
            return f"{target} = {text}"
        return f"{target} = (\n{_wrapped(text, '    ', _COLUMNS - 4)}\n)"

    notes = [
        f"{title}.",
        "Arguments broadcast. Further keywords affect only the shape of the result.",
    ]
    legend = [
        names[s] + f" (the symbol {s.name})" * (names[s] != s.name) + f": {meaning}"
        for s, meaning in form.legend.items()
    ]
    # The text stays in comments, where no character of a user's names can end it.
    comments = (textwrap.wrap(printable(line), _COLUMNS - 6) for line in (*notes, *legend))
    shapes = ", ".join([*arguments, "*others.values()"])
    body = [
        *(f"# {line}" for comment in comments for line in comment),
        # Floats, because powers of an integer array overflow without a word. No built-in function
        # is called here, since a symbol may have its name.
        *(
            f'{a} = numpy.asarray({a}, "complex" if numpy.iscomplexobj({a}) else "float")'
            for a in arguments
        ),
        _wrapped(
            f"shape = numpy.broadcast_shapes(*[numpy.shape(x) for x in [{shapes}]])",
            "",
            _COLUMNS - 4,
        ),
        *(assignment(names[symbol], value) for symbol, value in definitions_of(form).items()),
        assignment("result", form.compact),
        "return result + numpy.zeros(shape)",
    ]
    signature = _wrapped(f"def {name}({', '.join([*arguments, '**others'])}):", "", _COLUMNS)
    return signature + "\n" + textwrap.indent("\n".join(body), "    ")


def _module(form: ClosedForm, names: Names) -> str:
    """One expression. Its outer brackets keep Mathematica reading past the end of a line."""
    printer = Mathematica(names)
    steps = [
        f"{names[symbol]} = {printer.text(value)};" for symbol, value in form.abbreviations.items()
    ]
    formula = printer.text(form.compact)
    if not steps:
        return formula if len(formula) <= _COLUMNS else _wrapped(f"({formula})", "", _COLUMNS)
    local = ", ".join(names[symbol] for symbol in form.abbreviations)
    rows = (_wrapped(row, "  ", _COLUMNS) for row in (*steps, formula))
    return "\n".join([_wrapped(f"Module[{{{local}}},", "", _COLUMNS), *rows, "]"])


def _renamings(names: Names) -> str:
    changed = [f"{name} is {symbol}" for symbol, name in names.items() if name != symbol.name]
    return _comment(", ".join(changed)) + "\n" if changed else ""


def _comment(text: str) -> str:
    harmless = printable(text).replace("(*", "( *").replace("*)", "* )")
    return _wrapped(f"(* {harmless} *)", "", _COLUMNS)


def _wrapped(text: str, indent: str, columns: int) -> str:
    return textwrap.fill(
        text,
        columns,
        initial_indent=indent,
        subsequent_indent=indent + "    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _python_name(name: str) -> str:
    letters = "".join(c if f"_{c}".isidentifier() else "_" for c in name)
    return unicodedata.normalize("NFKC", letters if letters.isidentifier() else f"x{letters}")


def _mathematica_names(forms: list[ClosedForm], taken: Collection[str]) -> Names:
    """Every built-in starts with a capital, as D, K and N do, and an underscore is a pattern."""

    def safe(name: str) -> str:
        spelled = (c if c.isascii() else unicodedata.name(c, "u").split()[-1].lower() for c in name)
        first, *rest = re.findall("[A-Za-z0-9]+", "".join(spelled)) or ["s"]
        joined = first + "".join(p.capitalize() if p[0].isalpha() else f"x{p}" for p in rest)
        return joined if joined[0].islower() else f"s{joined}"

    return _distinct(forms, safe, taken, "x")


def _distinct(
    forms: list[ClosedForm], safe: Callable[[str], str], reserved: Collection[str], suffix: str
) -> Names:
    """A different safe name for each symbol. Those that are safe as they are keep theirs."""
    taken, names = set(reserved), {}
    symbols = dict.fromkeys(s for form in forms for s in (*form.symbols, *form.abbreviations))
    for symbol in sorted(symbols, key=lambda s: safe(s.name) != s.name or s.name in reserved):
        name = safe(symbol.name)
        while name in taken:
            name += suffix
        taken.add(name)
        names[symbol] = name
    return names
