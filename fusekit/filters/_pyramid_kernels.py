"""Pyramid steps on C×H×W planes. Each ``*_rows`` kernel fills the rows from start to stop.

An index that might be negative stops vectorisation. So inner loops count up from 0, and those
that index by ``2 * x`` end at a ``length // 2``, which shows that the product cannot overflow.
"""

from typing import Any, NamedTuple, cast

import numpy as np

from fusekit.image.arrays import Image
from fusekit.jit import helper, kernel
from fusekit.typing import Floats

f32 = np.float32
# For a literal False, numba would compile each callee a second time.
_NO_MIRROR = cast("bool", np.False_)


class WeightedSource(NamedTuple):
    """The full-size level of one source in a blend, which is only ever computed a row at a time.

    Its planes are the channels of ``source - anchor`` and then the share, ``weight / total``.
    The images come as H×(W·C) rows of samples.
    """

    source: Image
    anchor: Image
    weight: Floats
    total: Floats


@helper()
def _reflected(index: int, length: int, mirror: bool) -> int:
    """Fold an index into ``range(length)``, by the mirror border or else the symmetric one."""
    skip = 1 if mirror and length > 1 else 0
    while index < 0 or index >= length:
        index = skip - 1 - index if index < 0 else 2 * length - 1 - skip - index
    return index


