"""Unicode text for plain pdflatex, which must never read a command into it."""

import re
from collections.abc import Mapping

from pylatexenc import latexencode

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_KNOWN = latexencode.get_builtin_uni2latex_dict()

MATH = {
    **{c: _KNOWN[ord(c)].removeprefix(r"\ensuremath{")[:-1] for c in _GREEK + "ϕ−±∞≠≤≥⟨⟩∂ℓ"},
    **{"ε": r"\epsilon", "φ": r"\phi", "×": r"\times", "·": r"\cdot", "→": r"\to"},
    **{digit: f"{{}}^{n}" for n, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{digit: f"{{}}_{n}" for n, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}

# A minimal TeX Live has no outline fonts but Computer Modern, so of pylatexenc's table only what
# that can set is used. ASCII signs at whose place it has another glyph get commands.
_SETTABLE = {*map(chr, [*range(0x80), *range(0xC0, 0x180)]), *"–—’"} - set("ÐÞð÷þĄąĐđĘęĮįŉŊŋŲų")
_TEXT = {
    **{c: _KNOWN[ord(c)] for c in _SETTABLE if ord(c) in _KNOWN},
    **{c: rf"\ensuremath{{{latex}}}" for c, latex in MATH.items()},
    **{"$": r"{\char36}", '"': r"\texttt{\char34}", "`": "{`}", "|": r"\textbar", "…": r"\dots{}"},
}
_ENCODER = latexencode.UnicodeToLatexEncoder(
    conversion_rules=[
        latexencode.UnicodeToLatexConversionRule(
            latexencode.RULE_DICT, {ord(c): latex for c, latex in _TEXT.items()}
        )
    ],
    unknown_char_policy=lambda character: f"[U+{ord(character):04X}]",
    unknown_char_warning=False,
)


def escape(text: str) -> str:
    """The text as it should be printed. A character that has no glyph shows its code point."""
    escaped = _ENCODER.unicode_to_latex(re.sub(r"\s", " ", text)).replace("\x7f", "[U+007F]")
    return re.sub("-(?=-)", "-{}", escaped)


def mathematics(latex: str) -> str:
    """LaTeX mathematics with its Unicode letters and signs written as commands."""
    parts = (
        c if c.isascii() else f"{MATH[c]} " if c in MATH else rf"\text{{{escape(c)}}}"
        for c in latex
    )
    return re.sub(r" (?=[\\_^})]|$)", "", "".join(parts)) if not latex.isascii() else latex


def legend_entry(meaning: str, tensors: Mapping[str, str]) -> str:
    """A legend's text. A component such as J_αβ is mathematics, if ``tensors`` has J's LaTeX."""
    parts = re.split(rf"\b({'|'.join(tensors)})_([{_GREEK}*]+)", meaning) if tensors else [meaning]
    components = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return escape(parts[0]) + "".join(
        f"${{{tensors[name]}}}_{{{mathematics(below)}}}${escape(rest)}"
        for name, below, rest in components
    )
