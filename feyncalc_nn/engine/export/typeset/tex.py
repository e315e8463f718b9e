"""What can be told about LaTeX mathematics without running TeX: its atoms and its width."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")
_BOX = re.compile(r"\\makebox\[([\d.]+)pt\]\{.*?\\end\{tikzpicture\}\}", re.DOTALL)
_FRACTIONS = {r"\frac", r"\tfrac", r"\dfrac"}
_DECORATIONS = re.compile(
    r"\\(?:(?:wide)?(?:hat|tilde)|bar|d?dot|vec|check|breve|(?:over|under)line|sqrt"
    r"|math[a-z]+|text(?:rm|it|bf|tt)?|boldsymbol|operatorname)"
)

# Widths in em, rounded up from the metrics of Computer Modern.
_WIDTHS = {
    token: width
    for tokens, width in [
        (r"\left \right \bigl \bigr", 0.1),
        (r"\biggl \biggr", 0.36),
        (r"\, \;", 0.2),
        (r"[ ] | ' .", 0.3),
        (r"( ) \langle \rangle i l t", 0.4),
        (r"0 1 2 3 4 5 6 7 8 9 b c e , * \{ \}", 0.5),
        (r"m w \Delta \Gamma \Lambda \Omega \Phi \Psi \Sigma \Theta", 0.88),
        (r"M W \quad \infty", 1.08),
        (r"+ - \times \cdot", 1.23),
        (r"= \neq \sim \to \sum", 1.62),
        (r"\qquad \sin \cos \tan \exp \log", 2.0),
    ]
    for token in tokens.split()
}
_CAPITAL, _OTHER, _SCRIPT = 0.9, 0.64, 0.82


@dataclass
class Atom:
    """A token or a group, with its arguments and its scripts, which are keyed by _ and ^."""

    head: str
    arguments: list[list["Atom"]] = field(default_factory=list)
    scripts: dict[str, list["Atom"]] = field(default_factory=dict)


def atoms(latex: str) -> list[Atom]:
    return _group(iter(_TOKEN.findall(latex)))


def _group(tokens: Iterator[str]) -> list[Atom]:
    found: list[Atom] = []
    for token in tokens:
        if token == "}":
            break
        if found and token in ("_", "^"):
            found[-1].scripts.setdefault(token, []).extend(_argument(tokens))
        elif found and token == "'":
            found[-1].scripts.setdefault("^", []).append(Atom(token))
        else:
            found.append(_atom(token, tokens))
    return found


def _atom(token: str, tokens: Iterator[str]) -> Atom:
    if token == "{":
        return Atom("", [_group(tokens)])
    count = 2 if token in _FRACTIONS else 1 if _DECORATIONS.fullmatch(token) else 0
    return Atom(token, [_argument(tokens) for _ in range(count)])


def _argument(tokens: Iterator[str]) -> list[Atom]:
    token = next(tokens, "")
    return _group(tokens) if token == "{" else [_atom(token, tokens)]


def box(picture: str, em: float) -> str:
    """A TikZ picture in a box, from which `width` can read how wide it is."""
    return rf"\makebox[{10 * em:.1f}pt]{{{picture}}}"


@lru_cache(maxsize=4096)
def width(latex: str) -> float:
    """The width of a formula in em, estimated a little too high."""
    return sum(map(float, _BOX.findall(latex))) / 10 + _width(atoms(_BOX.sub("", latex)))


def _width(group: list[Atom]) -> float:
    total = 0.0
    for atom in group:
        if atom.arguments:
            margin = 0.3 if atom.head in _FRACTIONS else 0.9 if atom.head == r"\sqrt" else 0
            total += max(map(_width, atom.arguments)) + margin
        else:
            total += _WIDTHS.get(atom.head, _CAPITAL if atom.head.isupper() else _OTHER)
        if atom.scripts:
            total += _SCRIPT * max(map(_width, atom.scripts.values())) + 0.05
    return total


def is_one_symbol(latex: str) -> bool:
    """Whether a product or a power cannot tear it apart, as they would ``a + b`` or ``2x``."""
    heads = [atom.head for atom in atoms(latex)]
    if len(heads) == 1:
        return heads[0] not in _FRACTIONS
    return heads[:1] == [r"\langle"] and r"\rangle" not in heads[:-1] and heads[-1] == r"\rangle"


@lru_cache(maxsize=4096)
def scripted(base: str, *, below: str = "", above: str = "") -> str:
    """``base`` with scripts, in brackets if it already has a script in one of those places."""
    last = atoms(base)[-1]
    if (below and "_" in last.scripts) or (above and "^" in last.scripts):
        base = f"({base})"
    return base + (f"^{{{above}}}" if above else "") + (f"_{{{below}}}" if below else "")
