"""Keep this machine's folders, which often name their owner, out of what gets passed on."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any


def without_folders(value: Any) -> Any:
    """Cut each absolute path to its name, in a value that JSON can hold. Keys stay as they are."""
    if isinstance(value, dict):
        return {key: without_folders(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(without_folders, value))
    if isinstance(value, str | Path):
        paths = PurePosixPath(value), PureWindowsPath(value)
        return next((path.name for path in paths if path.is_absolute()), str(value))
    return value


def relative_to(folders: Iterable[Path], text: str) -> str:
    """Shorten the paths in a message that lie in one of the folders, or in the user's own."""
    known = {folder.absolute() for folder in (*folders, Path.cwd(), Path.home())}
    for folder in sorted(known, key=lambda folder: -len(folder.parts)):
        if folder.name:  # Not the root.
            text = text.replace(f"{folder}{os.sep}", "")
    return text
