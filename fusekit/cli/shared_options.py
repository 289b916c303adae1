"""Options that several commands take."""

import click

white_option = click.option(
    "--white",
    type=click.IntRange(1, 65535),
    metavar="N",
    help="The white level of 16-bit sources, such as 4095."
    "  [default: as tagged or clipped, or 65535]",
)
