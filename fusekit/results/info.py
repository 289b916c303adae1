"""What a table says of a data set, a method or a metric, beside the scores.

A run records all of it. Where an older run folder has not, the installed plugins are asked.
"""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, TypeAlias

from fusekit.errors import InputError
from fusekit.fuser import Fuser
from fusekit.options import file_and_name, parse_spec
from fusekit.plugin_host.faults import FAULTS
from fusekit.plugin_host.references import references
from fusekit.plugin_host.registry import installed

About: TypeAlias = Mapping[str, Any]

COST_INPUT = "a pair of 256×256 colour images"


class Info(NamedTuple):
    """The printed name of a data set or a metric, and the BibTeX keys of its papers.

    In a metric's title, ``_{…}`` and ``^{…}`` lower and raise text.
    """

    title: str
    citations: tuple[str, ...]


class MethodInfo(NamedTuple):
    """One row's printed name, which is plain text, and what a reader should know of it.

    Attributes
    ----------
    retrained
        Whether it ran with default weights that its authors did not train.
    trained_on, trained_here
        The data sets whose own scenes it was trained on, and whether this run's is among them.
    parameters, multiply_adds
        Of a network. The multiply-adds are for a pair of 256×256 colour images.
    """

    title: str
    citations: tuple[str, ...]
    retrained: bool
    trained_on: tuple[str, ...]
    trained_here: bool
    parameters: int | None
    multiply_adds: int | None


def describe_method(label: str, fuser: Fuser) -> dict[str, Any]:
    return {"title": _title(label, fuser), "retrained": fuser.retrained and _uses_no_file(fuser)}


def describe_training(fuser: Fuser) -> dict[str, Any]:
    return {"trained_on": list(fuser.trained_on())}


def method_infos(methods: Mapping[str, About], dataset: str) -> dict[str, MethodInfo]:
    known = {label: _completed(label, about) for label, about in methods.items()}
    titles = {label: about.get("title", label) for label, about in known.items()}
    uses = Counter(titles.values())
    infos = {}
    for label, about in known.items():
        trained_on = tuple(about.get("trained_on", ()))
        infos[label] = MethodInfo(
            title=titles[label] if uses[titles[label]] == 1 else label,
            citations=tuple(about.get("references", ())),
            retrained=about.get("retrained", False),
            trained_on=trained_on,
            trained_here=dataset.casefold() in map(str.casefold, trained_on),
            parameters=about.get("parameters"),
            multiply_adds=about.get("multiply_adds"),
        )
    return infos


def metric_info(name: str, about: About) -> Info:
    title = about["title"] if "title" in about else _title_in(installed().metrics, name)
    return Info(title or name, tuple(about.get("references", ())))


def dataset_info(facts: About) -> Info:
    name = facts["dataset"]
    if "title" in facts:
        return Info(facts["title"] or name, tuple(facts["citations"]))
    keys = tuple(key for key in references("dataset", name) if key in facts.get("references", ()))
    is_registered = not facts.get("origin")  # And not merely a folder of that name.
    return Info((is_registered and _title_in(installed().datasets, name)) or name, keys)


def _title_in(catalog: Mapping[str, Any], name: str) -> str:
    return getattr(dict(catalog).get(name), "title", "")  # Without the names that clash.


def _completed(label: str, about: About) -> About:
    if "title" not in about and about.get("method"):
        with suppress(*FAULTS):  # The plugin is gone, or takes other options now.
            fuser = installed().methods[about["method"]](**about["options"])
            training = describe_training(fuser) if _uses_no_file(fuser) else {}
            return {**describe_method(label, fuser), **training, **about}
    return about


def _uses_no_file(fuser: Fuser) -> bool:
    return not any(isinstance(value, Path) for value in fuser.options.values())


def _title(label: str, fuser: Fuser) -> str:
    """Return a user's own label as it is, and ``dwt:levels=1`` as ``DWT (levels=1)``."""
    try:
        name, options = parse_spec(label)
    except InputError:
        return label
    if name != fuser.name and not file_and_name(name):
        return label
    author = next(each for each in type(fuser).__mro__ if "title" in vars(each))
    is_own = getattr(author, "name", fuser.name) == fuser.name  # Not that of a method it extends.
    title = (is_own and fuser.title) or fuser.name
    shown = [
        f"{key}={PureWindowsPath(text).name if isinstance(fuser.options.get(key), Path) else text}"
        for key, text in options.items()
        if key != "device"
    ]
    return f"{title} ({', '.join(shown)})" if shown else title
