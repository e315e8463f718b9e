"""A user's text, made safe to show."""

from collections.abc import Iterable


def printable(text: object) -> str:
    """The text with control characters spelled out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def name_for_all(classes: Iterable[object]) -> str:
    """The test class that stands for every class: "all", unless a class has that label."""
    name, taken = "all", {str(label).strip() for label in classes}
    while name in taken:
        name += "-classes"
    return name
