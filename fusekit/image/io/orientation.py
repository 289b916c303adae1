"""Turn pages upright, and overrule a camera's tilt sensor where it flipped during a stack."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fusekit.image.arrays import Image
from fusekit.image.io.pages import Page, Raster

_SIDEWAYS = (5, 6, 7, 8)
_INVERSES = {6: 8, 8: 6}
_SWAPPED = {"XResolution": "YResolution", "YResolution": "XResolution"}
_THUMBNAIL_SIDE = 64

log = logging.getLogger(__name__)


def turned(page: Page, orientation: int) -> Page:
    """Return the page as if its file had this EXIF orientation."""
    if orientation == page.orientation:
        return page

    def turn(image: Image) -> Image:
        return np.ascontiguousarray(_reoriented(image, page.orientation, orientation))

    def decode() -> Raster:
        pixels, alpha = page.decode()
        return Raster(turn(pixels), None if alpha is None else turn(alpha))

    result = replace(page, decode=decode, orientation=orientation)
    if (orientation in _SIDEWAYS) == (page.orientation in _SIDEWAYS):
        return result
    height, width, channels = page.shape
    tags = {_SWAPPED.get(name, name): tag for name, tag in page.tags.items()}
    return replace(result, shape=(width, height, channels), tags=tags)


def with_one_orientation(pages: Sequence[Page]) -> list[Page]:
    """Give the commonest orientation to each page that then fits the others better."""
    files = [page for page in pages if page.path]
    if len(counts := Counter(page.orientation for page in files)) < 2:
        return list(pages)
    usual = counts.most_common(1)[0][0]
    peers = [page for page in files if page.orientation == usual]
    return [
        _like(page, peers[len(peers) // 2]) if page.path and page.orientation != usual else page
        for page in pages
    ]


def _like(page: Page, peer: Page) -> Page:
    other = turned(page, peer.orientation)
    if other.shape[:2] != peer.shape[:2]:
        return page
    if page.shape[:2] == peer.shape[:2]:  # Square, or a half turn: only the pixels can tell.
        ours, theirs = _thumbnail(page), _thumbnail(peer)
        if (ours * theirs).sum() >= (
            _reoriented(ours, page.orientation, peer.orientation) * theirs
        ).sum():
            return page
    log.info("%s is turned like the other frames, and not as its tag says.", page.label)
    return other


def _thumbnail(page: Page) -> Image:
    """Return a grid of samples less their mean, which turns with the picture."""
    rows, columns = (
        np.linspace(0, side - 1, _THUMBNAIL_SIDE).round().astype(int) for side in page.shape[:2]
    )
    samples = page.decode().pixels[np.ix_(rows, columns)].mean(axis=2)
    return samples - samples.mean()


def _reoriented(image: Image, old: int, new: int) -> Image:
    for orientation in (_INVERSES.get(old, old), new):
        if orientation in _SIDEWAYS:
            image = image.swapaxes(0, 1)
        if orientation in (2, 3, 6, 7):
            image = image[:, ::-1]
        if orientation in (3, 4, 7, 8):
            image = image[::-1]
    return image
