"""Pyramid steps on C×H×W planes. Each ``*_rows`` kernel fills the rows from start to stop.

Inner loops index rows from 0 upwards only: a possibly negative index would stop vectorisation.
"""

from typing import NamedTuple

import numpy as np

from fusekit.filters.borders import Floats
from fusekit.image.arrays import Image
from fusekit.jit import kernel

f32 = np.float32


class Layer(NamedTuple):
    """The full-size level of one source in a blend, which is only ever computed a row at a time.

    Its planes are the channels of ``source - anchor`` and then the share, ``weight / total``.
    The images come as H×(W·C) rows of samples.
    """

    source: Image
    anchor: Image
    weight: Floats
    total: Floats


@kernel
def _reflected(index: int, length: int, mirror: bool) -> int:
    """Fold an index into ``range(length)``, by the mirror border or else the symmetric one."""
    skip = 1 if mirror and length > 1 else 0
    while index < 0 or index >= length:
        index = skip - 1 - index if index < 0 else 2 * length - 1 - skip - index
    return index


@kernel(fastmath={"contract"})
def _reduce_row(
    plane: Floats, rows: tuple[int, int, int, int, int], mirror: bool, line: Floats, out: Floats
) -> None:
    """Write the coarse row that five rows of a plane give to `out`, using `line` as scratch."""
    width, number = plane.shape[1], plane.dtype.type
    a, b, c, d, e = plane[rows[0]], plane[rows[1]], plane[rows[2]], plane[rows[3]], plane[rows[4]]
    for x in range(width):
        line[x + 2] = a[x] + e[x] + number(4) * (b[x] + d[x]) + number(6) * c[x]
    for x in (-2, -1, width, width + 1):
        line[x + 2] = line[_reflected(x, width, mirror) + 2]
    for x in range(len(out)):
        outer, inner = line[2 * x] + line[2 * x + 4], line[2 * x + 1] + line[2 * x + 3]
        out[x] = (outer + number(4) * inner + number(6) * line[2 * x + 2]) * number(1 / 256)


