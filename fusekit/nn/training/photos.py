"""Training photographs in folders and tar files, decoded only when they are needed."""

import logging
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusekit.errors import InputError
from fusekit.image.reading import is_image_name
from fusekit.image.views import Thumbnail, thumbnail_of

_THUMBNAIL_SIDE = 128

log = logging.getLogger(__name__)


class _Photo(NamedTuple):
    name: str
    file: Path
    offset: int
    size: int


@dataclass(frozen=True)
class Photos:
    """A sequence of C×H×W uint8 arrays. Colour is dropped or gray repeated, as needed.

    With a `size`, each is stretched to a square of that side.
    """

    entries: Sequence[_Photo]
    size: int | None
    color: bool

    @classmethod
    def find(cls, places: Sequence[Path], size: int | None, color: bool) -> "Photos":
        entries = sorted(photo for place in places for photo in list_photos(place.expanduser()))
        if len(entries) < 2:
            where = ", ".join(map(str, places))
            raise InputError(f"Training needs at least 2 images, but {where} has {len(entries)}.")
        return cls(entries, size, color)

    def subset(self, indices: Sequence[int]) -> "Photos":
        return replace(self, entries=[self.entries[index] for index in indices])

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        # One bad file among thousands should not end a long training, so its neighbour stands in.
        for offset in range(len(self)):
            photo = self.entries[(index + offset) % len(self)]
            if (pixels := self._decode(photo)) is not None:
                return pixels
            log.warning("Skipped %s, which is not a readable image.", photo.name)
        raise InputError("None of the images can be read.")

    def thumbnail(self, index: int) -> Thumbnail | None:
        pixels = replace(self, size=_THUMBNAIL_SIDE, color=False)._decode(self.entries[index])
        return None if pixels is None else thumbnail_of(pixels[0, ..., None])

    def _decode(self, photo: _Photo) -> NDArray[np.uint8] | None:
        import cv2

        content = np.fromfile(photo.file, np.uint8, photo.size, offset=photo.offset)
        mode = cv2.IMREAD_COLOR if self.color else cv2.IMREAD_GRAYSCALE
        if not content.size or (pixels := cv2.imdecode(content, mode)) is None:
            return None
        if self.size:
            pixels = cv2.resize(pixels, (self.size, self.size), interpolation=cv2.INTER_AREA)
        return np.atleast_3d(pixels).transpose(2, 0, 1)[::-1].copy()  # OpenCV decodes to BGR.


def list_photos(place: Path) -> Iterator[_Photo]:
    if place.is_dir():
        for path in place.rglob("*"):
            if is_image_name(path) and path.is_file():
                yield _Photo(path.relative_to(place).as_posix(), path, 0, path.stat().st_size)
        return
    if not place.exists():
        raise InputError(f"{place} does not exist. Give a folder or a tar file of photographs.")
    try:
        with tarfile.open(place, "r:") as archive:
            for member in archive:
                if member.isfile() and is_image_name(Path(member.name)):
                    yield _Photo(member.name, place, member.offset_data, member.size)
    except tarfile.TarError as error:
        raise InputError(
            f"{place} is neither a folder nor a whole, uncompressed tar file. Unpack it first."
        ) from error
