"""List a folder and all below it, once."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fusekit.errors import InputError
from fusekit.files import natural_order
from fusekit.image.reading import is_image_name
from fusekit.results.layout import is_run_folder


@dataclass(eq=False)
class Folder:
    """A folder's images, its labelme files, and the subfolders that hold any."""

    path: Path
    images: list[Path] = field(default_factory=list)
    labelme: list[Path] = field(default_factory=list)
    children: list["Folder"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.path.name

    def walk(self, prefix: str = "") -> Iterator[tuple[str, "Folder"]]:
        """Yield this folder and those below it, each with the prefix that its scenes get."""
        yield prefix, self
        for child in self.children:
            yield from child.walk(f"{prefix}{child.name}-")


def list_tree(root: Path) -> Folder:
    """Skip hidden files and run folders. A folder that has several names is listed under one."""
    top, listed = Folder(root), []
    seen = {_identity(parent) for parent in root.parents}
    waiting: deque[tuple[Folder | None, Folder]] = deque([(None, top)])
    while waiting:
        parent, folder = waiting.popleft()
        if (identity := _identity(folder.path)) in seen:
            continue
        seen.add(identity)
        listed.append((parent, folder))
        subfolders = _fill(folder)
        # Links wait until last, so that a folder keeps its own name.
        waiting.extendleft((folder, Folder(path)) for path in subfolders if not path.is_symlink())
        waiting.extend((folder, Folder(path)) for path in subfolders if path.is_symlink())
    for parent, folder in reversed(listed):
        folder.children.sort(key=lambda child: natural_order(child.name))
        if parent and (folder.images or folder.labelme or folder.children):
            parent.children.append(folder)
    return top


def _identity(path: Path) -> object:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _fill(folder: Folder) -> list[Path]:
    """Enter a folder's files, and return its subfolders."""
    try:
        with os.scandir(folder.path) as listing:
            entries = sorted(listing, key=lambda entry: natural_order(entry.name))
    except OSError as error:
        raise InputError(f"Cannot list {folder.path}: {error.strerror}.") from None
    subfolders = []
    for entry in entries:
        if entry.name.startswith("."):
            continue
        path = folder.path / entry.name
        if path.is_dir() if entry.is_symlink() else entry.is_dir():  # A link may lead to itself.
            if not entry.name.startswith("__") and not is_run_folder(path):
                subfolders.append(path)
        elif is_image_name(path):
            folder.images.append(path)
        elif path.suffix.lower() == ".json" and path.is_file() and b'"shapes"' in path.read_bytes():
            folder.labelme.append(path)
    return subfolders
