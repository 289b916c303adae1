"""Make a method of a function or class in a Python file, as in ``--method try.py:blend``."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import MISSING, field, make_dataclass
from functools import cache
from pathlib import Path
from types import ModuleType, NoneType
from typing import Any, get_type_hints

from fusekit.blame import blaming
from fusekit.errors import InputError
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image
from fusekit.methods import FromFile
from fusekit.offers import require_tasks
from fusekit.scripts import Script

_TEXT_TYPES = (bool, int, float, str, Path)
_DECLARABLE = ("tasks", "sources", "luma_only", "samples", "min_side")
_RESERVED = {"name", *dir(Fuser)}


def method_in_file(path: str, attribute: str) -> type[Fuser]:
    script = Script.read(Path(path))
    return _method_class(script, script.load(), attribute)


def restore_method(script: Script, attribute: str, options: dict[str, Any]) -> Fuser:
    return _method_class(script, script.load(), attribute)(**options)


@cache
def _method_class(script: Script, module: ModuleType, attribute: str) -> type[Fuser]:
    if not attribute or not hasattr(module, attribute):
        problem = f"has no '{attribute}'" if attribute else f"needs a name: {script.path.name}:NAME"
        offer = ", ".join(_candidates(module)) or "no function or Fuser class"
        raise InputError(f"{script.path} {problem}. It defines {offer}.")
    found, label = getattr(module, attribute), f"{script.path.name}:{attribute}"
    if isinstance(found, type) and issubclass(found, Fuser):
        base = found
    elif callable(found) and not isinstance(found, type):
        base = _function_class(found, label)
    else:
        raise InputError(f"{label} is neither a function nor a Fuser class.")
    members = {"script_and_name": (script, attribute), "name": getattr(base, "name", attribute)}
    with blaming(label):
        method = type(attribute, (base, FromFile), {**members, "__module__": __name__})
    require_tasks(method)
    return method


def _candidates(module: ModuleType) -> Iterator[str]:
    for name, value in vars(module).items():
        is_method = issubclass(value, Fuser) if isinstance(value, type) else callable(value)
        is_own = getattr(value, "__module__", None) == module.__name__
        if is_method and is_own and not name.startswith("_"):
            yield name


def _function_class(function: Callable[..., Image], label: str) -> type[Fuser]:
    """Turn the parameters after the stack into options."""
    with blaming(label):
        parameters = list(inspect.signature(function).parameters.values())
    if not parameters or parameters[0].kind >= inspect.Parameter.KEYWORD_ONLY:
        raise InputError(f"{label} must take the stack, a K×H×W×C array, as its first argument.")
    hints = {}
    with suppress(NameError, TypeError):  # Hints that only a type checker can resolve.
        hints = get_type_hints(function, include_extras=True)
    options = []
    for each in filter(_is_option, parameters[1:]):
        if each.name in _RESERVED:
            raise InputError(f"{label} has a parameter '{each.name}', as Fuser has. Rename it.")
        default = MISSING if each.default is each.empty else each.default
        hint = hints.get(each.name, _hint_of(default))
        options.append(
            (each.name, hint | None if default is None else hint, field(default=default))
        )

    def fuse(self: Fuser, stack: Stack) -> Image:
        return function(stack, **self.options)

    declared = {key: getattr(function, key) for key in _DECLARABLE if hasattr(function, key)}
    members = {**declared, "fuse": fuse}
    return make_dataclass(
        "Function", options, bases=(Fuser,), namespace=members, frozen=True, kw_only=True
    )


def _is_option(parameter: inspect.Parameter) -> bool:
    is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    is_plain = isinstance(parameter.default, (*_TEXT_TYPES, tuple, NoneType))
    return is_named and (is_plain or parameter.default is parameter.empty)


def _hint_of(default: object) -> Any:
    if isinstance(default, tuple) and len(set(map(type, default))) == 1:
        return tuple[_hint_of(default[0]), ...]  # type: ignore[misc]
    return next((each for each in _TEXT_TYPES if isinstance(default, each)), Any)
