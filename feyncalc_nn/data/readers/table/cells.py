"""What one cell holds: nothing, a word, or a number under one or both decimal marks."""

import re
import unicodedata
from dataclasses import dataclass

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
TRUTH_VALUES = {"true": 1.0, "false": 0.0}

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\x1a"))
# Typographic minus signs, spaces and apostrophes, and the full-width digits of East Asian text.
_PLAIN_SIGNS = str.maketrans(
    "\u2212\u2013\u00a0\u202f\u2009\u2019０１２３４５６７８９．，＋－", "--   '0123456789.,+-"
)


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{other} '])\d{{3}}(?:(?P=group)\d{{3}})*"
    plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[-+]?(?:{plain}|{grouped}(?:[{mark}]\d+)?)", re.ASCII)


_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {mark: _pattern(mark, other) for mark, other in _OTHER_MARK.items()}


def clean(cell: str) -> str:
    """A cell without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).strip()


def read_number(cell: str, mark: str) -> float | None:
    """The value of a clean cell if ``mark`` is the decimal mark, with or without digit groups."""
    text = cell.translate(_PLAIN_SIGNS)
    match = _NUMBER[mark].fullmatch(text)
    if match is None:
        return TRUTH_VALUES.get(text.lower())
    if match["group"]:
        text = text.replace(match["group"], "")
    return float(text.replace(",", "."))


def is_number(cell: str) -> bool:
    # A final comma is a delimiter that was not recognised, as in "1, 2, 3" split at spaces.
    return not cell.endswith(",") and any(read_number(cell, mark) is not None for mark in ".,")


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell))


def is_ambiguous(cell: str) -> bool:
    """Whether the value depends on the decimal mark, as that of 1,234 does."""
    values = [read_number(cell, mark) for mark in ".,"]
    return None not in values and values[0] != values[1]


def required_mark(cell: str) -> str | None:
    """The decimal mark, if the cell is a number under one mark only."""
    marks = [mark for mark in ".," if read_number(cell, mark) is not None]
    return marks[0] if len(marks) == 1 else None


def shows_groups(cell: str, mark: str) -> bool:
    """Whether the other mark can only be grouping thousands here, as in 1.234,5 or 1.234.567."""
    return _OTHER_MARK[mark] in cell and required_mark(cell) == mark


@dataclass(frozen=True)
class NumberFormat:
    """How a file writes numbers.

    Attributes:
        mark: The decimal mark, or None if nothing in the file shows it.
        reason: Why it is that mark, for a message.
        groups: Whether the other mark, alone before three digits, is known to group thousands.
    """

    mark: str | None
    reason: str = ""
    groups: bool = False

    def read(self, cell: str) -> float:
        """The value of a clean cell. A ValueError says what is wrong with it."""
        if is_missing(cell):
            raise ValueError(f"the value is missing ({cell!r})" if cell else "the cell is empty")
        if is_ambiguous(cell) and not self.groups and not (self.mark and self.mark in cell):
            point, comma = (read_number(cell, mark) for mark in ".,")
            raise ValueError(
                f"{cell!r} is ambiguous; give decimal '.' to read it as {point:g}, "
                f"or decimal ',' to read it as {comma:g}"
            )
        value = read_number(cell, self.mark or ".")
        if value is not None:
            return value
        if is_number(cell):
            raise ValueError(f"{cell!r} does not use the decimal mark {self.mark!r} {self.reason}")
        raise ValueError(f"{cell[:40]!r} is not a number")
