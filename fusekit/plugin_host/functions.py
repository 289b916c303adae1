"""Make a method of a plain function, whether it is passed as an object or named in a file."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import field, make_dataclass
from pathlib import Path
from types import NoneType
from typing import Any, ClassVar, get_type_hints

from fusekit.errors import InputError
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image
from fusekit.options import admits
from fusekit.plugin_host.validation import require_tasks

_TEXT_TYPES = (bool, int, float, str, Path)
_DECLARABLE = ("tasks", "sources", "luma_only", "samples", "min_side")
_RESERVED = {"name", "function", *dir(Fuser)}


class FunctionFuser(Fuser):
    """A function of a `Stack`, standing in for `Fuser.fuse`."""

    function: ClassVar[Callable[..., Image]]

    def fuse(self, stack: Stack) -> Image:
        return type(self).function(stack, **self.options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self).function, self.options)


def method_of_function(function: Callable[..., Image], label: str = "") -> type[Fuser]:
    """Make options of the parameters after the stack, and take over the function's attributes."""
    name = getattr(function, "__name__", type(function).__name__)
    declared = {key: getattr(function, key) for key in _DECLARABLE if hasattr(function, key)}
    members = {**declared, "name": name, "function": staticmethod(function)}
    options = list(_options_of(function, label or name))
    method = make_dataclass(
        "Function", options, bases=(FunctionFuser,), namespace=members, frozen=True, kw_only=True
    )
    method.__module__ = __name__
    require_tasks(method)
    return method


def _restore(function: Callable[..., Image], options: dict[str, Any]) -> Fuser:
    return method_of_function(function)(**options)


def _options_of(function: Callable[..., Image], label: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield dataclass fields. A parameter that cannot be an option keeps its default."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # Some compiled functions have no signature.
        return
    if not parameters or parameters[0].kind >= inspect.Parameter.KEYWORD_ONLY:
        raise InputError(f"{label} must take the stack, a K×H×W×C array, as its first argument.")
    hints = {}
    with suppress(NameError, TypeError):  # Hints that only a type checker can resolve.
        hints = get_type_hints(function, include_extras=True)
    for each in parameters[1:]:
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            continue
        hint = hints.get(each.name, _hint_of(each.default))
        if each.default is each.empty:
            if each.name in _RESERVED:
                raise InputError(f"{label} has a parameter '{each.name}', as Fuser has. Rename it.")
            yield each.name, hint, field()
        elif each.name not in _RESERVED and isinstance(
            each.default, (*_TEXT_TYPES, tuple, NoneType)
        ):
            hint = hint | None if each.default is None else hint
            if admits(hint, each.default):
                yield each.name, hint, field(default=each.default)


def _hint_of(default: object) -> Any:
    if isinstance(default, tuple) and len(set(map(type, default))) == 1:
        return tuple[_hint_of(default[0]), ...]  # type: ignore[misc]
    return next((each for each in _TEXT_TYPES if isinstance(default, each)), Any)
