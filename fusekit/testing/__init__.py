"""The contract of a method, as ``fusekit plugin check`` and a plugin's own tests check it.

Examples
--------
>>> check_method("mertens", "color", "gray")
"""

import warnings
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from fusekit.errors import InputError, NotApplicableError
from fusekit.fuser import Fuser
from fusekit.plugin_host.faults import FAULTS, describe_error
from fusekit.plugin_host.methods import Method, in_setting, make_fuser
from fusekit.testing import contract
from fusekit.testing.trials import ContractError, tasks_of

__all__ = ["CHECKS", "ContractError", "ContractWarning", "Verdict", "check_method", "verdicts"]

CHECKS: tuple[str, ...] = tuple(contract.CHECKS)
"""The name of each check."""


class ContractWarning(UserWarning):
    """A method does something that is a bug in most methods, but by design in a few."""


class Verdict(NamedTuple):
    """The outcome of one check. The message says what was checked, or what went wrong."""

    check: str
    status: Literal["ok", "skipped", "warning", "failed"]
    message: str
    error: BaseException | None = None


def check_method(method: Method, /, *checks: str, **options: Any) -> None:
    """Hold a method to the checks that are named, or to all `CHECKS`.

    Parameters
    ----------
    method, **options
        As for `fusekit.fuse`.

    Raises
    ------
    ContractError
        An AssertionError that lists the failed checks.

    Warns
    -----
    ContractWarning
        If the method changes the level of a flat scene.
    """
    __tracebackhide__ = True
    fuser, failures = make_fuser(method, **options), []
    for verdict in verdicts(fuser, *checks):
        if verdict.status == "warning":
            warnings.warn(f"{fuser.name}: {verdict.message}", ContractWarning, stacklevel=2)
        elif verdict.status == "failed":
            failures.append(verdict)
    if failures:
        lines = (f"{fuser.name} fails '{each.check}'. {each.message}" for each in failures)
        raise ContractError("\n".join(lines)) from failures[0].error


def verdicts(fuser: Fuser, *checks: str) -> Iterator[Verdict]:
    """Run the checks that are named, or all, and yield the outcome of each."""
    if unknown := [name for name in checks if name not in CHECKS]:
        raise InputError(f"There is no check '{unknown[0]}'. There are: {', '.join(CHECKS)}.")
    for task in tasks_of(fuser):
        in_setting(fuser, task=task.name, device=None).prepare()
    for name in checks or CHECKS:
        yield _verdict(fuser, name)


def _verdict(fuser: Fuser, name: str) -> Verdict:
    check = contract.CHECKS[name]
    try:
        check(fuser)
    except NotApplicableError as reason:
        return Verdict(name, "skipped", str(reason))
    except FAULTS as error:
        status: Literal["warning", "failed"] = "warning" if name in contract.ADVICE else "failed"
        return Verdict(name, status, describe_error(error), error.__cause__ or error)
    return Verdict(name, "ok", check.__doc__ or "")
