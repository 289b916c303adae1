"""Find the stacks in a folder, for ``fusekit fuse --batch``."""

from collections import Counter
from pathlib import Path

from fusekit.errors import InputError
from fusekit.files import natural_order
from fusekit.fusion.saving import require_no_source
from fusekit.image.reading import images_in, read_pages


def stacks_in(folder: Path, results: Path, suffix: str) -> list[tuple[Path, Path]]:
    """Pair each subfolder of images, and each TIFF file of several pages, with its result."""
    if not folder.is_dir() or results.is_file():
        raise InputError(f"A batch goes from a folder to a folder, not from {folder} to {results}.")
    stacks = {
        path: path.name
        for path in folder.iterdir()
        if path.is_dir() and not path.name.startswith(".") and images_in(path)
        if path.resolve() != results.resolve()
    } | {path: path.stem for path in images_in(folder) if _may_be_stack(path)}
    if not stacks:
        raise InputError(f"{folder} holds no stacks: no subfolders of images or multi-page TIFFs.")
    twin, count = Counter(name.casefold() for name in stacks.values()).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two stacks in {folder} are named {twin}, and would share one result.")
    pairs = [(path, results / f"{name}.{suffix}") for path, name in stacks.items()]
    require_no_source([out for _, out in pairs], list(stacks))
    return sorted(pairs, key=lambda pair: natural_order(pair[0].name))


def _may_be_stack(path: Path) -> bool:
    try:
        return path.suffix.lower() in (".tif", ".tiff") and len(read_pages(path)) > 1
    except InputError:
        return True  # Fusing it will report the damage.
