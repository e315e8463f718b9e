"""The text encoding of a file."""

import codecs
import re

from feyncalc_nn.errors import InputError

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
)

# What Windows and Excel write, by how common it is. A few accented words fit many code pages
# equally well, and the detector's own favourite is then often an exotic one.
_USUAL = ("cp1252", "cp1251", "cp932", "gb18030", "cp949", "cp1250", "mac_roman")

_SAMPLE_BYTES = 2**16
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")


def _bad_row(content: bytes, encoding: str) -> int | None:
    """The first row that the encoding cannot decode."""
    try:
        content.decode(encoding)
    except UnicodeDecodeError as error:
        return content[: error.start].decode(encoding, "replace").count("\n") + 1
    return None


def _wide_encoding(start: bytes) -> str | None:
    """UTF-16 without a mark: a table is mostly ASCII, so nearly every other byte is zero."""
    for zeros, encoding in ((start[1::2], "utf-16-le"), (start[::2], "utf-16-be")):
        if zeros.count(0) > 0.7 * len(zeros):
            return encoding
    return None


def _guess(content: bytes) -> str:
    import charset_normalizer

    # Only the words are shown to the detector; the numbers would drown them.
    telling = (line for line in content.splitlines() if not line.isascii())
    words = re.sub(rb"[0-9.,;\t]{2,}", b" ", b"\n".join(telling)[: 16 * _SAMPLE_BYTES])
    matches = charset_normalizer.from_bytes(words[:_SAMPLE_BYTES].rsplit(b" ", 1)[0] or words)
    plausible = [name for match in matches for name in match.could_be_from_charset]
    for encoding in [*(name for name in _USUAL if name in plausible), *plausible, "cp1252"]:
        if not encoding.startswith("utf") and _bad_row(content, encoding) is None:
            return encoding
    return "latin-1"


def find_encoding(content: bytes, stated: str | None) -> tuple[str, bool]:
    """The encoding, and whether it is a guess. A wrong guess can misspell text, but no number."""
    marked = next((name for marks, name in _MARKS if content.startswith(marks)), None)
    encoding = stated or marked or _wide_encoding(content[:_SAMPLE_BYTES])
    if _CONTROL_CHARACTER.search(content[:_SAMPLE_BYTES].decode(encoding or "ascii", "replace")):
        raise InputError("this is not CSV text, and neither an .npz nor an IDX file")
    row = _bad_row(content, encoding or "utf-8")
    if row is None:
        return encoding or "utf-8", False
    if encoding is not None:
        raise InputError(f"row {row} is not valid {encoding}; give the right encoding")
    return _guess(content), True
