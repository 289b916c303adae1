"""Test a reading against the pixels, on a sample of its scenes."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from pathlib import Path

import numpy as np

from fusekit.image.views import Thumbnail, matches, read_thumbnail, resized
from fusekit_datasets.readings import BY_SCENE, BY_SOURCE, Group, Reading, spread, unclear

_SCENES, _FRAMES = 8, 8
# The shares of sampled scenes between which a reading is in doubt. Some infrared pairs are faint.
_REFUTED, _CONFIRMED = 0.34, 0.6
_SAME_TONES, _OTHER_TONES = 0.04, 0.12
_SHARPER = 1.5  # In the energy of a tile's finest detail.
_SOME_TILES = 0.04


class Views:
    """The evidence of one folder's thumbnails. Each file is read once."""

    def __init__(self) -> None:
        self._thumbnail = lru_cache(maxsize=256)(read_thumbnail)

    def is_one_view(self, group: Group, hand_held: bool = False) -> bool | None:
        """Tell whether one of the sources matches all the others. None means no evidence."""
        # A file of another view may be another scene's. A folder of them may hold any labels.
        others = () if group.layout == BY_SOURCE else group.roles.unexplained
        frames = self._frames([*group.sources, *(group.files[mark] for mark in others)])
        if len(frames) < 2:
            return None
        return any(
            all(frame is anchor or matches(anchor, frame, hand_held) for frame in frames)
            for anchor in frames
        )

    def has_average(self, group: Group) -> bool:
        """Tell whether a picture marked "mean" is that method's result, not a middle exposure."""
        marks = group.roles.sources
        named = [index for index, mark in enumerate(marks) if "mean" in mark.casefold()]
        if len(marks) < 3 or len(named) != 1:
            return False
        grays = np.array([resized(frame.gray, 32, 32) for frame in self._frames(group.sources)])
        return len(grays) == len(marks) and np.abs(grays[named[0]] - grays.mean(0)).max() < 0.01

    def support(self, reading: Reading) -> float | None:
        """Return the share of the scenes that show one view."""
        sampled = spread(reading.groups, _SCENES)
        verdicts = [group.is_infrared or self.is_one_view(group) for group in sampled]
        known = [verdict for verdict in verdicts if verdict is not None]
        return sum(known) / len(known) if known else None

    def refutes(self, reading: Reading) -> bool:
        return (share := self.support(reading)) is not None and share < _REFUTED

    def choose(self, folder: Path, readings: Sequence[Reading]) -> Reading | None:
        """Return the reading that holds, or None if none does. Refuse if several might."""
        shares = {reading: self.support(reading) for reading in readings}
        unknown = [reading for reading, share in shares.items() if share is None]
        alive = [reading for reading, share in shares.items() if (share or 0) >= _REFUTED]
        for reading in readings:
            if _is_stated(reading) and reading not in alive + unknown:
                raise unclear(
                    folder,
                    "some are named as the sources of one scene, but do not show one view",
                    reading.groups[0].sources,
                )
        beaten = [each for each in alive if any(self._beats(other, each) for other in alive)]
        rivals = [reading for reading in alive if reading not in beaten] or alive or unknown
        for is_preferred in (_is_stated, _is_usual, lambda reading: not reading.strays):
            rivals = [reading for reading in rivals if is_preferred(reading)] or rivals
        if not alive:
            rivals = list(filter(_has_more_folders_than_frames, rivals)) or rivals
        if len(rivals) > 1:
            rivals = self._differing_in_tone(rivals) or rivals
        if len(rivals) > 1:
            ways = f"{_example(rivals[0], rivals[1])}, or {_example(rivals[1], rivals[0])}"
            cause = "the pictures are too alike" if alive else "the pictures cannot be compared"
            raise unclear(folder, f"{cause}, so one scene may be {ways}")
        if rivals and alive and not _is_usual(rivals[0]) and (shares[rivals[0]] or 0) < _CONFIRMED:
            return None
        return next(iter(rivals), None)

    def sources_among(self, files: Sequence[Path]) -> list[Path] | None:
        """Pick the sources from pictures of one view, if it shows that none of those is a result.

        The pixels cannot show that of exposures: a truth looks like a middle frame.
        """
        frames = [frame for file in files[:_FRAMES] if (frame := self._thumbnail(file))]
        if len(frames) < len(files):
            return None
        if len({frame.seconds for frame in frames} - {None}) == len(frames):
            return list(files)
        if _share_the_focus(frames):
            return list(files)
        detail = _detail(frames)
        blurred = (_SHARPER * detail < detail.max(axis=0)).mean(axis=1) >= _SOME_TILES
        kept = np.flatnonzero(blurred).tolist()  # What is sharp throughout is no source.
        if len(kept) > 1 and _share_the_focus([frames[index] for index in kept]):
            return [files[index] for index in kept]
        return None

    def _beats(self, first: Reading, second: Reading) -> bool:
        """Judge two readings that share some scenes by those on which they differ."""
        if first is second:
            return False
        ours, theirs = (
            {frozenset(map(id, group.files.values())): group for group in reading.groups}
            for reading in (first, second)
        )
        if ours.keys().isdisjoint(theirs):
            return False
        won = self.support(Reading([group for key, group in ours.items() if key not in theirs]))
        lost = self.support(Reading([group for key, group in theirs.items() if key not in ours]))
        return (won or 0) >= _CONFIRMED and (lost or 0) < _REFUTED

    def _frames(self, files: Sequence[Path]) -> list[Thumbnail]:
        if len(files) < 2:
            return []
        return [frame for file in spread(files, _FRAMES) if (frame := self._thumbnail(file))]

    def _differing_in_tone(self, rivals: Sequence[Reading]) -> list[Reading]:
        """Drop readings whose sources are alike, as video frames are, if another's differ."""
        stacks = {each: self._frames(each.groups[0].sources) for each in rivals}
        gaps = {each: min(_tone_gaps(frames), default=0) for each, frames in stacks.items()}
        if max(gaps.values()) < _OTHER_TONES:
            return []
        return [r for r in rivals if gaps[r] > _SAME_TONES or _share_the_focus(stacks[r])]


