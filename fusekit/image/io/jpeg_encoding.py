"""Compress a JPEG on all cores: in strips, which restart markers join into one ordinary scan."""

import struct
from math import ceil

from fusekit.image.arrays import Image
from fusekit.spans import spans
from fusekit.threads import thread_map

END = b"\xff\xd9"

_FRAME, _RESTART, _SCAN, _TABLES, _INTERVAL = 0xC0, 0xD0, 0xDA, 0xDB, 0xDD  # Markers of ITU-T T.81.
_QUALITY = 95
_BLOCK = 8  # Pixels a side.
_MOST_BLOCKS = 0xFFFF  # Between two restart markers.


def encode_jpeg(pixels: Image, tagged: bytes) -> list[bytes]:
    """Return the pieces of a file of H×W×C `pixels`, with the `tagged` JPEG's tags."""
    height, width, _ = pixels.shape
    blocks_across = ceil(width / _BLOCK)
    blocks_down = _MOST_BLOCKS // blocks_across
    strips = thread_map(lambda rows: _encode(pixels[rows]), spans(height, blocks_down * _BLOCK))

    first = strips[0]
    height_at, scan = _segment(first, _FRAME).start + 5, _segment(first, _SCAN)
    pieces = [
        tagged[: _segment(tagged, _TABLES).start],
        first[_segment(first, _TABLES).start : height_at],
        struct.pack(">H", height),
        first[height_at + 2 : scan.start],
        struct.pack(">BBHH", 0xFF, _INTERVAL, 4, blocks_down * blocks_across),
        first[scan.start : -len(END)],
    ]
    for index, strip in enumerate(strips[1:]):
        pieces.append(bytes([0xFF, _RESTART + index % 8]))
        pieces.append(strip[_segment(strip, _SCAN).stop : -len(END)])
    return [*pieces, END]


def _encode(pixels: Image) -> bytes:
    """Compress with the standard Huffman tables, so that all strips have the same."""
    import imagecodecs  # simplejpeg's encoder always takes the inexact DCT.

    pixels = pixels.ravel().reshape(pixels.shape)  # It minds the stride of an axis of length 1.
    return bytes(imagecodecs.jpeg8_encode(pixels, _QUALITY, subsampling="444", optimize=False))


def _segment(jpeg: bytes, marker: int) -> slice:
    """Return the place of the header's first segment with this marker."""
    start = 2
    while True:
        _, found, length = struct.unpack_from(">BBH", jpeg, start)
        if found == marker:
            return slice(start, start + 2 + length)
        start += 2 + length
