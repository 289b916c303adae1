"""Entry point of this project's own methods."""

import click

from fusekit.fuser import Fuser
from fusekit.hookspecs import hookimpl
from fusekit.nn.training.command import training_command
from fusekit_originals.layered.fuser import Layered
from fusekit_originals.refine import Refine


@hookimpl
def register_methods() -> list[type[Fuser]]:
    return [Layered, Refine]


@hookimpl
def register_trainers() -> list[click.Command]:
    summary = "Train the network of layered on simulated scenes with defocus spread."
    return [
        training_command("layered", summary, "fusekit_originals.layered.training.recipe:PRESETS")
    ]
