"""The manual's table of classes by order is the one that the size guard keeps."""

import re
from pathlib import Path

import pytest

import feyncalc_nn as fc
from feyncalc_nn.engine.series.diagram_sum import DiagramSum
from feyncalc_nn.regression.series.derive import model_of
from feyncalc_nn.regression.series.msrdj import OBSERVABLES

PAGE = Path(__file__).parents[3] / "docs" / "limits.md"


@pytest.mark.parametrize("observable", OBSERVABLES)
def test_the_stated_classes_pass_and_one_more_is_refused(observable):
    (row,) = re.findall(rf"^\| `{observable}` \|(.*)\|$", PAGE.read_text("utf-8"), re.M)
    columns = [(symbolic, order) for symbolic in (True, False) for order in (1, 2, 3, 4)]

    def guard(symbolic, order, classes):
        series = DiagramSum(model_of(observable), observable, order, "all")
        series.refuse_if_too_large(classes, symbolic=symbolic, advice="")

    for column, classes in zip(columns, map(int, row.split("|")), strict=True):
        guard(*column, classes)
        with pytest.raises(fc.InputError, match="too large to finish"):
            guard(*column, classes + 1)
