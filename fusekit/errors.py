"""The errors that fusekit raises on purpose. The CLI prints them without a traceback."""


class FusekitError(Exception):
    """Root of every error that comes with a message for the user.

    >>> issubclass(DownloadError, FusekitError)
    True
    """


class InputError(FusekitError, ValueError):
    """An image, option or name cannot be used as given.

    >>> fusekit.fuse([np.eye(8)], "mean")
    Traceback (most recent call last):
    fusekit.errors.InputError: Fusion needs at least two images, but got 1.
    """


class NotApplicableError(InputError):
    """A metric or method is not defined for these sources. A run does not count it as a failure."""


class DownloadError(FusekitError):
    """A file could not be fetched, or its checksum was wrong."""


class PluginError(FusekitError):
    """A plugin broke its contract."""
