"""Where things lie in a run folder."""

from pathlib import Path

from fusekit.files import safe_name

STORE = "store.sqlite"
SCORES = "scores.csv"
SUMMARY = "summary.csv"
REPORT = "report.html"
FUSED = "fused"
MAPS = "maps"
PREVIEWS = "previews"
PICTURES = (FUSED, MAPS, PREVIEWS)
SOURCES = "sources"
TRUTH = "truth"


def is_run_folder(folder: Path) -> bool:
    return (folder / STORE).exists()


def method_folder(run: Path, method: str, kind: str = FUSED) -> Path:
    return run / kind / safe_name(method)


def picture_path(run: Path, method: str, scene: str, kind: str = FUSED) -> Path:
    return method_folder(run, method, kind) / f"{safe_name(scene)}.png"


def picture_paths(run: Path, method: str, scene: str) -> list[Path]:
    """Return the paths of a fused image, its focus map and its preview."""
    return [picture_path(run, method, scene, kind) for kind in PICTURES]


def sources_folder(run: Path, scene: str) -> Path:
    return run / SOURCES / safe_name(scene)
