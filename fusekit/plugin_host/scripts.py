"""Import a user's Python file that is in no package, and notice when it changes."""

import ast
import hashlib
import importlib.util
import secrets
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from fusekit.errors import InputError
from fusekit.files import sha256_of
from fusekit.plugin_host.faults import blaming

_added_folders: set[str] = set()
_importers: dict[str, "Script"] = {}  # The script for which each neighbour was last imported.
_generation = ""


def reload_scripts() -> None:
    """Run each script anew when it is next read: a file that it loads may have changed since."""
    global _generation
    _generation = secrets.token_hex(8)


@dataclass(frozen=True)
class Script:
    """A file as it was when it was read, so that a worker runs the code that the results name.

    Attributes
    ----------
    neighbours
        The modules and packages in its folder that it imports, directly or not.
    key
        A digest of its path and code, and of its neighbours'.
    generation
        Changes with `reload_scripts`.
    """

    path: Path
    source: bytes = field(repr=False)
    neighbours: tuple[str, ...]
    key: str
    generation: str

    @classmethod
    def read(cls, path: Path) -> "Script":
        if not (path := path.expanduser()).is_file():
            raise InputError(f"There is no file {path}.")
        path = path.resolve()
        source = path.read_bytes()
        neighbours, files = _dependencies(path)
        contents = [(str(file), sha256_of(file)) for file in sorted(files)]
        key = hashlib.sha256(ascii((str(path), source, contents)).encode()).hexdigest()
        return cls(path, source, tuple(sorted(neighbours)), key, _generation)

    def load(self) -> ModuleType:
        """Run the file once, under a name that no other file has."""
        self._expose_neighbours()
        return self._module()

    @lru_cache(maxsize=32)  # noqa: B019
    def _module(self) -> ModuleType:
        # The name outlasts edits, because numba's cache records it.
        module = ModuleType(f"_fusekit_script_{hashlib.sha256(bytes(self.path)).hexdigest()[:16]}")
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module  # dataclasses and numba look for it there.
        with blaming(str(self.path)), redirect_stdout(sys.stderr):
            exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
        return module

    def _expose_neighbours(self) -> None:
        folder = self.path.parent
        if str(folder) not in sys.path:
            sys.path.append(str(folder))  # Last, so that it hides no module from other code.
            _added_folders.add(str(folder))
        importlib.invalidate_caches()
        for name in self.neighbours:
            own = [(folder / each).resolve() for each in (name, f"{name}.py")]
            if others := [place for place in _places_of(name) if place not in own]:
                raise InputError(
                    f"{self.path} imports {name} from its folder, but that name is taken by "
                    f"{others[0]}. Rename one of them."
                )
            is_ours = name in _importers or name not in sys.modules  # Not the calling program's.
            if is_ours and _importers.get(name) != self:  # It may have been edited since.
                _importers[name] = self
                for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                    del sys.modules[loaded]


def _places_of(name: str) -> list[Path]:
    if not (spec := importlib.util.find_spec(name)):
        return []
    return [Path(each).resolve() for each in spec.submodule_search_locations or [str(spec.origin)]]


def _dependencies(script: Path) -> tuple[set[str], set[Path]]:
    """Return the names of a script's neighbours, and their files."""
    folder, unread = script.parent, [script]
    neighbours: set[str] = set()
    files: set[Path] = set()
    while unread:
        file, nodes = unread.pop(), []
        with suppress(SyntaxError, ValueError):  # Its import will report it.
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
        for name in set(_imported_names(nodes)) - neighbours:
            if code := [each for each in _code_of(folder, name) if each != script]:
                neighbours.add(name)
                files.update(code)
                unread += code
    return neighbours, files


def _imported_names(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _code_of(folder: Path, name: str) -> list[Path]:
    code = list(folder.glob(f"{name}.py"))
    if name == "fusekit" or not (package := folder / name).is_dir():
        return code
    # As in Python, a plain folder gives way to an installed package: it may be a clone of that.
    installed = PathFinder.find_spec(
        name, [each for each in sys.path if each not in _added_folders]
    )
    if installed and installed.origin and not (package / "__init__.py").exists():
        return code
    return [*code, *package.rglob("*.py")]
