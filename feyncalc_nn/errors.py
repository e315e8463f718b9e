"""The package's one exception and one warning."""


class InputError(ValueError):
    """The request cannot be answered as given. The message names the cause.

    Example:
        >>> try:
        ...     fc.SyntheticTask(p=2)
        ... except fc.InputError as error:
        ...     print(error)
        p must be at most 1, not 2
    """


class ReliabilityWarning(UserWarning):
    """A result was returned, but it should not be trusted without reading this message.

    Example:
        >>> import warnings
        >>> with warnings.catch_warnings(action="error", category=fc.ReliabilityWarning):
        ...     first_order = fc.derive("mean", order=1)  # An incomplete term would now raise.
    """
