"""Take a run folder for one run alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree

from fusekit.errors import InputError
from fusekit.files import DRAFT
from fusekit.results import layout
from fusekit.results.store import Store, open_store


@contextmanager
def claim(folder: Path | None) -> Iterator[Store]:
    """Lock a folder and open its store. The lock ends with this process, however that ends."""
    import filelock

    if folder is None:
        with open_store(None) as store:
            yield store
        return
    ours = (layout.SCORES, layout.SUMMARY, layout.REPORT, layout.SOURCES, *layout.PICTURES)
    if not layout.is_run_folder(folder) and (taken := [n for n in ours if (folder / n).exists()]):
        raise InputError(f"{folder} is no run folder, and its {taken[0]} would be replaced.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"Another run is using {folder}. Wait, or choose another.") from None
    with lock, open_store(folder / layout.STORE) as store:
        _remove_drafts(folder)
        yield store


def _remove_drafts(folder: Path) -> None:
    """Remove what a killed run left half written."""
    for place in ("", f"{layout.SOURCES}/", *(f"{kind}/*/" for kind in layout.PICTURES)):
        for draft in list(folder.glob(f"{place}{DRAFT}*")):
            if draft.is_dir():
                rmtree(draft, ignore_errors=True)
            else:
                draft.unlink(missing_ok=True)
