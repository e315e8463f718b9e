"""Docstrings are written for ``help()``. This Griffe extension makes them safe as Markdown."""

import re
import textwrap
from typing import Any

import griffe

import feyncalc_nn as fc

EXAMPLE = re.compile(r"^(?:Examples?:\n)?( *>>> .*)", re.S | re.M)
CODE_OR_MARKUP = re.compile(r"(`+).+?\1|^ +\**\w+(?:, \w+)*:|(?P<mark>[*_\[])", re.S | re.M)
NAME = re.compile(rf"(?<!`)`({'|'.join(fc.__all__)})`(?!`)")
SHARED_ENTRY = re.compile(r"^ +\w+(?:, \w+)+:", re.M)


def as_markdown(docstring: str) -> str:
    prose, *example = EXAMPLE.split(docstring)
    # In y* = K_*α no sign is emphasis, and in K[i][j] none is a link.
    prose = CODE_OR_MARKUP.sub(lambda m: rf"\{m[0]}" if m["mark"] else m[0], prose)
    prose = NAME.sub(lambda m: f"[{m[0]}][feyncalc_nn.{m[1]}]", prose)
    # Arguments that share an entry stay one name: after a space, Griffe expects a type.
    prose = SHARED_ENTRY.sub(lambda m: m[0].replace(", ", ",\N{ZERO WIDTH SPACE}"), prose)
    if not example:
        return prose
    return f"{prose}\n```pycon\n{textwrap.dedent(example[0])}\n```"


class PlainDocstrings(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring and not obj.extra["manual"]:
            obj.docstring.value = as_markdown(obj.docstring.value)
            obj.extra["manual"]["converted"] = True

    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        """A signature shows no private argument, and the value of a default, not its name."""
        func.parameters = griffe.Parameters(*(p for p in func.parameters if p.name[0] != "_"))
        for parameter in func.parameters:
            if (name := str(parameter.default)).isupper() and name in func.module.members:
                value = griffe.dynamic_import(f"{func.module.path}.{name}")
                parameter.default = "Network()" if isinstance(value, fc.Network) else repr(value)