@helper(fastmath={"contract"})
def _reduce_row(rows: tuple[Floats, ...], mirror: bool, line: Floats, out: Floats) -> None:
    """Write the coarse row that five fine ones give to `out`, using `line` as scratch."""
    a, b, c, d, e = rows
    width, number = len(a), a.dtype.type
    for x in range(width):
        line[x + 2] = a[x] + e[x] + number(4) * (b[x] + d[x]) + number(6) * c[x]
    for x in (-2, -1, width, width + 1):
        line[x + 2] = line[_reflected(x, width, mirror) + 2]
    for x in range((width + 1) // 2):
        outer, inner = line[2 * x] + line[2 * x + 4], line[2 * x + 1] + line[2 * x + 3]
        outer += number(0) * line[2 * x + 5]  # Loads in pairs become shuffles, not slow gathers.
        out[x] = (outer + number(4) * inner + number(6) * line[2 * x + 2]) * number(1 / 256)


@kernel
def reduce_rows(fine: Floats, coarse: Floats, mirror: bool, start: int, stop: int) -> None:
    _, height, width = fine.shape
    line = np.zeros(width + 5, fine.dtype)
    for channel in range(len(fine)):
        plane = fine[channel]
        for y in range(start, stop):
            a, b = _reflected(2 * y - 2, height, mirror), _reflected(2 * y - 1, height, mirror)
            d, e = _reflected(2 * y + 1, height, mirror), _reflected(2 * y + 2, height, mirror)
            rows = plane[a], plane[b], plane[2 * y], plane[d], plane[e]
            _reduce_row(rows, mirror, line, coarse[channel, y])


@helper(fastmath={"contract"})
def _expand_down(coarse: Floats, y: int, mirror: bool, line: Floats) -> None:
    """Interpolate a plane between its rows, at fine row `y`, and pad that line for `_across`."""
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


@helper(fastmath={"contract"})
def _across(line: Floats, x: int) -> tuple[float, float]:
    """Return the expanded plane at the columns ``2 * x`` and ``2 * x + 1``."""
    left, centre, right = line[x], line[x + 1], line[x + 2]
    return left + right + f32(6) * centre, f32(4) * (centre + right)


@helper(fastmath={"contract"})
def _add_expanded_row(row: Floats, line: Floats, factor: np.floating[Any]) -> None:
    for x in range(len(row) // 2):
        even, odd = _across(line, x)
        row[2 * x] += factor * even
        row[2 * x + 1] += factor * odd
    if len(row) % 2:
        row[-1] += factor * _across(line, len(row) // 2)[0]


@kernel
def add_expanded_rows(
    fine: Floats, coarse: Floats, factor: float, mirror: bool, start: int, stop: int
) -> None:
    line = np.empty(coarse.shape[2] + 2, fine.dtype)
    for channel in range(len(fine)):
        for y in range(start, stop):
            _expand_down(coarse[channel], y, mirror, line)
            _add_expanded_row(fine[channel, y], line, fine.dtype.type(factor))


@helper(fastmath={"contract"})
def _add_detail_row(sums: Floats, row: Floats, line: Floats, share: Floats) -> None:
    """Add a row of a Laplacian level, which is `row` less the expanded `line`, times its share."""
    for x in range(len(row) // 2):
        even, odd = _across(line, x)
        even = share[2 * x] * (row[2 * x] - even)
        odd = share[2 * x + 1] * (row[2 * x + 1] - odd)
        sums[2 * x], sums[2 * x + 1] = sums[2 * x] + even, sums[2 * x + 1] + odd
    if len(row) % 2:
        sums[-1] += share[-1] * (row[-1] - _across(line, len(row) // 2)[0])


@kernel
def add_detail_rows(fine: Floats, coarse: Floats, sums: Floats, start: int, stop: int) -> None:
    line = np.empty(coarse.shape[2] + 2, f32)
    for y in range(start, stop):
        for channel in range(len(sums)):
            _expand_down(coarse[channel], y, _NO_MIRROR, line)
            _add_detail_row(sums[channel, y], fine[channel, y], line, fine[-1, y])


@helper()
def _load_row(weighted: WeightedSource, y: int, planes: Floats) -> None:
    ours, theirs, width = weighted.source[y], weighted.anchor[y], weighted.weight.shape[1]
    if len(planes) == 4:
        red, green, blue = planes[0], planes[1], planes[2]
        for x in range(len(ours) // 3):
            red[x] = f32(ours[3 * x]) - f32(theirs[3 * x])
            green[x] = f32(ours[3 * x + 1]) - f32(theirs[3 * x + 1])
            blue[x] = f32(ours[3 * x + 2]) - f32(theirs[3 * x + 2])
    else:
        gray = planes[0]
        for x in range(width):
            gray[x] = f32(ours[x]) - f32(theirs[x])
    share, weight, total = planes[len(planes) - 1], weighted.weight[y], weighted.total[y]
    for x in range(width):
        share[x] = weight[x] / total[x]


@kernel
def reduce_source_rows(weighted: WeightedSource, coarse: Floats, start: int, stop: int) -> None:
    height, width = weighted.weight.shape
    recent, line = np.empty((5, len(coarse), width), f32), np.zeros(width + 5, f32)
    for y in range(2 * start - 2, 2 * stop + 1):
        _load_row(weighted, _reflected(y, height, _NO_MIRROR), recent[y % 5])
        if y % 2 == 0 and y > 2 * start:
            a, b, c, d, e = (y - 4) % 5, (y - 3) % 5, (y - 2) % 5, (y - 1) % 5, y % 5
            for k in range(len(coarse)):
                rows = recent[a, k], recent[b, k], recent[c, k], recent[d, k], recent[e, k]
                _reduce_row(rows, _NO_MIRROR, line, coarse[k, y // 2 - 1])


@kernel
def add_source_rows(
    weighted: WeightedSource, coarse: Floats, sums: Floats, start: int, stop: int
) -> None:
    fine, line = np.empty((len(coarse), sums.shape[2]), f32), np.empty(coarse.shape[2] + 2, f32)
    for y in range(start, stop):
        _load_row(weighted, y, fine)
        for channel in range(len(sums)):
            _expand_down(coarse[channel], y, _NO_MIRROR, line)
            _add_detail_row(sums[channel, y], fine[channel], line, fine[-1])


@helper()
def _store_row(change: Floats, anchor: Image, white: int, samples: Floats, out: Image) -> None:
    """Write a row of the anchor plus the planes' `change`, clipped. Integers round halves up."""
    if len(change) == 3:
        red, green, blue = change[0], change[1], change[2]
        for x in range(len(out) // 3):
            samples[3 * x], samples[3 * x + 1], samples[3 * x + 2] = red[x], green[x], blue[x]
    else:
        samples = change[0]
    half = f32(0.5 if white > 1 else 0)
    for x in range(len(out)):
        out[x] = min(max(f32(anchor[x]) + samples[x] + half, f32(0)), f32(white))


@kernel(fastmath={"contract"})
def finish_rows(
    weighted: WeightedSource,
    coarse: Floats,
    sums: Floats,
    collapsed: Floats,
    white: int,
    out: Image,
    start: int,
    stop: int,
) -> None:
    """Add the last source's detail, the others' `sums` if any, and the collapsed levels."""
    width, half = weighted.weight.shape[1], coarse.shape[2]
    fine, change = np.zeros((len(coarse), 2 * half), f32), np.empty((len(collapsed), 2 * half), f32)
    line, base = np.empty(half + 2, f32), np.empty(half + 2, f32)
    share, samples = fine[-1], np.empty(6 * half, f32)
    for y in range(start, stop):
        _load_row(weighted, y, fine)
        for channel in range(len(collapsed)):
            _expand_down(coarse[channel], y, _NO_MIRROR, line)
            _expand_down(collapsed[channel], y, _NO_MIRROR, base)
            row, fused = fine[channel], change[channel]
            for x in range(len(row) // 2):
                (even, odd), (even_base, odd_base) = _across(line, x), _across(base, x)
                even = even_base + share[2 * x] * (row[2 * x] - even)
                odd = odd_base + share[2 * x + 1] * (row[2 * x + 1] - odd)
                fused[2 * x], fused[2 * x + 1] = even, odd
            if sums.size:
                others = sums[channel, y]
                for x in range(width):
                    fused[x] += others[x]
        _store_row(change, weighted.anchor[y], white, samples, out[y])
