"""Write the project of a new plugin."""

import json
import logging
import re
from importlib.metadata import distribution, distributions, version
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import jinja2

from fusekit.errors import InputError
from fusekit.plugin_host.private_copies import DISTRIBUTION
from fusekit.plugin_host.registry import installed

_TEMPLATES = Path(__file__).parent / "templates" / "plugin"
_NAME = re.compile(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*")
# A path, so that pip stops with this text and looks nothing up on an index.
_NO_SOURCE = "./set/FUSEKIT_SOURCE/to/a/wheel/clone/or/git/URL"

log = logging.getLogger(__name__)


def write_project(name: str, parent: Path) -> Path:
    """Write a project with one method called `name` into a folder of that name, and return it."""
    words, folder = re.split("[_-]", name), parent / name
    package = "_".join(["fusekit", *words])
    _require_free(name, package, folder)
    if not (source := source_of(distribution(DISTRIBUTION).read_text("direct_url.json"))):
        log.warning(
            "Cannot find what fusekit was installed from. Before you run tox, set FUSEKIT_SOURCE "
            "to a wheel, a clone or a git URL of it, or write that into tox.ini."
        )
    values = {
        "name": name,
        "package": package,
        "distribution": package.replace("_", "-"),
        "class_name": "".join(map(str.capitalize, [*words, "fuser"])),
        "source": re.sub(r"([#{}])", r"\\\1", source or _NO_SOURCE),  # Special in tox.ini.
        "torch": version("torch").partition("+")[0],
    }
    for template in _TEMPLATES.rglob("*.jinja"):
        parts = template.relative_to(_TEMPLATES).with_suffix("").parts
        path = folder.joinpath(*(package if part == "package" else part for part in parts))
        path.parent.mkdir(parents=True, exist_ok=True)
        text = jinja2.Template(template.read_text("utf-8"), keep_trailing_newline=True)
        path.write_text(text.render(values), "utf-8")
    return folder


def source_of(direct_url: str | None) -> str | None:
    """Turn an installer's ``direct_url.json`` into what makes pip install the same again."""
    if not direct_url:
        return None
    record = json.loads(direct_url)
    address = urlsplit(url := record["url"])
    if address.scheme == "file" and not Path(url2pathname(address.path)).exists():
        return None
    if repository := record.get("vcs_info"):
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    return f"{url}#subdirectory={record['subdirectory']}" if "subdirectory" in record else url


def _require_free(name: str, package: str, folder: Path) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"'{name}' cannot name a plugin. Use lower-case letters and digits, joined by - or _, "
            "and start with a letter."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Choose another name, or move it.")
    if name == "all" or name in installed().methods:
        raise InputError(f"--method {name} has a meaning already. Choose another name.")
    if find_spec(package) or any(distributions(name=package)):
        raise InputError(f"A package called {package} is installed already. Choose another name.")
