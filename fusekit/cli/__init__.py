"""The ``fusekit`` command. Its subcommands come from plugins."""

import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from fusekit.cli.repeats import require_no_repeats
from fusekit.errors import FusekitError
from fusekit.limits import cpu_quota
from fusekit.plugin_host.registry import Catalog, installed
from fusekit.text import printable
from fusekit.threads import thread_count


class CatalogGroup(click.Group):
    """A group whose commands are a catalog of the registry."""

    def __init__(self, *args: Any, catalog: Callable[[], Catalog[click.Command]], **kwargs: Any):
        super().__init__(*args, **kwargs)
        self._catalog = catalog

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._catalog())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        return self._catalog().find(cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        if command:
            require_no_repeats(command, arguments, ctx)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects.
        except MemoryError:
            raise click.ClickException("Memory ran out. Use smaller images.") from None
        except (FusekitError, OSError) as error:
            raise click.ClickException(printable(str(error), keep="\n")) from error
        except click.ClickException as error:
            vars(error).update(message=printable(error.message, keep="\n"))
            raise


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(record.getMessage(), keep="\n"), err=True)


_MESSAGES = _StandardError()


@click.group(
    cls=CatalogGroup,
    catalog=lambda: installed().commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="fusekit-imaging")
def main() -> None:
    """Fuse multi-exposure and multi-focus images, score the results and compare methods."""
    # torch's idle threads would spin, which makes it many times slower where the cores are shared.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if cpu_quota():  # torch would start a thread for each core of the machine.
        os.environ.setdefault("OMP_NUM_THREADS", str(thread_count()))
    if isinstance(sys.stdout, io.TextIOWrapper):  # A legacy code page has no arrows.
        sys.stdout.reconfigure(errors="replace")
    logger = logging.getLogger("fusekit")
    logger.setLevel(logging.INFO)
    logger.addHandler(_MESSAGES)
