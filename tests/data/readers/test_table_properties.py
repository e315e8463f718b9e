"""Random tables, written by pandas in random dialects, come back exactly or are refused."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import feyncalc_nn as fc

pytestmark = pytest.mark.filterwarnings("ignore::feyncalc_nn.errors.ReliabilityWarning")

TITLES = ["", "My data\n", "Trial 7, 3 May 2024\n\n", "# made by run.py\n"]
LABELS = [(0, 4), (-1.0, 1.0), ("cat", "dog"), ("big cat", "dog, small"), ("a;b", "c|d")]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "data.csv"


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(6, 12)), draw(st.integers(1, 5))
    if draw(st.booleans()):
        inputs = rng.integers(10, 14, shape)
    else:
        inputs = rng.normal(size=shape) * draw(st.sampled_from([1e-7, 1, 1e4]))
    frame = pd.DataFrame(inputs).add_prefix("x ")
    frame["y"] = np.resize(draw(st.sampled_from(LABELS)), shape[0])
    dialect = {
        "sep": draw(st.sampled_from(",;\t|")),
        "decimal": draw(st.sampled_from(".,")),
        "lineterminator": draw(st.sampled_from(["\n", "\r\n"])),
        "header": draw(st.booleans()),
        "index": draw(st.booleans()),
    }
    return frame, dialect, draw(st.sampled_from(TITLES))


@settings(max_examples=200)
@given(tables(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_table_comes_back_exactly(path, table, encoding):
    frame, dialect, title = table
    path.write_bytes((title + frame.to_csv(**dialect)).encode(encoding))
    pool = fc.load_data(path)
    np.testing.assert_array_equal(pool.inputs, frame.iloc[:, :-1])
    assert list(pool.classes) == frame["y"][:2].tolist()
    assert pool.members[1].tolist() == list(range(1, len(frame), 2))


@settings(max_examples=200)
@given(tables(), st.sampled_from(["", "NaN", "oops", "#N/A", "1.2.3", "inf"]), st.data())
def test_one_bad_cell_is_always_located(path, table, bad, data):
    frame, dialect, title = table
    row = data.draw(st.sampled_from([0, 1, len(frame) - 1]))
    column = data.draw(st.integers(0, frame.shape[1] - 2))
    frame = frame.astype(object)
    frame.iloc[row, column] = bad
    path.write_text(title + frame.to_csv(**{**dialect, "decimal": "."}), newline="")
    line = title.count("\n") + dialect["header"] + row + 1
    with pytest.raises(fc.InputError, match=rf"row {line}, column {column + dialect['index'] + 1}"):
        fc.load_data(path)


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*'012,,;;\t\n\n\n."# -é', "a", "1,a\n", "2;b\n"])).map("".join),
    st.sampled_from([None, "a", 1]),
    st.sampled_from([None, None, 0, 1]),
)
def test_any_text_gives_finite_numbers_or_a_clear_error(path, text, label_column, header_row):
    path.write_bytes(text.encode("cp1252"))
    with contextlib.suppress(fc.InputError):
        pool = fc.load_data(path, label_column=label_column, header_row=header_row)
        assert np.isfinite(pool.inputs).all()
