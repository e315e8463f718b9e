"""Two-column manuscripts to paste fragments into."""

CLASSES = {
    "article": r"\documentclass[twocolumn]{article}",
    "revtex": r"\documentclass[aps,pre,reprint]{revtex4-2}",
}


def manuscript(kind, fragments):
    """Each fragment follows a line of text. A column may end short, as it does in a draft."""
    body = "".join(f"We find\n{fragment}\n\n" for fragment in fragments)
    preamble = CLASSES.get(kind, kind) + r"\usepackage{amsmath,tikz}"
    return f"{preamble}\n\\begin{{document}}\n{body}\\end{{document}}\n"
