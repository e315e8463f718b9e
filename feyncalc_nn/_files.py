"""Reading text, and writing files so that a failure or an interruption never leaves half of one."""

import codecs
import json
import math
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from feyncalc_nn.errors import InputError

PathLike = str | os.PathLike[str]

# What editors and Excel write. A few words fit many rarer code pages just as well.
_ENCODINGS = "utf_8 utf_16 utf_16_le utf_16_be utf_32 cp1252 cp1251 cp932 gb18030 cp949"


def as_path(path: PathLike, name: str = "path") -> Path:
    """A user's path, with a leading ~ expanded where it names a home folder."""
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or "\0" in text:
        raise InputError(f"{name} must be a path, not {path!r}")
    # Path.expanduser would raise for a name such as ~old.json.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def _is_stream(target: Path) -> bool:
    """A device or pipe, such as /dev/stdout, must be written in place and never replaced."""
    return target.exists() and not (target.is_file() or target.is_dir())


def suffix_of(path: PathLike, allowed: Sequence[str]) -> str:
    """The ending of ``path``, which chooses the file's format."""
    suffix = as_path(path).suffix.lower()
    if suffix not in allowed:
        endings = " or ".join(filter(None, [", ".join(allowed[:-1]), allowed[-1]]))
        raise InputError(f"cannot write {path}: the name must end in {endings}")
    return suffix


def check_writable(path: PathLike) -> Path:
    """Fail now, before any work is done, if ``path`` could not be written later."""
    target = as_path(path)
    try:
        if _is_stream(target):
            return target
        if target.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        if not target.parent.is_dir():
            raise InputError(f"cannot write {path}: the folder {target.parent} does not exist")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"cannot write {path}: the file is read-only")
        tempfile.TemporaryFile(dir=target.resolve().parent).close()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    except RuntimeError:
        raise InputError(f"cannot write {path}: it is a loop of symbolic links") from None
    return target


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` once the block has finished."""
    target = check_writable(path)
    if _is_stream(target):
        yield target
        return
    target = target.resolve()
    # The suffix is kept because matplotlib and NumPy choose the format from it.
    temporary = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def decode(content: bytes, encoding: str | None = None, advice: str = "") -> tuple[str, str]:
    """The text without a byte-order mark, and its encoding, which is detected if none is given."""
    if encoding is None:
        import charset_normalizer

        # The library scores likeness to prose, which a table has none of, and no argument makes
        # it trust valid UTF-8. UTF-16 can be valid UTF-8 too, but then it is full of zero bytes.
        matches = charset_normalizer.from_bytes(
            content, threshold=math.inf, cp_isolation=_ENCODINGS.split(), preemptive_behaviour=False
        )
        wide = 0 in content[:1024]
        match = min(matches, key=lambda match: (match.encoding == "utf_8") == wide, default=None)
        if match is None:
            raise InputError(f"it is not text; {advice or 'save it as UTF-8'}")
        return str(match).removeprefix("\ufeff"), codecs.lookup(match.encoding).name
    try:
        return content.decode(encoding).removeprefix("\ufeff"), encoding
    except UnicodeDecodeError as error:
        row = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(f"row {row} is not valid {encoding}; give the right encoding") from None
    except (LookupError, TypeError, ValueError):
        raise InputError(f"encoding {encoding!r} is not a known one") from None


def read_json(path: PathLike, kind: str, limit: int) -> Any:
    """The content of a file of at most ``limit`` bytes. ``kind`` names what it should be."""
    try:
        with as_path(path).open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path} is larger than {limit:,} bytes: it is no {kind}")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        cause = f"is not JSON, as a {kind} must be, or is cut short"
        raise InputError(f"{path} {cause}: {error}") from None
