"""MEFLUT: weight maps from look-up tables, to which a network was reduced."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from fusekit.download import fetch
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image
from fusekit.typing import Floats
from fusekit_learned.guided_weights import LOW_SIDE, blend_by_lines, fit_lines, resized
from fusekit_learned.levels import darkest_first, weigh_channels

ORIGIN = "Hedlen/MEFLUT", "aeb8e254e0b42e17d8e6062468f4793abc7aad6b"
# For each length of a bracket, the sha256 of each source's table, from the brightest's on.
_CHECKSUMS = {
    2: (
        "4c8a8f8439f49af58cdda19ea9ea5712b0fc148811e700861a8bacd175f5931e",
        "6b7db0a73a7f128ecf6a7f0ef2f1cd23ca0d66f26c9841fbe5d83332d623c57b",
    ),
    3: (
        "46626fe163480541534a743872b13480adc2da707f82c448a8464d6a598adb46",
        "cdd57978c8c4a51cf235cf2db2580d8ef120ecf894bf6f45bec52adb29632511",
        "b9de9e3b40729bef5d1a7bc506487ac52807add9d34de14ac14aac751d90099b",
    ),
    4: (
        "6807341f0f81caaf932d1cdc2984e8ee061174b9c92f69e1fd8d75d70bff6c40",
        "caa5f8f0130c5e71166f2abbe2589a2d5ab63c3a4798c459c0f96f90ca00a519",
        "ee64d8d673afdaee6fdaa20f73bc65c696e8b1cde1790305d54ad8407dbb8b70",
        "93353dbc1fb27efbad1961fe7d6b840d6707a01595cb6116a626afad8d334e21",
    ),
}
_RADIUS, _EPSILON = 2, 1


@dataclass(frozen=True, kw_only=True)
class MEFLUT(Fuser):
    """Weigh each exposure by a table of its luma, at low resolution.

    The authors have tables for two to four sources. In a longer bracket, neighbouring exposures
    share one of the four. The release shrinks an image whose sides both exceed 2048 pixels. Here
    it keeps its size.

    References
    ----------
    T. Jiang, C. Wang, X. Li, R. Li, H. Fan, S. Liu, "MEFLUT: Unsupervised 1D lookup tables for
    multi-exposure image fusion", ICCV 2023.
    """

    name: ClassVar[str] = "meflut"
    title: ClassVar[str] = "MEFLUT"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None
    licence: ClassVar[str] = "MIT."
    downloads: ClassVar[bool] = True

    def prepare(self) -> None:
        load_tables()

    def fuse(self, stack: Stack) -> Image:
        count, short_side = len(stack), min(*stack.shape[1:3], LOW_SIDE)
        tables = load_tables()[min(count, max(_CHECKSUMS))]
        ranks = np.argsort(darkest_first(stack)[::-1])
        lines = []
        for source, rank in zip(stack, ranks, strict=True):
            small = np.atleast_3d(resized(source, short_side))
            # Whole weights keep the sum exact, so that no gray falls just short of its own entry.
            levels = (
                weigh_channels(small, [1000] if small.shape[2] == 1 else [299, 587, 114]) / 1000
            )
            table = tables[round(rank * (len(tables) - 1) / (count - 1))]
            lines.append(fit_lines(table[levels.astype(int)], levels / 255, _RADIUS, _EPSILON))
        return blend_by_lines(stack, lines)


@cache
def load_tables() -> dict[int, Floats]:
    """Return the K×256 tables for each length K of a bracket."""
    tables = {}
    for count, checksums in _CHECKSUMS.items():
        paths = (f"luts/{count}frames/{rank}_weight.txt" for rank in range(count))
        files = fetch(*ORIGIN, dict(zip(paths, checksums, strict=True))).values()
        tables[count] = np.array([np.loadtxt(f, delimiter=",", usecols=range(256)) for f in files])
    return tables
