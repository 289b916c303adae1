"""Turn the ways to name a method into a configured Fuser."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, TypeAlias, cast

from fusekit.blame import blaming
from fusekit.errors import InputError
from fusekit.fuser import FunctionFuser, Fuser, Stack
from fusekit.image.arrays import Image
from fusekit.options import (
    file_and_name,
    option_hints,
    parse_spec,
    require_known_options,
    required_options,
)
from fusekit.registry import installed

Method: TypeAlias = str | Fuser | type[Fuser] | Callable[[Stack], Image]
"""``"name:key=value,..."``, a Fuser, its class, or a function like `Fuser.fuse`.

The name is an installed method's, or ``path/to/file.py:name`` for a function or class in a file.
"""


class FromFile:
    """Marks a method that no other process can import, and which so travels with its script."""

    script_and_name: ClassVar[tuple[Any, str]]
    options: Any

    def __reduce__(self) -> tuple[Any, ...]:
        from fusekit.method_files import restore_method

        return restore_method, (*self.script_and_name, self.options)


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
        method = FunctionFuser(function=cast(Callable[[Stack], Image], method))
    require_known_options(type(method), method.name, options)
    return replace(method, **options)


def _find(name: str) -> type[Fuser]:
    if place := file_and_name(name):
        from fusekit.method_files import method_in_file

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
