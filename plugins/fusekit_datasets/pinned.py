"""Public data sets, fetched from a pinned commit and checked against ``checksums/``."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fusekit.dataset import Dataset, Scene
from fusekit.download import fetch
from fusekit.errors import DownloadError
from fusekit.files import natural_order


class Origin(NamedTuple):
    """A commit on GitHub, and a file that lists the sha256 of each path used from it."""

    repository: str
    commit: str
    listing: Path

    def checksums(self) -> dict[str, str]:
        lines = self.listing.read_text("utf-8").splitlines()
        return {path: checksum for checksum, path in (line.split(maxsplit=1) for line in lines)}


@dataclass(kw_only=True)
class PinnedDataset(Dataset):
    """A data set in a GitHub repository.

    Attributes
    ----------
    sources, truth
        Patterns for the start of a path. Their group is the scene's name. A scene's sources go in
        the order of their patterns, and then of their paths.
    focus_maps
        The path of the true focus map of each scene that has one.
    """

    name: str
    title: str = ""
    task: str
    summary: str
    origin: Origin
    sources: Sequence[str]
    truth: str | None = None
    focus_maps: Mapping[str, str] = field(default_factory=dict)

    def scenes(self, limit: int | None = None) -> list[Scene]:
        checksums = self.origin.checksums()
        listed = sorted(checksums, key=natural_order)
        sources = defaultdict(list)
        for pattern in self.sources:
            for name, path in _named(pattern, listed):
                sources[name].append(path)
        truths = dict(_named(self.truth, listed)) if self.truth else {}
        wanted = {
            name: [*sources[name], truths.get(name, ""), self.focus_maps.get(name, "")]
            for name in sorted(sources, key=natural_order)[:limit]
        }
        needed = {path: checksums[path] for paths in wanted.values() for path in paths if path}
        try:
            local = fetch(self.origin.repository, self.origin.commit, needed)
        except DownloadError as error:
            raise DownloadError(
                f"{error}\nOr pass your own copy of {self.name} as --dataset FOLDER, or leave "
                "--dataset out to use the demo set, which needs no download."
            ) from error
        return [
            Scene(name, [local[path] for path in paths], local.get(truth), local.get(focus_map))
            for name, (*paths, truth, focus_map) in wanted.items()
        ]


def _named(pattern: str, paths: Sequence[str]) -> list[tuple[str, str]]:
    return [(match[1], path) for path in paths if (match := re.match(pattern, path))]


_LISTS = Path(__file__).with_name("checksums")
_MEFB = Origin(
    "xingchenzhang/MEFB", "9e185bf88de280b12a2d9a2ff12d66e40bc1ff91", _LISTS / "mefb.sha256"
)
_MFIFB = Origin(
    "xingchenzhang/MFIFB", "a3cc5104613c97c58e9c9f9da9fd075bd72c12f8", _LISTS / "mfifb.sha256"
)
_MFFW = Origin(
    "shuangxu96/MFF-SSIM", "b40f2d4593172916e8e5317785b15730e1a64519", _LISTS / "mffw.sha256"
)
_MFI_WHU = Origin(
    "nishJay/Multi-Focus-Image-Fusion-Using-Pytorch",
    "df63522e7e83c0d0470b5dcb85d8aa43136352ef",
    _LISTS / "mfi_whu.sha256",
)
_WATERLOO_AND_LYTRO = Origin(
    "gbelouze/mva-imagerie-numerique",
    "a033252d635926897f5cee75a6d2b45b4adb57ea",
    _LISTS / "waterloo_and_lytro.sha256",
)

DATASETS = [
    PinnedDataset(
        name="mefb",
        title="MEFB",
        task="exposure",
        summary="MEFB: 100 colour pairs (Zhang 2021).",
        origin=_MEFB,
        sources=[r"input/([^/]+)/"],
    ),
    PinnedDataset(
        name="waterloo",
        title="Waterloo",
        task="exposure",
        summary="A sample of the Waterloo database: 3 of its 17 brackets (Ma et al. 2015).",
        origin=_WATERLOO_AND_LYTRO,
        sources=[r"data/MEFDatabase/source/([^/]+)/"],
    ),
    PinnedDataset(
        name="mffw2",
        title="MFFW",
        task="focus",
        summary="MFFW: 13 pairs with defocus spread, from the authors' TIFFs (Xu et al. 2020).",
        origin=_MFFW,
        sources=[r"test_set/MFFW2/(\d+)/"],
        focus_maps={"6": "Map_Analysis/label.png"},
    ),
    PinnedDataset(
        name="mffw3",
        title="MFFW stacks",
        task="focus",
        summary="MFFW: 6 stacks of 3 to 6 frames (Xu et al. 2020).",
        origin=_MFFW,
        sources=[r"test_set/MFFW3/(\d+)/"],
    ),
    PinnedDataset(
        name="lytro",
        title="Lytro",
        task="focus",
        summary="Lytro: 20 pairs (Nejati et al. 2015).",
        origin=_MFIFB,
        sources=[r"input/(lytro_\d+)/"],
    ),
    PinnedDataset(
        name="lytro3",
        title="Lytro triples",
        task="focus",
        summary="Lytro: 4 stacks of 3 frames (Nejati et al. 2015).",
        origin=_WATERLOO_AND_LYTRO,
        sources=[r"data/lytro/(triple-\d)/"],
    ),
    PinnedDataset(
        name="mfifb",
        title="MFIFB",
        task="focus",
        summary="MFIFB: 105 gray and colour pairs (Zhang 2020).",
        origin=_MFIFB,
        sources=[r"input/([^/]+)/"],
    ),
    PinnedDataset(
        name="mfi_whu",
        title="MFI-WHU",
        task="focus",
        summary="MFI-WHU: 120 simulated pairs with ground truth (Zhang et al. 2021).",
        origin=_MFI_WHU,
        sources=[r"images/MFI-WHU/source_\d/(\d+)\."],
        truth=r"images/MFI-WHU/full_clear/(\d+)\.",
    ),
]
