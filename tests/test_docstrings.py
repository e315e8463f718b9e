"""Every public name explains itself, and every example in a docstring runs."""

import doctest
import importlib
import inspect
import pkgutil
import re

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
