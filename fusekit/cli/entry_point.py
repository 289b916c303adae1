"""Entry point of the built-in commands."""

import click

from fusekit.cli.compare import compare
from fusekit.cli.fuse import fuse
from fusekit.cli.listing import listing
from fusekit.cli.plugin import plugin
from fusekit.cli.report import report
from fusekit.cli.run import run
from fusekit.cli.score import score
from fusekit.cli.train import train
from fusekit.hookspecs import hookimpl


@hookimpl
def register_commands() -> list[click.Command]:
    return [run, report, compare, fuse, score, listing, train, plugin]
