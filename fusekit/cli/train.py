"""``fusekit train``."""

import click

from fusekit.cli import CatalogGroup
from fusekit.nn.training.command import file_command
from fusekit.plugin_host.registry import installed


class _Trainers(CatalogGroup):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return file_command(cmd_name) or super().get_command(ctx, cmd_name)


@click.group(
    cls=_Trainers,
    catalog=lambda: installed().trainers,
    subcommand_metavar="METHOD|FILE.py:RECIPE [ARGS]...",
)
def train() -> None:
    """Train a learned method, or a network of your own from a Python file."""
