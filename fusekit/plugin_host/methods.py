"""Turn the ways to name a method into a configured Fuser."""

from collections.abc import Callable
from dataclasses import replace
from os.path import expanduser, isfile
from typing import Any, TypeAlias, cast

from fusekit.errors import InputError
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image
from fusekit.options import (
    file_and_name,
    option_hints,
    parse_spec,
    require_known_options,
    required_options,
)
from fusekit.plugin_host.faults import blaming
from fusekit.plugin_host.functions import method_of_function
from fusekit.plugin_host.method_files import method_in_file
from fusekit.plugin_host.registry import installed

Method: TypeAlias = str | Fuser | type[Fuser] | Callable[[Stack], Image]
"""``"name:key=value,..."``, a Fuser, its class, or a function like `Fuser.fuse`.

The name is an installed method's, or ``path/to/file.py:name`` for a function or class in a file.
"""


def make_fuser(method: Method, **options: Any) -> Fuser:
    if isinstance(method, str):
        name, written = parse_spec(method)
        return make_fuser(_find(name), **{**written, **options})
    if isinstance(method, type) and issubclass(method, Fuser):
        with blaming(f"The method {getattr(method, 'name', method.__name__)}"):
            require_known_options(method, method.name, options)
            if missing := [key for key in required_options(method) if key not in options]:
                raise InputError(f"{method.name} needs the option '{missing[0]}'.")
            return method(**options)
    if not isinstance(method, Fuser):
        if not callable(method):
            raise InputError(f"A method is a name, a Fuser or a function, not {method!r}.")
        return make_fuser(method_of_function(cast(Callable[..., Image], method)), **options)
    require_known_options(type(method), method.name, options)
    return replace(method, **options)


def split_label(text: str) -> tuple[str | None, str]:
    """Split ``LABEL=METHOD``. A label holds no colon. It may hold ``=``, and so may a path.

    >>> split_label("Ours (k=3)=dwt:levels=3"), split_label("dwt:levels=3")
    (('Ours (k=3)', 'dwt:levels=3'), (None, 'dwt:levels=3'))
    """
    head = text.partition(":")[0]
    starts = [0, *(place + 1 for place, character in enumerate(head) if character == "=")]
    start = next((each for each in starts if _names_a_file(text[each:].strip())), starts[-1])
    return text[: start - 1].strip() if start else None, text[start:].strip()


def _names_a_file(spec: str) -> bool:
    place = file_and_name(spec)
    return bool(place and isfile(expanduser(place[0])))  # noqa: PTH111, PTH113  # They never raise.


def _find(name: str) -> type[Fuser]:
    if place := file_and_name(name):
        return method_in_file(*place)
    return installed().methods.find(name)


def in_setting(fuser: Fuser, *, task: str | None, device: str | None) -> Fuser:
    """Fill the ``task`` and ``device`` options of a method that has them and left them open."""
    setting: dict[str, Any] = {
        key: value
        for key, value in {"task": task, "device": device}.items()
        if value and key in option_hints(type(fuser)) and getattr(fuser, key) in (None, "auto")
    }
    return replace(fuser, **setting)
