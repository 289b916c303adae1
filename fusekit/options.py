"""Options are dataclass fields. Their type hints check them and parse their text."""

import math
import numbers
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass, fields
from functools import lru_cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin, get_type_hints

from fusekit.errors import InputError


@dataclass(frozen=True)
class Between:
    """Bounds for a numeric option, as in ``Annotated[int, Between(1, 12)]``."""

    low: float
    high: float = math.inf
    open_low: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high and not (self.open_low and value == self.low)

    def __str__(self) -> str:
        low = f"above {self.low:g}" if self.open_low else f"at least {self.low:g}"
        return low if self.high == math.inf else f"{low} and at most {self.high:g}"


PositiveInt: TypeAlias = Annotated[int, Between(1)]
NonNegativeInt: TypeAlias = Annotated[int, Between(0)]
PositiveFloat: TypeAlias = Annotated[float, Between(0, open_low=True)]
NonNegativeFloat: TypeAlias = Annotated[float, Between(0)]


# The path may hold colons, as after a drive letter, but none that starts an option.
_FILE_AND_NAME = re.compile(r"(?P<file>(?:(?!:\s*\w+\s*=).)+?\.py)(?::(?P<name>[^:=]*))?(?=:|$)")


def file_and_name(spec: str) -> tuple[str, str] | None:
    """Split ``path/to/file.py:name``. Return None for the name of an installed method."""
    match = _FILE_AND_NAME.match(spec)
    return match and (match["file"], (match["name"] or "").strip())


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split ``name:key=value,key=value``. A value may hold commas, as a path does.

    The name may be ``path/to/file.py:name``.
    """
    match = _FILE_AND_NAME.match(spec)
    name = match[0] if match else spec.partition(":")[0]
    listing = spec[len(name) + 1 :]
    options: dict[str, str] = {}
    for piece in listing.split(",") if listing else ():
        key, equals, value = (part.strip() for part in piece.partition("="))
        if equals and key in options:
            raise InputError(f"'{spec}' gives the option '{key}' twice.")
        if equals and key.isidentifier():
            options[key] = value
        elif options:
            options[next(reversed(options))] += f",{piece}"
        else:
            raise InputError(f"'{spec}' is not of the form name:key=value,key=value.")
    return name.strip(), options


@lru_cache(maxsize=256)  # Not for ever: each function that is passed as a method gets a class.
def option_hints(owner: type) -> dict[str, Any]:
    hints = get_type_hints(owner, include_extras=True)
    return {field.name: hints[field.name] for field in fields(owner) if field.init}


def require_known_options(owner: type, name: str, given: Iterable[str]) -> None:
    known = option_hints(owner)
    if unknown := [key for key in given if key not in known]:
        offer = f"Its options are {', '.join(known)}." if known else "It takes none."
        raise InputError(f"{name} has no option '{unknown[0]}'. {offer}")


def required_options(owner: type) -> list[str]:
    return [
        each.name
        for each in fields(owner)
        if each.init and each.default is MISSING and each.default_factory is MISSING
    ]


def coerce_options(instance: Any, name: str) -> None:
    """Replace each field of a frozen dataclass by its checked value of the hinted type."""
    for key, hint in option_hints(instance.__class__).items():
        given = getattr(instance, key)
        try:
            object.__setattr__(instance, key, _coerce(given, hint))
        except (TypeError, ValueError):
            raise InputError(f"{name}: {key} must be {describe(hint)}, not {given!r}.") from None


def admits(hint: Any, value: Any) -> bool:
    try:
        _coerce(value, hint)
    except (TypeError, ValueError):
        return False
    return True


def describe(hint: Any) -> str:
    """Say in words which values a hint admits."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return ", ".join([describe(arguments[0]), *map(str, _bounds(hint))])
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin in (Union, UnionType):
        return " or ".join(map(describe, arguments))
    if origin is tuple:
        return f"a list, each {describe(arguments[0])}"
    return _PLAIN_TYPES[hint][0] if hint in _PLAIN_TYPES else getattr(hint, "__name__", str(hint))


def _coerce(value: Any, hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        value = _coerce(value, arguments[0])
        return _require(value, value is None or all(value in bound for bound in _bounds(hint)))
    if origin is Literal:
        return arguments[[str(choice) for choice in arguments].index(str(value))]
    if origin in (Union, UnionType):
        for member in sorted(arguments, key=lambda member: member is not NoneType):
            try:
                return _coerce(value, member)
            except (TypeError, ValueError):
                continue
        raise ValueError(value)
    if origin is tuple:
        items = value.split(",") if isinstance(value, str) else value
        return _require(tuple(_coerce(item, arguments[0]) for item in items), len(items) > 0)
    if hint in _PLAIN_TYPES:
        return _PLAIN_TYPES[hint][1](value)
    return _require(value, hint is Any or not isinstance(value, str))


def _bounds(hint: Any) -> list[Between]:
    return [note for note in get_args(hint)[1:] if isinstance(note, Between)]


def _require(value: Any, condition: bool) -> Any:
    if not condition:
        raise ValueError(value)
    return value


def _to_bool(value: Any) -> bool:
    words = ["false", "true", "no", "yes", "off", "on", "0", "1"]
    return bool(words.index(str(value).lower()) % 2)


def _to_int(value: Any) -> int:
    return int(_require(value, isinstance(value, str | numbers.Integral)))


def _to_float(value: Any) -> float:
    return _require(float(value), math.isfinite(float(value)))


_PLAIN_TYPES: dict[Any, tuple[str, Callable[[Any], Any]]] = {
    bool: ("true or false", _to_bool),
    int: ("a whole number", _to_int),
    float: ("a number", _to_float),
    str: ("text", lambda value: _require(value, isinstance(value, str))),
    Path: ("a path", lambda value: Path(os.fspath(value)).expanduser()),
    NoneType: ("none", lambda value: _require(None, str(value).lower() == "none")),
}
