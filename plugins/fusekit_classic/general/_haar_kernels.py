"""The Haar transform of 2×2 blocks. Bands come in the order of PyWavelets."""

from fusekit.jit import kernel
from fusekit.typing import Floats


@kernel
def _butterfly(a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    """Transform a block with the top row (a, b). This is its own inverse."""
    top, bottom, top_step, bottom_step = (a + b) / 2, (c + d) / 2, (a - b) / 2, (c - d) / 2
    return top + bottom, top - bottom, top_step + bottom_step, top_step - bottom_step


@kernel
def haar_split(planes: Floats, bands: Floats) -> None:
    count, height, width = planes.shape
    for index in range(count):
        for y in range(bands.shape[2]):
            top, bottom = planes[index, 2 * y], planes[index, min(2 * y + 1, height - 1)]
            a, b = bands[0, index, y], bands[1, index, y]
            c, d = bands[2, index, y], bands[3, index, y]
            for x in range(width // 2):
                block = top[2 * x], top[2 * x + 1], bottom[2 * x], bottom[2 * x + 1]
                a[x], b[x], c[x], d[x] = _butterfly(*block)
            if width % 2:
                a[-1], b[-1], c[-1], d[-1] = _butterfly(top[-1], top[-1], bottom[-1], bottom[-1])


@kernel
def haar_join(bands: Floats, plane: Floats) -> None:
    for y in range(bands.shape[1]):
        top, bottom = plane[2 * y], plane[2 * y + 1]
        a, b, c, d = bands[0, y], bands[1, y], bands[2, y], bands[3, y]
        for x in range(len(a)):
            block = _butterfly(a[x], b[x], c[x], d[x])
            top[2 * x], top[2 * x + 1], bottom[2 * x], bottom[2 * x + 1] = block
