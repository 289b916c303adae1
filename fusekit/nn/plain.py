"""A switch that turns off tiles and faster layers, so that a network's own work can be counted."""

from collections.abc import Iterator
from contextlib import contextmanager

_is_on = False  # Not a ContextVar, which torch.compile cannot trace.


def is_plain() -> bool:
    """Tell a layer with a shortcut to do the arithmetic of its definition instead."""
    return _is_on


@contextmanager
def plain_forms() -> Iterator[None]:
    global _is_on
    was_on, _is_on = _is_on, True
    try:
        yield
    finally:
        _is_on = was_on
