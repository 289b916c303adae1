"""Keys that change whenever a stored result would: with the inputs, the options or the code."""

import hashlib
import json
import secrets
import sys
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.dataset import ImageSource
from fusekit.errors import InputError
from fusekit.files import sha256_of
from fusekit.fuser import Fuser
from fusekit.metric import Metric
from fusekit.plugin_host.functions import FunctionFuser
from fusekit.plugin_host.method_files import FromFile
from fusekit.plugin_host.metrics import FileMetric
from fusekit.plugin_host.registry import installed

# The parts of the core that cannot change an image or a score.
_PRESENTATION = ("cli", "report")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def content_key(source: ImageSource) -> str:
    if isinstance(source, Path):
        return sha256_of(source)
    array = np.ascontiguousarray(source)
    return digest(array.shape, array.dtype.str, hashlib.sha256(array.data).hexdigest())


def method_key(fuser: Fuser) -> str:
    if isinstance(fuser, FunctionFuser) and not isinstance(fuser, FromFile):
        return _unique()  # What a function depends on cannot be known.
    options = {name: _option_key(value) for name, value in fuser.options.items()}
    if isinstance(fuser, FromFile):
        script, name = fuser.script_and_name
        return digest(name, options, script.key, package_key("fusekit"))
    methods = installed().methods
    version = methods.provider(fuser.name).version if fuser.name in methods else None
    return digest(fuser.name, options, version, code_key(type(fuser)))


def metric_key(metric: Metric) -> str:
    if isinstance(metric, FileMetric):
        return digest(metric.attribute, metric.script.key, package_key("fusekit"))
    return code_key(metric.formula)


def code_key(definition: Any) -> str:
    """Digest the core and the package that holds a class or function.

    A version number alone would serve stale results to an author who is editing a plugin.
    """
    if not (package := package_of(definition)):
        return _unique()
    return digest(definition.__qualname__, package_key(package), package_key("fusekit"))


def package_of(definition: Any) -> str | None:
    """Return None for a closure, and for what was typed into a notebook or a prompt."""
    if "<locals>" in getattr(definition, "__qualname__", "<locals>"):
        return None
    modules = accumulate(definition.__module__.split("."), "{}.{}".format)
    return next((name for name in modules if getattr(sys.modules.get(name), "__file__", 0)), None)


def _option_key(value: object) -> object:
    if isinstance(value, Path):
        if not value.exists():
            raise InputError(f"{value} does not exist.")
        return _folder_key(value) if value.is_dir() else sha256_of(value)
    try:
        return json.dumps(value)
    except TypeError:
        return _unique()


@cache
def package_key(name: str) -> str:
    module = sys.modules[name]
    if not (file := Path(str(module.__file__))).is_file():
        return _unique()
    if not hasattr(module, "__path__"):
        return sha256_of(file)
    return _folder_key(file.parent, *(_PRESENTATION if name == "fusekit" else ()))


def _folder_key(folder: Path, *ignored: str) -> str:
    skipped = {"__pycache__", *ignored}
    files = (p for p in folder.rglob("*") if skipped.isdisjoint(p.relative_to(folder).parts))
    return digest(*(sha256_of(path) for path in sorted(files) if path.is_file()))


def _unique() -> str:
    return secrets.token_hex(32)
