"""Unicode text for plain pdflatex, which must never read a command into it."""

import re
import unicodedata
from collections.abc import Mapping

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"


def _greek_command(letter: str) -> str:
    word = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return "\\" + (word.capitalize() if letter.isupper() else word.lower())


MATH = {letter: _greek_command(letter) for letter in _GREEK} | {
    "ϕ": r"\phi",
    "−": "-",
    "±": r"\pm",
    "×": r"\times",
    "·": r"\cdot",
    "→": r"\to",
    "∞": r"\infty",
    "≠": r"\neq",
    "≤": r"\leq",
    "≥": r"\geq",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "∂": r"\partial",
    "ℓ": r"\ell",
    **{digit: f"{{}}^{n}" for n, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{digit: f"{{}}_{n}" for n, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}

# Each of these is set in Computer Modern, since a minimal TeX Live has no other outline fonts.
_TEXT = {c: rf"\{c}" for c in "#%&_{}"} | {
    "$": r"{\char36}",
    '"': r"\texttt{\char34}",
    "`": "{`}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "…": r"\dots{}",
    "–": "{--}",
    "—": "{---}",
    "’": "'",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))


def escape(text: str) -> str:
    """The text as it should be printed. A character that has no glyph shows its code point."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub("-(?=-)(?!-*})", "-{}", escaped)


def _character(character: str) -> str:
    if character in _TEXT:
        return _TEXT[character]
    if character in MATH:
        return rf"\ensuremath{{{MATH[character]}}}"
    if character.isspace():
        return " "
    if character.isascii() and character.isprintable():
        return character
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[1:] in _ACCENTS:
        return rf"\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"[U+{ord(character):04X}]"


def mathematics(latex: str) -> str:
    """LaTeX mathematics with its Unicode letters and signs written as commands."""
    parts = (c if c.isascii() else f"{MATH[c]} " if c in MATH else _as_text(c) for c in latex)
    return re.sub(r" (?=[\\_^})]|$)", "", "".join(parts)) if not latex.isascii() else latex


def _as_text(character: str) -> str:
    return rf"\text{{{escape(character)}}}"


def legend_entry(meaning: str, tensors: Mapping[str, str]) -> str:
    """A legend's text. A component such as J_αβ is mathematics, if ``tensors`` has J's LaTeX."""
    parts = re.split(rf"\b({'|'.join(tensors)})_([{_GREEK}*]+)", meaning) if tensors else [meaning]
    components = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return escape(parts[0]) + "".join(
        f"${{{tensors[name]}}}_{{{mathematics(below)}}}${escape(rest)}"
        for name, below, rest in components
    )
