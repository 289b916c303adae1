"""Make and label the methods of a run."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import TypeAlias

from fusekit.errors import FusekitError, InputError
from fusekit.fuser import Fuser
from fusekit.options import required_options
from fusekit.plugin_host.methods import Method, make_fuser, split_label
from fusekit.plugin_host.registry import installed

Methods: TypeAlias = Method | Iterable[Method] | Mapping[str, Method]

_ALL = "all"

log = logging.getLogger(__name__)


def named_fusers(methods: Methods) -> tuple[dict[str, Fuser], bool]:
    """Return the methods by label, and whether ``all`` was among them."""
    if isinstance(methods, Mapping):
        return {label: make_fuser(method) for label, method in methods.items()}, False
    listed = [methods] if isinstance(methods, str | Fuser) or callable(methods) else list(methods)
    fusers: dict[str, Fuser] = {}
    for method in {id(each): each for each in listed}.values():
        if method != _ALL:
            label, fuser = _labelled(method)
            if fusers.setdefault(label, fuser) != fuser:
                how = "write LABEL=METHOD" if isinstance(method, str) else "pass a dict"
                raise InputError(f"Two methods are called {label}. Give each its own label: {how}.")
    return fusers, _ALL in listed


def _labelled(method: Method) -> tuple[str, Fuser]:
    if not isinstance(method, str):
        return _label(fuser := make_fuser(method)), fuser
    label, spec = split_label(method)
    return spec if label is None else label, make_fuser(spec)


def _label(fuser: Fuser) -> str:
    defaults = {each.name: each.default for each in fields(fuser)}
    changed = [f"{k}={v}" for k, v in fuser.options.items() if repr(v) != repr(defaults[k])]
    return f"{fuser.name}:{','.join(changed)}" if changed else fuser.name


def other_fusers(task: str, named: Mapping[str, Fuser]) -> dict[str, Fuser]:
    """Make every other method of the task that needs no option, and can be made."""
    methods, fusers = installed().methods, {}
    for name, clash in methods.clashes().items():
        log.warning("Skipped %s. %s", name, clash)
    for name, method in sorted(methods.items()):
        if task in method.tasks and name not in named and not required_options(method):
            try:
                fusers[name] = make_fuser(method)
            except FusekitError as error:
                log.warning("Skipped %s. %s", name, error)
    return {name: fuser for name, fuser in fusers.items() if fuser not in named.values()}
