"""Build a method's ``fusekit train`` subcommand. torch is imported only when it runs."""

import pkgutil
from dataclasses import replace
from pathlib import Path
from typing import get_args

import click

from fusekit.errors import InputError
from fusekit.options import parse_spec, require_known_options
from fusekit.typing import Device


def training_command(method: str, summary: str, presets: str) -> click.Command:
    """Return a command for the `register_trainers` hook.

    Parameters
    ----------
    presets
        ``"module:name"`` of a dict of `Recipe` objects. Its first is the default.
    """

    @click.command(method, help=f"{summary}\n\nRepeat the command to resume a stopped training.")
    @click.option(
        "--data",
        required=True,
        multiple=True,
        type=click.Path(exists=True, path_type=Path),
        metavar="FOLDER|TAR",
        help="Photographs, in a folder or an uncompressed tar file. May be repeated.",
    )
    @click.option(
        "--preset",
        metavar="NAME[:KEY=VALUE,...]",
        default="",
        help="The recipe, and changes to it.  [default: that of the shipped weights]",
    )
    @click.option("--steps", type=int, help="Train for this many steps instead of the preset's.")
    @click.option("--seed", type=int, help="Use this seed instead of the preset's.")
    @click.option("--device", type=click.Choice(get_args(Device)), default="auto")
    @click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        default=Path("runs", f"train-{method}"),
        show_default=True,
        help="Folder for the weights, the checkpoint, the curves and the pictures.",
    )
    def command(
        data: tuple[Path, ...], preset: str, device: Device, out: Path, **overrides: int | None
    ) -> None:
        from fusekit.nn.training.trainer import train

        recipes = pkgutil.resolve_name(presets)
        name, written = parse_spec(preset)
        if (recipe := recipes.get(name or next(iter(recipes)))) is None:
            raise InputError(f"{method} has no preset '{name}'. There are: {', '.join(recipes)}.")
        changes = written | {key: value for key, value in overrides.items() if value is not None}
        require_known_options(type(recipe), f"The recipe of {method}", changes)
        if "epochs" in changes:
            recipe = replace(recipe, steps=None)
        weights = train(replace(recipe, **changes), data, out, device)
        click.echo(f"Use the result with --method {method}:weights={weights}")

    return command
