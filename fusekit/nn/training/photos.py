"""Training photographs in folders and tar files, decoded only when they are needed."""

import hashlib
import logging
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusekit.errors import InputError
from fusekit.image.reading import is_image_name

log = logging.getLogger(__name__)


class _Photo(NamedTuple):
    name: str
    file: Path
    offset: int
    size: int


@dataclass(frozen=True)
class Photos:
    """A sequence of C×size×size uint8 arrays. Colour is dropped or gray repeated, as needed."""

    entries: Sequence[_Photo]
    size: int
    color: bool

    @classmethod
    def find(cls, places: Sequence[Path], size: int, color: bool) -> "Photos":
        entries = sorted(photo for place in places for photo in _list_photos(place))
        if len(entries) < 2:
            where = ", ".join(map(str, places))
            raise InputError(f"Training needs at least 2 images, but {where} has {len(entries)}.")
        return cls(entries, size, color)

    def split(self, holdout: float) -> tuple["Photos", "Photos"]:
        """Return the training and validation parts, which depend on the names alone."""
        shuffled = sorted(self.entries, key=lambda photo: _digest(photo.name))
        held = max(round(holdout * len(shuffled)), 1)
        training, validation = shuffled[held:], shuffled[:held]
        return Photos(training, self.size, self.color), Photos(validation, self.size, self.color)

    @property
    def fingerprint(self) -> str:
        return _digest(repr([(photo.name, photo.size) for photo in self.entries]))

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

    def _decode(self, photo: _Photo) -> NDArray[np.uint8] | None:
        import cv2

        content = np.fromfile(photo.file, np.uint8, photo.size, offset=photo.offset)
        mode = cv2.IMREAD_COLOR if self.color else cv2.IMREAD_GRAYSCALE
        if not content.size or (pixels := cv2.imdecode(content, mode)) is None:
            return None
        pixels = cv2.resize(pixels, (self.size, self.size), interpolation=cv2.INTER_AREA)
        return np.atleast_3d(pixels).transpose(2, 0, 1)[::-1].copy()  # OpenCV decodes to BGR.


def _list_photos(place: Path) -> Iterator[_Photo]:
    if place.is_dir():
        for path in place.rglob("*"):
            if is_image_name(path) and path.is_file():
                yield _Photo(path.relative_to(place).as_posix(), path, 0, path.stat().st_size)
        return
    try:
        with tarfile.open(place, "r:") as archive:
            for member in archive:
                if member.isfile() and is_image_name(Path(member.name)):
                    yield _Photo(member.name, place, member.offset_data, member.size)
    except tarfile.TarError as error:
        raise InputError(
            f"{place} is neither a folder nor a whole, uncompressed tar file. Unpack it first."
        ) from error


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
