"""Find plugins through the ``fusekit`` entry-point group, and look up what they offer."""

import difflib
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pluggy

from fusekit import hookspecs
from fusekit.dataset import Dataset
from fusekit.errors import InputError, PluginError
from fusekit.plugin_host.faults import FAULTS, describe_error
from fusekit.plugin_host.validation import CHECKS

if TYPE_CHECKING:
    import click

    from fusekit.fuser import Fuser
    from fusekit.metric import Metric
    from fusekit.suite import Suite
    from fusekit.task import Task

Entry = TypeVar("Entry")

log = logging.getLogger(__name__)


@dataclass
class Plugin:
    """One entry point, and why it could not be used, if so."""

    name: str
    distribution: str = ""
    version: str = ""
    error: str | None = None
    module: str = ""

    def __str__(self) -> str:
        return f"'{self.name}' ({self.distribution})" if self.distribution else f"'{self.name}'"

    def report(self, error: BaseException) -> None:
        self.error = describe_error(error)
        log.warning("The plugin %s is broken. %s", self, self.error)


class Catalog(Mapping[str, Entry], Generic[Entry]):
    """Everything of one kind, by name. A name that two plugins claim is an error to use."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._claims: dict[str, list[tuple[Plugin, Entry]]] = {}

    def add(self, name: str, entry: Entry, plugin: Plugin) -> None:
        self._claims.setdefault(name, []).append((plugin, entry))

    def find(self, name: str) -> Entry:
        """Return an entry, or raise an error for the user that says what there is."""
        if name in self._claims:
            return self[name]
        close = difflib.get_close_matches(name.lower(), self, n=1)
        hint = f" Did you mean '{close[0]}'?" if close else ""
        raise InputError(f"There is no {self.kind} '{name}'.{hint} There are: {', '.join(self)}.")

    def provider(self, name: str) -> Plugin:
        return self._claims[name][0][0]

    def clashes(self) -> dict[str, str]:
        """Describe each name that more than one plugin claims."""
        return {
            name: f"The {self.kind} '{name}' is claimed by the plugins "
            f"{' and '.join(str(plugin) for plugin, _ in claims)}. Rename it or uninstall one."
            for name, claims in self._claims.items()
            if len(claims) > 1
        }

    def __getitem__(self, name: str) -> Entry:
        if len(self._claims[name]) > 1:
            raise PluginError(self.clashes()[name])
        return self._claims[name][0][1]

    def __contains__(self, name: object) -> bool:
        return name in self._claims

    def __iter__(self) -> Iterator[str]:
        return (name for name, claims in self._claims.items() if len(claims) == 1)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Registry:
    """The plugins, and catalogs of what they offer. One broken plugin harms no other."""

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []
        self.tasks: Catalog[Task] = Catalog("task")
        self.methods: Catalog[type[Fuser]] = Catalog("method")
        self.metrics: Catalog[Metric] = Catalog("metric")
        self.datasets: Catalog[Dataset] = Catalog("data set")
        self.suites: Catalog[Suite] = Catalog("suite")
        self.commands: Catalog[click.Command] = Catalog("command")
        self.trainers: Catalog[click.Command] = Catalog("trainer")
        self.bibliographies: list[Path] = []
        self._by_key: dict[str, Plugin] = {}
        self._manager = pluggy.PluginManager("fusekit")
        self._manager.add_hookspecs(hookspecs)

    def discover(self) -> None:
        for point in sorted(entry_points(group="fusekit"), key=lambda point: point.name):
            about = point.dist.metadata if point.dist else {"Name": "", "Version": ""}
            plugin = Plugin(point.name, about["Name"], about["Version"], module=point.value)
            try:
                with redirect_stdout(sys.stderr):  # A stray print would spoil --json.
                    self.add(point.load(), plugin)
            except FAULTS as error:
                plugin.report(error)
                self.plugins.append(plugin)

    def add(self, hooks: object, plugin: Plugin) -> None:
        """Register all that a module or object offers or, if any hook raises, nothing."""
        key = f"{plugin.distribution}:{plugin.name}"
        self._manager.register(hooks, key)
        try:
            self._manager.check_pending()
            if not self._manager.get_hookcallers(hooks):
                raise PluginError("It has no function under @hookimpl.")
            offers = list(self._offers(hooks))
            bibliographies = list(map(Path, self._answers(hooks, "references")))
        except BaseException:
            self._manager.unregister(name=key)
            raise
        for catalog, name, entry in offers:
            catalog.add(name, entry, plugin)
        self.bibliographies += bibliographies
        self.plugins.append(plugin)
        self._by_key[key] = plugin

    def open_folder(self, folder: Path) -> Dataset:
        """Ask each plugin in turn. One that has a bug is reported, and the next is asked."""
        for each in reversed(self._manager.hook.open_folder.get_hookimpls()):
            try:
                dataset = self._hook_of(each.plugin, "open_folder")(folder=folder)
                if dataset is not None:
                    return CHECKS["datasets"](dataset)
            except InputError:
                raise  # The folder is in this plugin's layout, and something is wrong with it.
            except FAULTS as error:
                self._by_key[each.plugin_name].report(error)
        raise InputError(f"No plugin can read the folder {folder} as a data set.")

    def _offers(self, hooks: object) -> Iterator[tuple[Catalog[Any], str, Any]]:
        for kind, checked in CHECKS.items():
            for entry in map(checked, self._answers(hooks, kind)):
                yield getattr(self, kind), entry.name, entry

    def _answers(self, hooks: object, kind: str) -> Iterator[Any]:
        for entries in self._hook_of(hooks, f"register_{kind}")():
            if not isinstance(entries, Iterable) or isinstance(entries, str):
                raise PluginError(f"register_{kind} must return a list, not {entries!r}.")
            yield from entries

    def _hook_of(self, hooks: object, name: str) -> pluggy.HookCaller:
        return self._manager.subset_hook_caller(name, self._manager.get_plugins() - {hooks})


@cache
def installed() -> Registry:
    """Return the registry of all installed plugins."""
    registry = Registry()
    registry.discover()
    return registry
