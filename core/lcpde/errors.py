"""Exceptions with a message for the user, which names the file or setting and the cause."""


class LcpdeError(ValueError):
    """Invalid input, such as an unreadable file or a setting that is out of range.

    It is a `ValueError`. Its message names the file or setting, and the cause.

    Examples
    --------
    >>> import lcpde
    >>> try:
    ...     lcpde.load("missing.lcpde")
    ... except lcpde.LcpdeError as error:
    ...     print(error)
    missing.lcpde does not exist
    """


class SettingError(LcpdeError):
    """A method, setting or value that does not exist or is out of range."""


class DivergedError(LcpdeError):
    """The evolution of the PDE diverged, so there is no result."""