@kernel(fastmath={"contract"})
def _expand_row(coarse: Floats, y: int, mirror: bool, line: Floats, out: Floats) -> None:
    """Write row `y` of the expanded plane to `out`, using `line` as scratch."""
    (height, width), number = coarse.shape, coarse.dtype.type
    above = coarse[_reflected(y // 2 - 1, height, mirror)]
    middle, below = coarse[y // 2], coarse[min(y // 2 + 1, height - 1)]
    if y % 2:
        for x in range(width):
            line[x + 1] = (middle[x] + below[x]) * number(4 / 64)
    else:
        for x in range(width):
            line[x + 1] = (above[x] + below[x] + number(6) * middle[x]) * number(1 / 64)
    line[0], line[width + 1] = line[min(2, width) if mirror else 1], line[width]
    for x in range(width):
        left, centre, right = line[x], line[x + 1], line[x + 2]
        out[2 * x] = left + right + number(6) * centre
        out[2 * x + 1] = number(4) * (centre + right)


@kernel
def reduce_rows(fine: Floats, coarse: Floats, mirror: bool, start: int, stop: int) -> None:
    _, height, width = fine.shape
    line = np.empty(width + 4, fine.dtype)
    for channel in range(len(fine)):
        for y in range(start, stop):
            a, b = _reflected(2 * y - 2, height, mirror), _reflected(2 * y - 1, height, mirror)
            d, e = _reflected(2 * y + 1, height, mirror), _reflected(2 * y + 2, height, mirror)
            _reduce_row(fine[channel], (a, b, 2 * y, d, e), mirror, line, coarse[channel, y])


@kernel
def add_expanded_rows(
    fine: Floats, coarse: Floats, factor: float, mirror: bool, start: int, stop: int
) -> None:
    width, times = fine.shape[2], fine.dtype.type(factor)
    line, smooth = np.empty(width + 4, fine.dtype), np.empty(width + 4, fine.dtype)
    for channel in range(len(fine)):
        for y in range(start, stop):
            _expand_row(coarse[channel], y, mirror, line, smooth)
            row = fine[channel, y]
            for x in range(width):
                row[x] += times * smooth[x]


@kernel(fastmath={"contract"})
def _add_detail_row(
    fine: Floats, row: int, coarse: Floats, y: int, scratch: Floats, sums: Floats, sums_row: int
) -> None:
    """Add row `y` of a Laplacian level, times the share in the last plane, to a row of `sums`."""
    share, smooth = fine[len(fine) - 1, row], scratch[1]
    for channel in range(len(sums)):
        _expand_row(coarse[channel], y, np.bool_(False), scratch[0], smooth)
        samples, out = fine[channel, row], sums[channel, sums_row]
        for x in range(len(out)):
            out[x] += share[x] * (samples[x] - smooth[x])


@kernel
def add_detail_rows(fine: Floats, coarse: Floats, sums: Floats, start: int, stop: int) -> None:
    scratch = np.empty((2, fine.shape[2] + 4), f32)
    for y in range(start, stop):
        _add_detail_row(fine, y, coarse, y, scratch, sums, y)


@kernel
def _load_row(layer: Layer, y: int, planes: Floats, row: int) -> None:
    ours, theirs, width = layer.source[y], layer.anchor[y], planes.shape[2]
    if len(planes) == 4:
        red, green, blue = planes[0, row], planes[1, row], planes[2, row]
        for x in range(width):
            red[x] = f32(ours[3 * x]) - f32(theirs[3 * x])
            green[x] = f32(ours[3 * x + 1]) - f32(theirs[3 * x + 1])
            blue[x] = f32(ours[3 * x + 2]) - f32(theirs[3 * x + 2])
    else:
        gray = planes[0, row]
        for x in range(width):
            gray[x] = f32(ours[x]) - f32(theirs[x])
    share, weight, total = planes[len(planes) - 1, row], layer.weight[y], layer.total[y]
    for x in range(width):
        share[x] = weight[x] / total[x]


@kernel
def reduce_layer_rows(layer: Layer, coarse: Floats, start: int, stop: int) -> None:
    (height, width), mirror = layer.weight.shape, np.bool_(False)
    recent, line = np.empty((len(coarse), 5, width), f32), np.empty(width + 4, f32)
    for y in range(2 * start - 2, 2 * stop + 1):
        _load_row(layer, _reflected(y, height, mirror), recent, y % 5)
        if y % 2 == 0 and y > 2 * start:
            rows = (y - 4) % 5, (y - 3) % 5, (y - 2) % 5, (y - 1) % 5, y % 5
            for channel in range(len(coarse)):
                _reduce_row(recent[channel], rows, mirror, line, coarse[channel, y // 2 - 1])


@kernel
def add_layer_rows(layer: Layer, coarse: Floats, sums: Floats, start: int, stop: int) -> None:
    width, only = sums.shape[2], np.intp(0)
    fine, scratch = np.empty((len(coarse), 1, width), f32), np.empty((2, width + 4), f32)
    for y in range(start, stop):
        _load_row(layer, y, fine, only)
        _add_detail_row(fine, only, coarse, y, scratch, sums, y)


@kernel
def _store_row(change: Floats, anchor: Image, white: int, samples: Floats, out: Image) -> None:
    """Write a row of the anchor plus the C×1×W `change`, clipped. Integers round halves up."""
    if len(change) == 3:
        red, green, blue = change[0, 0], change[1, 0], change[2, 0]
        for x in range(len(red)):
            samples[3 * x], samples[3 * x + 1], samples[3 * x + 2] = red[x], green[x], blue[x]
    else:
        samples = change[0, 0]
    half = f32(0.5 if white > 1 else 0)
    for x in range(len(out)):
        out[x] = min(max(f32(anchor[x]) + samples[x] + half, f32(0)), f32(white))


@kernel
def finish_rows(
    layer: Layer,
    coarse: Floats,
    sums: Floats,
    collapsed: Floats,
    white: int,
    out: Image,
    start: int,
    stop: int,
) -> None:
    """Add the last layer's detail, the other layers' `sums` if any, and the collapsed levels."""
    channels, width, only = len(collapsed), layer.weight.shape[1], np.intp(0)
    fine, change = np.empty((channels + 1, 1, width), f32), np.empty((channels, 1, width), f32)
    scratch, samples = np.empty((2, width + 4), f32), np.empty(channels * width, f32)
    for y in range(start, stop):
        for channel in range(channels):
            _expand_row(collapsed[channel], y, np.bool_(False), scratch[0], scratch[1])
            smooth, others, row = scratch[1], sums[channel, y % sums.shape[1]], change[channel, 0]
            for x in range(width):
                row[x] = smooth[x] + others[x]
        _load_row(layer, y, fine, only)
        _add_detail_row(fine, only, coarse, y, scratch, change, only)
        _store_row(change, layer.anchor[y], white, samples, out[y])
