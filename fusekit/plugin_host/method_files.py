"""Make a method of a function or class in a Python file, as in ``--method try.py:blend``."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from fusekit.errors import InputError
from fusekit.fuser import Fuser
from fusekit.plugin_host.faults import blaming
from fusekit.plugin_host.functions import method_of_function
from fusekit.plugin_host.scripts import Script
from fusekit.plugin_host.validation import require_tasks


class FromFile:
    """Marks a method that no other process can import, and which so travels with its script."""

    script_and_name: ClassVar[tuple[Script, str]]
    options: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_method, (*self.script_and_name, self.options)


def method_in_file(path: str, attribute: str) -> type[Fuser]:
    script = Script.read(Path(path))
    return _method_class(script, script.load(), attribute)


def restore_method(script: Script, attribute: str, options: dict[str, Any]) -> Fuser:
    return _method_class(script, script.load(), attribute)(**options)


@lru_cache(maxsize=32)
def _method_class(script: Script, module: ModuleType, attribute: str) -> type[Fuser]:
    if not attribute or not hasattr(module, attribute):
        problem = f"has no '{attribute}'" if attribute else f"needs a name: {script.path.name}:NAME"
        offer = ", ".join(_candidates(module)) or "no function or Fuser class"
        raise InputError(f"{script.path} {problem}. It defines {offer}.")
    found, label = getattr(module, attribute), f"{script.path.name}:{attribute}"
    if isinstance(found, type) and issubclass(found, Fuser):
        base = found
    elif callable(found) and not isinstance(found, type):
        base = method_of_function(found, label)
    else:
        raise InputError(f"{label} is neither a function nor a Fuser class.")
    name = getattr(base, "name", attribute) if base is found else attribute
    title = vars(base).get("title") or ("" if "name" in vars(base) else attribute)
    members = {"script_and_name": (script, attribute), "name": name, "title": title}
    with blaming(label):
        method = type(attribute, (FromFile, base), {**members, "__module__": __name__})
    require_tasks(method)
    return method


def _candidates(module: ModuleType) -> Iterator[str]:
    for name, value in vars(module).items():
        is_method = issubclass(value, Fuser) if isinstance(value, type) else callable(value)
        is_own = getattr(value, "__module__", None) == module.__name__
        if is_method and is_own and not name.startswith("_"):
            yield name
