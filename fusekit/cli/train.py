"""``fusekit train``."""

import click

from fusekit.cli import CatalogGroup
from fusekit.plugin_host.registry import installed


@click.group(cls=CatalogGroup, catalog=lambda: installed().trainers)
def train() -> None:
    """Train a learned method on your own photographs."""
