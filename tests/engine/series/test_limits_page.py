"""The manual's table of classes by order is the one that the size guard keeps."""

import re
from pathlib import Path

import pytest

from feyncalc_nn.engine.series.budget import MAX_SECONDS
from feyncalc_nn.engine.series.diagram_sum import DiagramSum
from feyncalc_nn.engine.series.routes import fastest
from feyncalc_nn.regression.series.derive import model_of
from feyncalc_nn.regression.series.msrdj import OBSERVABLES

PAGE = Path(__file__).parents[3] / "docs" / "limits.md"


@pytest.mark.parametrize("observable", OBSERVABLES)
def test_the_stated_classes_pass(observable):
    (row,) = re.findall(rf"^\| `{observable}` \|(.*)\|$", PAGE.read_text("utf-8"), re.M)
    columns = [(symbolic, order) for symbolic in (True, False) for order in (1, 2, 3, 4)]

    def seconds(symbolic, order, classes):
        series = DiagramSum(model_of(observable, blocks=classes), observable, order, "all")
        return fastest(series, series.reducer, symbolic)[1]

    for column, classes in zip(columns, map(int, row.split("|")), strict=True):
        assert seconds(*column, classes) <= MAX_SECONDS