def _is_stated(reading: Reading) -> bool:
    return reading.is_stated or all(g.roles.are_words for g in spread(reading.groups, _SCENES))


def _is_usual(reading: Reading) -> bool:
    """Tell whether marks are those of sources. Folders called A and B may as well be scenes."""
    groups = spread(reading.groups, _SCENES)
    return _is_stated(reading) or all(g.roles.are_usual and g.layout != BY_SOURCE for g in groups)


def _has_more_folders_than_frames(reading: Reading) -> bool:
    """Tell many small scenes by their shape: read the other way, they make a few long stacks."""
    count = len(reading.groups)
    return all(group.layout == BY_SCENE and len(group.files) < count for group in reading.groups)


def _example(reading: Reading, rival: Reading) -> str:
    shared = {frozenset(group.files.values()) for group in rival.groups}
    files = min(reading.groups, key=lambda group: frozenset(group.files.values()) in shared).sources
    shown = " + ".join(f"{file.parent.name}/{file.name}" for file in files[:3])
    return shown if len(files) <= 3 else f"{shown} + {len(files) - 3} more"


def _tone_gaps(frames: Sequence[Thumbnail]) -> list[float]:
    """Compare the levels of each two frames, wherever in the picture they lie."""
    levels = [np.quantile(frame.gray, np.linspace(0.1, 0.9, 9)) for frame in frames]
    return [float(np.abs(a - b).sum() / np.maximum(a, b).sum()) for a, b in combinations(levels, 2)]


def _detail(frames: Sequence[Thumbnail]) -> np.ndarray:
    """Return the energy of the finest detail, for each frame and tile."""
    tiles = []
    for frame in frames:
        energy = np.diff(frame.gray, axis=0)[:, 1:] ** 2 + np.diff(frame.gray, axis=1)[1:] ** 2
        tiles.append(resized(energy, 12, 12).ravel())
    return np.array(tiles) + 0.05 * np.mean(tiles)  # Flat tiles favour no frame.


def _share_the_focus(frames: Sequence[Thumbnail]) -> bool:
    """Tell whether frames have the same tones, and each is clearly the sharpest somewhere."""
    if len(frames) < 2 or max(_tone_gaps(frames)) > _OTHER_TONES:
        return False
    detail = _detail(frames)
    second = np.sort(detail, axis=0)[-2]
    return bool(((detail > _SHARPER * second).mean(axis=1) >= _SOME_TILES).all())
