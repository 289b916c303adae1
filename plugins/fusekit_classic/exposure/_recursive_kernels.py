"""The sweeps of the recursive filter. ``pull[y, x]`` ties a pixel to the one before it."""

from fusekit.jit import kernel
from fusekit.typing import Floats


@kernel(fastmath={"contract"})
def sweep_rows(plane: Floats, pull: Floats, start: int, stop: int) -> None:
    one = plane.dtype.type(1)
    for y in range(start, stop):
        row, ties = plane[y], pull[y]
        carried = row[0]
        for x in range(1, len(row)):
            carried = row[x] = (one - ties[x]) * row[x] + ties[x] * carried
        for x in range(len(row) - 1, 0, -1):
            carried = row[x - 1] = (one - ties[x]) * row[x - 1] + ties[x] * carried


@kernel
def _pull_row(row: Floats, towards: Floats, ties: Floats) -> None:
    for x in range(len(row)):
        row[x] += ties[x] * (towards[x] - row[x])


@kernel
def sweep_columns(plane: Floats, pull: Floats, start: int, stop: int) -> None:
    for y in range(1, len(plane)):
        _pull_row(plane[y, start:stop], plane[y - 1, start:stop], pull[y, start:stop])
    for y in range(len(plane) - 1, 0, -1):
        _pull_row(plane[y - 1, start:stop], plane[y, start:stop], pull[y, start:stop])
