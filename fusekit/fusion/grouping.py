"""Tell where one stack ends and the next begins, among the pictures of a camera's card."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image
from fusekit.image.io.pages import Shot
from fusekit.image.views import Thumbnail, shows_one_view, thumbnail_of

_REACH = 4  # Frames apart that are compared. A bracket's extremes may share nothing.
_SAMPLED_FRAMES = 12
_PAUSE_SECONDS = 60
_SAME_STOPS, _BRACKET_STOPS = 0.1, 0.9


def require_one_view(frames: Sequence[Image], labels: Sequence[str]) -> None:
    """Refuse frames that show different things. A few go first, as each may cost a decode."""

    def thumbnail(index: int) -> Thumbnail | None:
        found = thumbnail_of(frames[index])
        return None if found is None or found.is_noise else found

    sample = np.unique(np.linspace(0, len(frames) - 1, _SAMPLED_FRAMES).round().astype(int))
    if not changes_of_view(len(sample), lambda place: thumbnail(int(sample[place]))):
        return
    if changes := changes_of_view(len(frames), thumbnail):
        raise InputError(
            f"{labels[changes[0].start - 1]} and {labels[changes[0][-1]]} show different things. "
            "For a folder of several stacks, pass --batch. To fuse them as they are, pass "
            "--one-stack and --no-align."
        )


def changes_of_view(count: int, thumbnail: Callable[[int], Thumbnail | None]) -> list[range]:
    """Return each place where no frame matches a later one: the indices that may begin a view.

    A frame with no thumbnail tells nothing, and so could lie on either side.
    """
    starts: list[range] = []
    recent: list[tuple[int, Thumbnail]] = []
    for index in range(count):
        if (ours := thumbnail(index)) is None:
            continue
        if recent:
            starts.append(range(recent[-1][0] + 1, index + 1))
        for earlier, theirs in reversed(recent):
            if starts and starts[-1].start > earlier and shows_one_view(ours, theirs):
                starts = [start for start in starts if start.start <= earlier]
        recent = [*recent[1 - _REACH :], (index, ours)]
    return starts


def split_card(
    shots: Sequence[Shot], brightnesses: Sequence[float | None], view_changes: Sequence[range]
) -> list[range]:
    """Divide frames, in the order taken, at each new view, long pause and repeat of a bracket."""
    pauses = [0.0, *(_pause(*pair) for pair in pairwise(shots))]
    starts = {max(change, key=pauses.__getitem__) for change in view_changes}
    starts |= {index for index, pause in enumerate(pauses) if pause > _PAUSE_SECONDS}
    groups = []
    for start, stop in pairwise([0, *sorted(starts), len(shots)]):
        stops = _stops(shots[start:stop], brightnesses[start:stop])
        lengths = _bracket_lengths(stops) if stops else None
        for length in lengths or [stop - start]:
            groups.append(range(start, start + length))
            start += length
    return groups


def _pause(before: Shot, after: Shot) -> float:
    if not (before.time and after.time):
        return 0
    exposing = max(before.seconds or 0, after.seconds or 0)
    # Noise reduction takes as long again as a long exposure.
    return abs((after.time - before.time).total_seconds()) - 2 * exposing


def _stops(shots: Sequence[Shot], brightnesses: Sequence[float | None]) -> list[float] | None:
    """Return each frame's exposure: by its EXIF if all have that, and else by its brightness."""
    if all(shot.seconds for shot in shots):
        lights = [(s.seconds or 1) * (s.iso or 1) / (s.f_number or 1) ** 2 for s in shots]
    elif all(brightnesses):
        lights = [(brightness or 1) ** 2.2 for brightness in brightnesses]
    else:
        return None
    return list(map(math.log2, lights))


def _bracket_lengths(stops: Sequence[float]) -> list[int] | None:
    """Begin a bracket wherever an exposure comes again, if that leaves nothing but brackets."""
    brackets: list[list[float]] = [[]]
    for stop in stops:
        if any(abs(stop - earlier) < _SAME_STOPS for earlier in brackets[-1]):
            brackets.append([])
        brackets[-1].append(stop)
    if all(max(bracket) - min(bracket) > _BRACKET_STOPS for bracket in brackets):
        return list(map(len, brackets))
    return None
