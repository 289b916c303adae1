"""Find a recipe in a Python file, as in ``fusekit train mine.py:Small``."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from fusekit.errors import InputError
from fusekit.nn.training.recipe import BaseRecipe
from fusekit.options import required_options
from fusekit.plugin_host.faults import blaming
from fusekit.plugin_host.scripts import Script


class Presets(NamedTuple):
    """Recipes by name, with the default first, and for those of a file a digest of its code."""

    recipes: dict[str, BaseRecipe[Any]]
    code: str | None = None


def presets_in_file(path: Path, attribute: str) -> Presets:
    """Take a recipe's class, a recipe, or a dict of recipes."""
    script = Script.read(path)
    members = vars(module := script.load())
    if not _holds_recipes(found := members.get(attribute)):
        problem = f"has no recipe '{attribute}'" if attribute else "needs a name: FILE.py:NAME"
        offer = [
            name
            for name, value in members.items()
            if _holds_recipes(value) and getattr(value, "__module__", "") in ("", module.__name__)
        ]
        raise InputError(f"{path} {problem}. It defines {', '.join(offer) or 'no recipe'}.")
    if isinstance(found, type):
        if missing := sorted(found.__abstractmethods__):  # type: ignore[attr-defined]
            raise InputError(f"{attribute} in {path} must define {' and '.join(missing)}.")
        if missing := required_options(found):
            raise InputError(f"{attribute} in {path} must give {missing[0]} a default.")
        with blaming(f"{path}:{attribute}"):
            found = found()
    recipes: Any = found if isinstance(found, dict) else {attribute: found}
    return Presets(recipes, _code_digest(script))


def _holds_recipes(value: object) -> bool:
    if isinstance(value, dict):
        return bool(value) and all(isinstance(each, BaseRecipe) for each in value.values())
    return issubclass(value if isinstance(value, type) else type(value), BaseRecipe)


def _code_digest(script: Script) -> str:
    """Unlike the script's key, this stays the same when its folder is moved."""
    patterns = (form.format(name) for name in script.neighbours for form in ("{}.py", "{}/**/*.py"))
    files = sorted(file for pattern in patterns for file in script.path.parent.glob(pattern))
    return hashlib.sha256(b"".join([script.source, *map(Path.read_bytes, files)])).hexdigest()
