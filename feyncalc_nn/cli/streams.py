"""Standard output and error, made safe to write to whatever is at their other end."""

import codecs
import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, cast

_SPELLING = "feyncalc-nn-spelling"
_STAND_INS = {
    "±": "+-",
    "→": "->",
    "∞": "inf",
    "−": "-",
    "…": "...",
    "·": "*",
    "×": "x",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "²": "^2",
    "⟨": "<",
    "⟩": ">",
}


def _spelled(error: UnicodeError) -> tuple[str, int]:
    """ASCII for a character that the encoding lacks: a sign's stand-in, or a letter's name."""
    assert isinstance(error, UnicodeEncodeError)
    character = error.object[error.start]
    name = unicodedata.name(character, "")
    if name.startswith("GREEK") and " LETTER " in name:
        letter = name.partition(" LETTER ")[2].lower().replace("lamda", "lambda")
        return letter.title() if character.isupper() else letter, error.start + 1
    return _STAND_INS.get(character) or ascii(character)[1:-1], error.start + 1


codecs.register_error(_SPELLING, _spelled)


class _Stream:
    """A stream whose first failure is kept in ``failure``, and whose later text is dropped."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        encoding = self._stream.encoding or "utf-8"
        with self._surviving():
            self._stream.write(text.encode(encoding, _SPELLING).decode(encoding))
        return len(text)

    def flush(self) -> None:
        with self._surviving():
            self._stream.flush()

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error
            # What is left in the buffer would fail again when Python exits.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def tolerant_streams() -> Iterator[None]:
    """Let a command finish, and write its files, even if its text cannot be shown.

    A reader that leaves early, as ``head`` does, is no fault and leaves the exit code alone. Any
    other failure of standard output, such as a full disk, is reported at the end, with exit code 2.
    """
    with ExitStack() as stack:
        # Python has None for a stream that was closed at its start.
        out, err = (
            _Stream(stream or stack.enter_context(Path(os.devnull).open("w", encoding="utf-8")))
            for stream in (sys.stdout, sys.stderr)
        )
        stack.enter_context(redirect_stdout(cast(TextIO, out)))
        stack.enter_context(redirect_stderr(cast(TextIO, err)))
        try:
            yield
        finally:
            out.flush()
            if out.failure is not None and not isinstance(out.failure, BrokenPipeError):
                err.write(f"error: cannot write to standard output: {out.failure.strerror}\n")
                sys.exit(2)
