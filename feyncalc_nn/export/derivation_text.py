"""A derivation as plain text for a terminal."""

import itertools
import textwrap
from collections.abc import Iterator

from feyncalc_nn.blocks.asymptotics import LargeSize
from feyncalc_nn.blocks.closed_form import ClosedForm
from feyncalc_nn.export.typeset import indexed, statements
from feyncalc_nn.export.typeset.dialects import Equation, Plain
from feyncalc_nn.export.typeset.notation import Notation
from feyncalc_nn.export.typeset.vocabulary import vocabulary
from feyncalc_nn.results.derivation import Derivation, SeriesTerm

_KEPT_SPACE = "\N{NO-BREAK SPACE}"


def as_text(
    derivation: Derivation,
    *,
    width: int = 80,
    depth: int | None = None,
    shares: bool = False,
    pruned: bool = False,
) -> str:
    """Each term with its limit, then the abbreviations and the legend."""
    terms = derivation.terms
    larges = statements.expansions(terms, depth)
    parts = [[term.share(d) for d in term.diagrams] if shares else [] for term in terms]
    forms = [*(term.closed_form for term in terms), *itertools.chain(*parts)]
    notation = Notation(Plain(width), vocabulary(derivation, *forms, *larges))

    blocks = [textwrap.fill(statements.setting(derivation), width)]
    for term, large, its_shares in zip(terms, larges, parts, strict=True):
        blocks += _term(term, large, notation)
        blocks += _shares(term, its_shares, notation)
        blocks += _pruned(term, notation) if pruned else []
    if None in larges and depth is None and len(derivation.blocks.sizes) > 1:
        blocks.append("Limits that take long were left out; --large-size 0 works them out.")
    if abbreviations := statements.abbreviations(forms, notation):
        blocks.append("Abbreviations\n" + notation.dialect.display(abbreviations))
    legend = {symbol.name: text for symbol, text in statements.legend(forms, larges).items()}
    margin = max(map(len, legend), default=0)
    rows = (_hanging(f"  {name:<{margin}}  ", text, width) for name, text in legend.items())
    return "\n\n".join([*blocks, "\n".join(["Symbols", *rows])] if legend else blocks)


def _hanging(head: str, text: str, width: float) -> str:
    indent = " " * len(head)
    filled = textwrap.fill(
        text, int(width), initial_indent=head, subsequent_indent=indent, break_on_hyphens=False
    )
    return filled.replace(_KEPT_SPACE, " ")


def _term(term: SeriesTerm, large: LargeSize | None, notation: Notation) -> Iterator[str]:
    display, left = notation.dialect.display, notation.observable(term.order)
    remarks = [statements.counted(len(term.diagrams), "diagram"), statements.caveat(term)]
    yield (
        f"Order {term.order} ({'; '.join(filter(None, remarks))})\n"
        + display([Equation(left, notation.writer.expression(term.closed_form.compact))])
    )
    if large is not None and term.closed_form.compact != 0:
        heading = f"{'diverges as' if large.growth else 'as'} {large.size} -> infinity"
        if listed := statements.conditions(large, notation):
            kept = (c.replace(" ", _KEPT_SPACE) if len(c) < 40 else c for c in listed)
            heading += ", provided " + ", ".join(kept)
        equation = statements.at_large_size(left, large, notation)
        yield _hanging("  ", f"{heading}:", notation.dialect.width) + "\n" + display([equation])


def _shares(term: SeriesTerm, shares: list[ClosedForm], notation: Notation) -> Iterator[str]:
    for number, (diagram, share) in enumerate(zip(term.diagrams, shares, strict=False), start=1):
        heading = f"  Diagram {term.order}.{number}, {statements.weight(diagram)}"
        if diagram.frequency_integrals:
            yield f"{heading}\n  {statements.UNEVALUATED}"
            continue
        left = notation.observable(term.order, number)
        rights = indexed.contraction(diagram, notation), notation.writer.expression(share.compact)
        yield heading + "\n" + notation.dialect.display([Equation(left, right) for right in rights])


def _pruned(term: SeriesTerm, notation: Notation) -> Iterator[str]:
    if not term.pruned:
        yield "  No diagram of this order is pruned."
    for reason in dict.fromkeys(diagram.pruned for diagram in term.pruned):
        alike = [diagram for diagram in term.pruned if diagram.pruned == reason]
        heading = f"{statements.counted(len(alike), 'diagram')} pruned ({reason}):"
        rows = [Equation("", indexed.contraction(diagram, notation)) for diagram in alike]
        listing = Plain(notation.dialect.width - 2).display(rows)
        yield (
            _hanging("  ", heading, notation.dialect.width) + "\n" + textwrap.indent(listing, "  ")
        )
