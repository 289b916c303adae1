"""Where weights come from: this folder holds those that we trained, and the rest are fetched."""

from pathlib import Path
from typing import NamedTuple

from fusekit.download import fetch

OUR_LICENCE = "MIT. The weights were trained by this project, and are not the authors'."
NO_LICENCE = "The authors state none for their weights."


class Release(NamedTuple):
    """A file that its authors published on GitHub."""

    repository: str
    commit: str
    path: str
    sha256: str

    def fetch(self) -> Path:
        return fetch(self.repository, self.commit, {self.path: self.sha256})[self.path]


def releases_by_task(repository: str, commit: str, **files: tuple[str, str]) -> dict[str, Release]:
    """Name the path and the sha256 of each task's weights in one repository."""
    return {task: Release(repository, commit, *file) for task, file in files.items()}


def shipped(method: str) -> Path:
    return Path(__file__).with_name(f"{method}.safetensors")
