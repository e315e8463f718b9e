"""The diagrams of a derivation on one sheet, numbered as in its report."""

from matplotlib.figure import Figure

from feyncalc_nn.engine.export import diagram_plot
from feyncalc_nn.engine.export.drawing import layout
from feyncalc_nn.engine.export.typeset import ranges, statements
from feyncalc_nn.engine.export.typeset.contents import Contents
from feyncalc_nn.engine.export.typeset.dialects import Latex
from feyncalc_nn.engine.export.typeset.notation import Renamings
from feyncalc_nn.errors import InputError

MAX_ON_SHEET = 500


def sheet(contents: Contents, symbols: Renamings = None) -> Figure:
    terms, pruned = contents.derivation.terms, contents.pruned
    notation = contents.notation(Latex(0), symbols)
    count = sum(term.diagram_count or len(term.diagrams) for term in terms)
    if pruned and count <= MAX_ON_SHEET:
        count += sum(len(term.pruned) for term in terms)
    if count > MAX_ON_SHEET:
        raise InputError(
            f"a sheet holds at most {MAX_ON_SHEET} diagrams, and there are {count:,}; "
            "lower the order" + " or leave out the pruned ones" * pruned
        )
    notes = ranges.about_strands(contents.derivation.rules)
    sections: list[diagram_plot.Section] = [(note.capitalize(), []) for note in notes]
    for term in terms:
        unevaluated = term.unevaluated
        entries = [
            (
                layout.of_diagram(diagram, notation),
                f"{term.order}.{number}: {statements.weight(diagram)}"
                + "\nnot evaluated" * (diagram in unevaluated),
            )
            for number, diagram in enumerate(term.diagrams, start=1)
        ]
        sections.append((statements.heading(term), entries))
        for reason, alike in statements.by_reason(term.pruned if pruned else ()).items():
            entries = [(layout.of_diagram(d, notation), statements.weight(d)) for d in alike]
            sections.append((f"Pruned at order {term.order} ({reason})", entries))
    return diagram_plot.sheet(sections)
