"""Every public name explains itself, and every example in a docstring runs."""

import doctest
import importlib
import inspect
import pkgutil
import re
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sympy

import feyncalc_nn as fc

pytestmark = pytest.mark.filterwarnings("ignore::feyncalc_nn.errors.ReliabilityWarning")

MODULES = [module.name for module in pkgutil.walk_packages(fc.__path__, "feyncalc_nn.")]
EXAMPLES = [
    example
    for name in MODULES
    for example in doctest.DocTestFinder().find(importlib.import_module(name))
    if example.examples
]
DEFINED = [
    name
    for name in fc.__all__
    if inspect.isfunction(getattr(fc, name)) or inspect.isclass(getattr(fc, name))
]


def unexplained(function, text):
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    return [name for name in names if not re.search(rf"\b{name}\b", text)]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example.globs = {"fc": fc, "np": np, "sympy": sympy}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed = runner.run(example).failed
    plt.close("all")
    assert not failed


@pytest.mark.parametrize("name", DEFINED)
def test_public_name_is_documented(name):
    thing = getattr(fc, name)
    text = thing.__doc__ or ""
    assert ">>>" in text
    if inspect.isfunction(thing):
        assert "Returns:" in text
        assert not unexplained(thing, text)
        return
    for label, member in inspect.getmembers(thing):
        function = member.fget if isinstance(member, property) else getattr(member, "func", member)
        ours = getattr(function, "__module__", "") or ""
        if inspect.isroutine(function) and ours.startswith("feyncalc_nn") and label[0] != "_":
            assert inspect.getdoc(function), f"{name}.{label}"


def returned_classes(thing):
    """The names in the return annotations of a function, or of a class's public methods."""
    members = inspect.getmembers(thing) if inspect.isclass(thing) else [("", thing)]
    for label, member in members:
        function = member.fget if isinstance(member, property) else getattr(member, "func", member)
        if inspect.isfunction(function) and not label.startswith("_"):
            returned = str(function.__annotations__.get("return"))
            for word in re.findall(r"[\w.]+", returned):
                module, _, name = word.rpartition(".")
                found = vars(sys.modules.get(module or function.__module__, sys)).get(name)
                if inspect.isclass(found) and found.__module__.startswith("feyncalc_nn"):
                    yield found


def test_whatever_is_returned_can_be_named_in_an_annotation():
    public = tuple(getattr(fc, name) for name in DEFINED if inspect.isclass(getattr(fc, name)))
    returned = {found for name in DEFINED for found in returned_classes(getattr(fc, name))}
    assert {fc.Curve, fc.Evaluation, fc.ClosedForm} <= returned
    assert [found for found in returned if not issubclass(found, public)] == []
