"""Build the subcommands of ``fusekit train``. torch is imported only when one runs."""

from __future__ import annotations

import pkgutil
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from fusekit.dataset import Dataset
from fusekit.errors import InputError
from fusekit.files import safe_name
from fusekit.harness.globs import GlobDataset
from fusekit.options import file_and_name, parse_spec, require_known_options
from fusekit.plugin_host.registry import installed
from fusekit.typing import Device

if TYPE_CHECKING:
    from fusekit.nn.training.recipe import BaseRecipe
    from fusekit.nn.training.recipe_files import Presets

_OPTIONS = [
    click.option(
        "--data",
        multiple=True,
        metavar="NAME|FOLDER|TAR",
        help="Photographs, in a folder or an uncompressed tar file. For a recipe that learns from "
        "stacks, a data set or a folder of scenes. May be repeated.",
    ),
    click.option(
        "--source",
        "sources",
        multiple=True,
        metavar="GLOB",
        help="The files of one source, for stacks that --data cannot tell. Repeat it for each.",
    ),
    click.option("--truth", metavar="GLOB", help="The ground truth that goes with --source."),
    click.option(
        "--simulate",
        type=click.Choice(["exposure", "focus"]),
        help="For a recipe that learns from stacks: make them from the photographs in --data.",
    ),
    click.option(
        "--as-photos",
        is_flag=True,
        help="Take each file as a photograph, even if the files are frames of stacks.",
    ),
    click.option(
        "--validate",
        metavar="NAME|FOLDER",
        help="Score the network on this data set at each validation, and keep its best weights.",
    ),
    click.option(
        "--metric",
        "metrics",
        multiple=True,
        metavar="ID|FILE.py:NAME",
        help="For --validate. May be repeated, and the first decides.  [default: the task's]",
    ),
    click.option(
        "--preset",
        metavar="NAME[:KEY=VALUE,...]",
        default="",
        help="The recipe, and changes to it.  [default: the first]",
    ),
    click.option("--steps", type=int, help="Train for this many steps instead of the preset's."),
    click.option("--seed", type=int, help="Use this seed instead of the preset's."),
    click.option("--device", type=click.Choice(get_args(Device)), default="auto"),
]


def training_command(method: str, summary: str, presets: str) -> click.Command:
    """Return a command for the `register_trainers` hook.

    Parameters
    ----------
    presets
        ``"module:name"`` of a dict of recipes. Its first is the default.
    """

    def load() -> Presets:
        from fusekit.nn.training.recipe_files import Presets

        return Presets(pkgutil.resolve_name(presets))

    return _command(method, method, summary, load, {})


def file_command(spec: str) -> click.Command | None:
    """Return the command for ``FILE.py:RECIPE[:KEY=VALUE,...]``, or None for any other text."""
    if not (place := file_and_name(spec)):
        return None
    (file, attribute), (name, written) = place, parse_spec(spec)

    def load() -> Presets:
        from fusekit.nn.training.recipe_files import presets_in_file

        return presets_in_file(Path(file), attribute)

    return _command(name, attribute.lower(), "Train the recipe in this file.", load, written)


def _command(
    name: str, short_name: str, summary: str, load: Callable[[], Presets], given: Mapping[str, str]
) -> click.Command:
    @click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        default=Path("runs", safe_name(f"train-{short_name}")),
        show_default=True,
        help="Folder for the weights, the checkpoint, the curves and the pictures.",
    )
    def command(
        *, preset: str, steps: int | None, seed: int | None, simulate: str | None, **options: Any
    ) -> None:
        from fusekit.nn.training.trainer import train

        recipes, code = load()
        chosen, written = parse_spec(preset)
        if (recipe := recipes.get(chosen or next(iter(recipes)))) is None:
            raise InputError(f"{name} has no preset '{chosen}'. There are: {', '.join(recipes)}.")
        shortcuts = {"steps": steps, "seed": seed, "simulate": simulate}
        changes: dict[str, Any] = {**given, **written}
        changes |= {key: value for key, value in shortcuts.items() if value is not None}
        require_known_options(type(recipe), f"The recipe of {name}", changes)
        if "epochs" in changes:
            recipe = replace(recipe, steps=None)
        recipe = replace(recipe, **changes)
        data = _data(recipe, *map(options.pop, ("data", "sources", "truth")))
        weights = train(recipe, data, code=code, **options)
        click.echo(_usage(name, recipe, weights))

    for option in reversed(_OPTIONS):
        command = option(command)
    about = f"{summary}\n\nRepeat the command to resume a stopped training."
    return click.command(name, help=about)(command)


def _data(
    recipe: BaseRecipe[Any], places: Sequence[str], sources: Sequence[str], truth: str | None
) -> Sequence[str | Dataset]:
    from fusekit.nn.training.stack_recipe import StackRecipe

    if truth and not sources:
        raise click.UsageError("--truth goes with --source.")
    if not (places or sources):
        raise click.UsageError("Missing option '--data'.")
    if sources and (not isinstance(recipe, StackRecipe) or recipe.simulate):
        raise InputError(f"--source names stacks, but {recipe.name} takes photographs: use --data.")
    return [*places, GlobDataset(sources, truth)] if sources else places


def _usage(name: str, recipe: BaseRecipe[Any], weights: Path) -> str:
    from fusekit.nn.training.stack_recipe import StackRecipe

    if place := file_and_name(name):
        if isinstance(recipe, StackRecipe):
            name = f"{place[0]}:{type(recipe).__name__}"
        elif recipe.name in installed().trainers:
            name = recipe.name
        else:
            return f"The weights are in {weights}"
    return f"Use the result with --method {shlex.quote(f'{name}:weights={weights}')}"
