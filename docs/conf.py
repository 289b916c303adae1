"""Sphinx's settings. `tox -e docs` builds the site."""

from collections.abc import Iterator
from importlib import metadata

import click
import jinja2
from sphinx.application import Sphinx

from fusekit.cli import main
from fusekit.plugin_host.registry import installed

project = "fusekit"
release = metadata.version("fusekit-imaging")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 4

default_role = "py:obj"
autodoc_default_options = {"members": True, "member-order": "bysource"}
# The docstrings give shapes and ranges, which say more than NumPy's types do.
autodoc_typehints = "none"
# These keep an entry such as "scenes, methods" in one piece.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]


def commands(context: click.Context) -> Iterator[click.Context]:
    """Yield a command and all those under it."""
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            yield from commands(click.Context(group.get_command(context, name), context, name))


def fill_in_registry(_app: Sphinx, page: str, source: list[str]) -> None:
    """Let the reference pages loop over what is installed, so that they miss nothing."""
    if page.startswith("reference/"):
        root = click.Context(main, info_name="fusekit", terminal_width=88)
        source[0] = jinja2.Template(source[0]).render(registry=installed(), commands=commands(root))


def skip_field(_app: Sphinx, _what: str, _name: str, member: object, *_: object) -> bool | None:
    """Leave out the fields of a named tuple, which Python documents only by their number."""
    return str(member.__doc__).startswith("Alias for field number") or None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", skip_field)
    app.connect("source-read", fill_in_registry)
