"""The package's one exception and one warning."""


class InputError(ValueError):
    """The request cannot be answered as given. The message names the cause."""


class ReliabilityWarning(UserWarning):
    """A result was returned, but it should not be trusted without reading this message."""
