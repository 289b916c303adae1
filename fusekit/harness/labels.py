"""Enter a command's methods in a run's store. Results follow their method to a new label."""

import secrets
from contextlib import suppress
from pathlib import Path
from shutil import rmtree

from fusekit.files import sha256_of
from fusekit.harness.plan import Plan
from fusekit.results import layout
from fusekit.results.records import Cost
from fusekit.results.store import Entry, Store


def declare_methods(
    methods: dict[str, Entry], earlier: dict[str, str], store: Store, folder: Path | None
) -> None:
    """List them in the order given. Earlier methods that are not among them keep their places."""
    if folder:
        _relabel(earlier, store, folder)
    entries = store.entries("methods")
    for label, (key, about) in methods.items():
        before = entries[label].about if label in entries and entries[label].key == key else {}
        cost = {field: before[field] for field in Cost._fields if field in before}
        entries[label] = Entry(key, about | cost)
    given = iter(methods)
    order = [next(given) if label in methods else label for label in entries]
    store.declare("methods", {label: entries[label] for label in order})


def earlier_labels(methods: dict[str, Entry], plan: Plan, store: Store) -> dict[str, str]:
    """Return, by label, the other label under which the store holds that method's results."""
    keys = {label: entry.key for label, entry in store.entries("methods").items()}

    def holds(old: str, label: str) -> bool:
        if keys.get(old) != methods[label].key:
            return False
        if label not in plan.outside:
            return True
        files = plan.outside[label].files
        stored = {file: store.fusions(scene).get(old) for scene, file in files.items()}
        origins = {file: fusion.origin for file, fusion in stored.items() if fusion}
        return bool(origins) and all(sha256_of(file) == each for file, each in origins.items())

    settled = [label for label in methods if holds(label, label)]
    spare, earlier = [old for old in keys if old not in settled], {}
    for label in (each for each in methods if each not in settled):
        if old := next((old for old in spare if holds(old, label)), None):
            spare.remove(old)
            earlier[label] = old
    return earlier


def _relabel(earlier: dict[str, str], store: Store, folder: Path) -> None:
    """Go by way of unused labels, since two methods may swap theirs."""
    passing = {label: f"{label}-{secrets.token_hex(4)}" for label in earlier}
    for label, old in earlier.items():
        _rename(old, passing[label], store, folder)
    for label in earlier:
        _rename(passing[label], label, store, folder)


def _rename(old: str, new: str, store: Store, folder: Path) -> None:
    for kind in layout.PICTURES:
        rmtree(target := layout.method_folder(folder, new, kind), ignore_errors=True)
        with suppress(OSError):  # Pictures that are not found are made again.
            layout.method_folder(folder, old, kind).rename(target)
    store.rename_method(old, new)
