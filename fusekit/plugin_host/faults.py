"""Say what went wrong in a plugin's code, and where, without a traceback."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fusekit.errors import FusekitError, PluginError

FAULTS = (Exception, SystemExit)
"""What a plugin may raise. Ctrl-C is the user's."""

# How NumPy, numba and OpenCV each refuse to write to a read-only array.
_REFUSED_WRITE = re.compile(r"is read-only|(modify |setitem\()readonly array|marked as readonly")


def describe_error(error: BaseException) -> str:
    """Give our own errors' message, and a bug's type and place."""
    if isinstance(error, FusekitError):
        return str(error)
    if isinstance(error, SystemExit):
        return (
            f"It called sys.exit({'' if error.code is None else repr(error.code)}){_place(error)}"
        )
    return f"{type(error).__name__}: {error}{_place(error)}"


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Name the culprit in any error that does not come with a message for the user."""
    try:
        yield
    except FusekitError:
        raise
    except FAULTS as error:
        raise PluginError(f"{culprit} is broken. {describe_error(error)}") from error


@contextmanager
def explaining(name: str) -> Iterator[None]:
    """Explain a call of ``sys.exit`` and a write to an input. Other bugs keep their traceback."""
    try:
        yield
    except SystemExit as error:
        raise PluginError(f"{name} is broken. {describe_error(error)}") from error
    except Exception as error:
        if isinstance(error, OSError | FusekitError) or not _REFUSED_WRITE.search(str(error)):
            raise
        raise PluginError(
            f"{name} tried to write to a read-only array{_place(error)}. "
            "Its inputs are read-only: work on a copy."
        ) from error


def _place(error: BaseException) -> str:
    """Find the last line of the plugin that ran: the library that raised is seldom at fault."""
    steps = [
        (frame.f_globals.get("__name__", "").partition(".")[0], frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    # The backport loads entry points once anything, such as Dask, has imported it.
    callers = ("fusekit", "contextlib", "importlib", "importlib_metadata", "pluggy")
    plugin = next((package for package, *_ in steps if package not in callers), None)
    if isinstance(error, SyntaxError) or not steps:  # A SyntaxError's message has its place.
        return ""
    _, file, line = ([step for step in steps if step[0] == plugin] or steps)[-1]
    return f" ({Path(file).name}, line {line})"
