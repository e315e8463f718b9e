"""Reading a table as people save it: either every cell is understood, or its place is named."""

import array
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from feyncalc_nn._arrays import MAX_MAGNITUDE
from feyncalc_nn._files import decode
from feyncalc_nn._progress import progress
from feyncalc_nn.data.labels import Label
from feyncalc_nn.data.readers.files import FORMATS, TO_DROP, Samples, naming, read_bytes
from feyncalc_nn.data.readers.table.cells import TRUTH_VALUES, is_missing, is_number, readings
from feyncalc_nn.data.readers.table.columns import feature_columns, suspected_ids
from feyncalc_nn.data.readers.table.features import Features
from feyncalc_nn.data.readers.table.layout import Layout
from feyncalc_nn.data.readers.table.options import TableOptions
from feyncalc_nn.data.readers.table.rows import Row, Table, split

# A label that occurs once is suspect only where the others are this frequent on average.
_USUAL_CLASS_SIZE = 3


def read_csv(path: Path, options: TableOptions) -> Samples:
    content = read_bytes(path)
    with naming(path):
        text, encoding = decode(content, options.encoding, advice=FORMATS)
        del content  # Each of the bytes, the text and its lines may take gigabytes.
        table = split(text, after=int(options.header_row or 0))
        del text
        samples = read_table(table, options)
    doubts = list(samples.doubts)
    guessed = options.encoding is None and not encoding.startswith("utf")
    if guessed and (odd := next((y for y in samples.labels if not str(y).isascii()), None)):
        doubts.append(
            f"the encoding was guessed as {encoding}; "
            f"if the label {odd!r} looks wrong, give encoding"
        )
    record = {"format": "csv", "encoding": encoding, "delimiter": table.delimiter, **samples.record}
    return Samples(samples.inputs, samples.labels, record, tuple(doubts))


def read_table(table: Table, options: TableOptions) -> Samples:
    """The points in rows of cells, wherever those came from."""
    doubts: list[str] = []
    layout = Layout(table, options.label_column, options.header_row and int(options.header_row))
    columns = feature_columns(layout, options, doubts)
    target = [layout.label] if options.continuous else []
    features = Features(table, layout, columns + target, options)
    values, cells, numbers = array.array("d"), [], []
    with progress("Reading rows") as advance:
        for row in _data_rows(table, layout, doubts):
            values.extend(features.read(row))
            cells.append(row.cell(layout.label))
            numbers.append(row.number)
            advance()
    inputs = np.frombuffer(values).reshape(len(numbers), len(features.columns))
    if max(np.fmax.reduce(inputs, None), -np.fmin.reduce(inputs, None)) > MAX_MAGNITUDE:
        point, feature = np.argwhere(np.abs(inputs) > MAX_MAGNITUDE)[0]
        problem = f"a value must be at most {MAX_MAGNITUDE:g} in size"
        raise layout.error(numbers[point], features.columns[feature], problem)
    if options.continuous:
        inputs, labels = inputs[:, :-1], inputs[:, -1]
    else:
        first_row = dict(zip(reversed(cells), reversed(numbers), strict=True))
        meaning = _labels(Counter(cells), first_row, features, doubts)
        labels = np.array([meaning.get(cell) for cell in cells], object)
    if options.ignore_columns is None or len(options.ignore_columns):
        doubts += suspected_ids(layout, columns, inputs, cells)
    unused = set(layout.columns) - {layout.label, *features.columns}
    record = {
        "decimal": features.mark or ".",
        "header_row": layout.header.number if layout.header else 0,
        "first_data_row": layout.body[0].number,
        "label_column": layout.label + 1,
        "ignored_columns": sorted(column + 1 for column in unused),
    }
    return Samples(inputs, labels, record, tuple(doubts))


def _data_rows(table: Table, layout: Layout, doubts: list[str]) -> Iterator[Row]:
    """The rows of data, without comments, repeated headers and notes below the table."""
    width = layout.columns[-1] + 1
    empty = sorted(set(range(width)) - set(layout.columns))
    notes: list[Row] = []
    for row in table.rows(after=layout.body[0].number - 1):
        if row.is_comment or layout.repeats_header(row):
            continue
        if layout.is_note(row):
            notes.append(row)
            continue
        # Text between rows of data may be a damaged row, or start a different table.
        yield from notes
        for column in itertools.chain(empty, range(width, len(row.raw))):
            if cell := row.cell(column)[:40]:
                problem = f"{cell!r} is in a column that other rows lack"
                raise layout.error(row.number, column, problem)
        yield row
    if notes:
        note = notes[0].cells[-1][:40]
        doubts.append(f"the text from row {notes[0].number} on is left out as a note: {note!r}")


def _labels(
    counts: Counter[str], first_row: dict[str, int], features: Features, doubts: list[str]
) -> dict[str, Label]:
    """What each cell stands for: a number if all are, so that 1 and 1.0 are one class, or text."""
    layout, column = features.layout, features.layout.label
    if features.allow_missing:
        counts = Counter({cell: count for cell, count in counts.items() if not is_missing(cell)})
    for cell in counts:
        if is_missing(cell):
            shown = f" ({cell!r})" if cell else ""
            raise layout.error(first_row[cell], column, f"the label is missing{shown}; {TO_DROP}")
        if "\n" in cell:
            problem = "the label spans lines; a quotation mark may be left open"
            raise layout.error(first_row[cell], column, problem)

    def value(cell: str) -> Label:
        if cell.isdecimal():
            return int(cell)  # exact, where a float would merge long identifiers
        first, *others = readings(cell).values()
        return features.number(first_row[cell], column, cell) if others else first

    words = [cell for cell in counts if not is_number(cell) or cell.lower() in TRUTH_VALUES]
    if not words:
        return {cell: value(cell) for cell in counts}
    if len(words) < len(counts) and all(counts[word] == 1 for word in words):
        problem = f"the label {words[0][:40]!r} is not a number, as the others are"
        raise layout.error(first_row[words[0]], column, problem)
    for cell, doubt in itertools.islice(_misspellings(counts), 1):
        doubts.append(f"{layout.place(first_row[cell], column)}: {doubt}")
    return {cell: cell for cell in counts}


def _misspellings(counts: Counter[str]) -> Iterator[tuple[str, str]]:
    """The labels that are probably misspelt, and why. Each spelling is a class of its own."""
    spellings: dict[str, str] = {}
    for cell in counts:
        other = spellings.setdefault(" ".join(cell.casefold().split()), cell)
        # Single letters, as in a set of handwritten ones, do differ by case.
        if other != cell and len(cell) > 1:
            yield cell, f"{cell!r} and {other!r} count as different classes"
    if counts.total() >= _USUAL_CLASS_SIZE * len(counts):
        yield from ((c, f"no other row has the label {c[:40]!r}") for c in counts if counts[c] == 1)
