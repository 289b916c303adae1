"""One way to divide files into scenes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from fusekit.errors import InputError
from fusekit.results.records import abridged
from fusekit_datasets.marks import Roles, roles_of

T = TypeVar("T")

BY_SCENE = "a folder for each scene"
BY_SOURCE = "a folder for each source"
BY_MARK = "files marked by their source"


@dataclass(eq=False)
class Group:
    """The pictures of one scene, by the mark that tells each from the others."""

    name: str
    files: dict[str, Path]
    layout: str
    truth: Path | None = None
    focus_map: Path | None = None

    @property
    def roles(self) -> Roles:
        return roles_of(tuple(self.files), in_name_order=self.layout == BY_SCENE)

    @property
    def kind(self) -> object:
        """Return what the scenes of a regular set have in common."""
        return frozenset(self.files) if self.layout == BY_MARK else len(self.files)

    @property
    def is_infrared(self) -> bool:
        """Whether the names leave no doubt of an infrared-visible pair.

        Its pixels cannot refute them: several of VIFB's 21 pairs have few edges in common.
        """
        return self.roles.are_bands and (self.layout == BY_SOURCE or not self.roles.unexplained)

    @property
    def sources(self) -> list[Path]:
        return [self.files[mark] for mark in self.roles.sources]


@dataclass(eq=False)
class Reading:
    """Scenes as the names propose them.

    Attributes
    ----------
    strays
        Files that would be sources if they had a partner.
    ignored
        Files and folders that have no part in any scene.
    is_stated
        Whether folders' names say outright that they hold sources, as ``source_1`` does.
    """

    groups: list[Group] = field(default_factory=list)
    strays: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)
    is_stated: bool = False

    def add(self, other: "Reading") -> None:
        self.groups += other.groups
        self.strays += other.strays
        self.ignored += other.ignored


def spread(items: Sequence[T], count: int) -> list[T]:
    """Return at most `count` items, evenly spaced from the first to the last."""
    if len(items) <= count:
        return list(items)
    return [items[index * (len(items) - 1) // (count - 1)] for index in range(count)]


def sample(groups: Sequence[Group], count: int) -> list[Group]:
    """Return some scenes from all along, and those whose marks are the rarest."""
    kinds = Counter(group.kind for group in groups)
    rarest = sorted(groups, key=lambda group: (kinds[group.kind], -len(group.files)))
    odd = [group for group in rarest[: count // 2] if 2 * kinds[group.kind] <= len(groups)]
    return list(dict.fromkeys([*spread(groups, count), *odd]))


def listing(paths: Sequence[Path]) -> str:
    return abridged([f"{path.parent.name}/{path.name}" for path in paths])


def unclear(folder: Path, reason: str, found: Sequence[Path] = ()) -> InputError:
    files = f" Found {listing(found)}." if found else ""
    return InputError(
        f"Cannot tell the scenes in {folder}: {reason}.{files} "
        "Name the files with --source GLOB, once for each source."
    )
