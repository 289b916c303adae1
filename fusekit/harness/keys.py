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
from fusekit.fuser import FunctionFuser, Fuser


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def content_key(source: ImageSource) -> str:
    if isinstance(source, Path):
        return sha256_of(source)
    array = np.ascontiguousarray(source)
    return digest(array.shape, array.dtype.str, hashlib.sha256(array.data).hexdigest())


def method_key(fuser: Fuser) -> str:
    if isinstance(fuser, FunctionFuser):  # What a function depends on cannot be known.
        return _unique()
    options = {name: _option_key(value) for name, value in fuser.options.items()}
    return digest(fuser.name, options, code_key(type(fuser)))


def code_key(definition: Any) -> str:
    """Digest the core and the package that holds a class or function.

    A version number alone would serve stale results to an author who is editing a plugin.
    """
    name = getattr(definition, "__qualname__", "<locals>")
    modules = accumulate(definition.__module__.split("."), "{}.{}".format)
    package = next((m for m in modules if getattr(sys.modules.get(m), "__file__", None)), None)
    if "<locals>" in name or package is None:
        return _unique()  # A closure, or typed into a notebook or a prompt.
    return digest(name, _package_key(package), _package_key("fusekit"))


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
def _package_key(name: str) -> str:
    module = sys.modules[name]
    if not (file := Path(str(module.__file__))).is_file():
        return _unique()
    return _folder_key(file.parent) if hasattr(module, "__path__") else sha256_of(file)


def _folder_key(folder: Path) -> str:
    files = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return digest(*(sha256_of(path) for path in sorted(files) if path.is_file()))


def _unique() -> str:
    return secrets.token_hex(32)
