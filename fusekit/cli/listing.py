"""``fusekit list``."""

import json
from collections.abc import Callable, Iterator
from dataclasses import MISSING, asdict, fields
from typing import Any

import click

from fusekit.fuser import FocusMapFuser, Fuser
from fusekit.metric import Metric
from fusekit.plugin_host.registry import Catalog, installed

Row = dict[str, Any]


def _method(method: type[Fuser]) -> Row:
    options = {
        f.name: None if f.default is MISSING else f.default for f in fields(method) if f.init
    }
    return {
        "title": method.title,
        "tasks": method.tasks,
        "sources": method.sources,
        "focus_map": issubclass(method, FocusMapFuser),
        "summary": (method.__doc__ or "").strip().partition("\n")[0],
        "options": options,
        "licence": method.licence,
        "downloads": method.downloads,
    }


def _metric(metric: Metric) -> Row:
    declared = _attributes("title", "better", "sources", "min_side", "citation", "summary")
    return {**declared(metric), "range": "{:g} to {:g}".format(*metric.bounds)}


def _attributes(*names: str) -> Callable[[Any], Row]:
    return lambda entry: {name: getattr(entry, name) for name in names}


# What --json gives of each entry, and which of that the table shows.
_KINDS: dict[str, tuple[Callable[[Any], Row], list[str]]] = {
    "tasks": (
        _attributes("roles", "default_method", "default_suite", "demo_dataset", "summary"),
        ["name", "default_method", "default_suite", "demo_dataset", "summary"],
    ),
    "methods": (_method, ["name", "tasks", "summary"]),
    "metrics": (
        _metric,
        ["name", "better", "range", "sources", "min_side", "citation", "summary"],
    ),
    "datasets": (_attributes("title", "task", "summary"), ["name", "task", "summary"]),
    "suites": (_attributes("task", "metrics", "summary"), ["name", "task", "summary"]),
    "plugins": (asdict, ["name", "distribution", "version", "error"]),
}


@click.command("list")
@click.argument("kind", type=click.Choice(list(_KINDS)), required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects, with more detail.")
def listing(kind: str | None, as_json: bool) -> None:
    """List the tasks, methods, metrics, data sets, suites or plugins that are installed."""
    tables = {each: _rows(each) for each in ([kind] if kind else _KINDS)}
    if as_json:
        rows = [{**row, "kind": each} for each, rows in tables.items() for row in rows]
        click.echo(json.dumps(rows, indent=2, default=str))
        return
    for each, rows in tables.items():
        if kind is None:
            click.secho(f"\n{each}", bold=True)
        _print(rows, _KINDS[each][1], indent="" if kind else "  ")


def _rows(kind: str) -> list[Row]:
    describe = _KINDS[kind][0]
    if kind == "plugins":
        return [describe(plugin) for plugin in installed().plugins]
    catalog: Catalog[Any] = getattr(installed(), kind)
    for clash in catalog.clashes().values():
        click.echo(clash, err=True)
    return [
        {"name": name, **describe(entry), "plugin": catalog.provider(name).name}
        for name, entry in sorted(catalog.items())
    ]


def _print(rows: list[Row], columns: list[str], indent: str) -> None:
    """Align the columns by hand: importing rich would double the time that listing takes."""
    rows = [{column: column.upper() for column in columns}, *rows]
    lines = [[_text(row[column]) for column in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line, row in zip(lines, rows, strict=True):
        click.echo(indent + "  ".join(map(str.ljust, line, widths)).rstrip())
        for detail in _details(row):
            click.secho(indent + " " * sum(width + 2 for width in widths[:-1]) + detail, dim=True)


def _details(row: Row) -> Iterator[str]:
    if options := row.get("options"):
        yield ", ".join(f"{key}={value}" for key, value in options.items())
    if licence := row.get("licence"):
        yield f"Licence: {licence}"
    if row.get("downloads"):
        yield "Downloads its weights on first use."


def _text(value: object) -> str:
    return ", ".join(value) if isinstance(value, tuple | list) else str(value or "")
