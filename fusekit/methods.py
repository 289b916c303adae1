"""Turn the ways to name a method into a configured Fuser."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias, cast

from fusekit.errors import InputError
from fusekit.fuser import FunctionFuser, Fuser, Stack
from fusekit.image.arrays import Image
from fusekit.options import option_hints, parse_spec, require_known_options
from fusekit.registry import installed

Method: TypeAlias = str | Fuser | type[Fuser] | Callable[[Stack], Image]
"""``"name:key=value,..."``, a Fuser, its class, or a function like `Fuser.fuse`."""


def make_fuser(method: Method, **options: Any) -> Fuser:
    if isinstance(method, str):
        name, written = parse_spec(method)
        return make_fuser(installed().methods.find(name), **{**written, **options})
    if isinstance(method, type) and issubclass(method, Fuser):
        require_known_options(method, method.name, options)
        return method(**options)
    if not isinstance(method, Fuser):
        if not callable(method):
            raise InputError(f"A method is a name, a Fuser or a function, not {method!r}.")
        method = FunctionFuser(function=cast(Callable[[Stack], Image], method))
    require_known_options(type(method), method.name, options)
    return replace(method, **options)


def in_setting(fuser: Fuser, *, task: str | None, device: str | None) -> Fuser:
    """Fill the ``task`` and ``device`` options of a method that has them and left them open."""
    setting: dict[str, Any] = {
        key: value
        for key, value in {"task": task, "device": device}.items()
        if value and key in option_hints(type(fuser)) and getattr(fuser, key) in (None, "auto")
    }
    return replace(fuser, **setting)
