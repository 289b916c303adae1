"""The checks. Each raises if a method falls short, and its docstring is shown to users."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from fusekit.fuser import Fuser, StreamingFuser
from fusekit.testing.imports import require_light_import
from fusekit.testing.trials import Trial, scene_for, size_for, trial_of_pair, trials_of

_LIKENESS = 0.5


def color(fuser: Fuser) -> None:
    """An RGB pair of odd size gives a likeness of its scene, in the same size and dtype."""
    _require_likeness(fuser, gray=False, count=2)


def gray(fuser: Fuser) -> None:
    """So does a gray pair."""
    _require_likeness(fuser, gray=True, count=2)


def long_stacks(fuser: Fuser) -> None:
    """So do 5 and 12 frames."""
    for is_gray, count in [(False, 5), (True, 5), (True, 12)]:
        _require_likeness(fuser, gray=is_gray, count=count)


def dtypes(fuser: Fuser) -> None:
    """uint16 and float32 sources keep their dtype, and give the picture that uint8 gives."""
    for trial in trials_of(fuser, scene_for(fuser)):
        expected = trial.fuse()
        for dtype, scale in [(np.uint16, 257.0), (np.float32, 1 / 255)]:
            deep = replace(trial, sources=[(each * scale).astype(dtype) for each in trial.sources])
            fused = deep.fuse()
            deep.require(fused.dtype == dtype, f"The result is {fused.dtype}.")
            gap = np.abs(fused / scale - expected).mean()
            deep.require(gap < 1, f"The result is {gap:.1f} levels from that of uint8, on average.")


def tiny_sizes(fuser: Fuser) -> None:
    """The smallest sizes that min_side allows are fused."""
    side = fuser.min_side
    for size in [(side, side), (side + 2, side + 2), (side + 1, side + 39), (side + 39, side + 1)]:
        noise = np.random.default_rng(0).integers(60, 200, (2, *size, 3), np.uint8)
        trial = trial_of_pair(fuser, "tiny", *noise)
        trial.require(trial.fuse().mean() > 20, "The result is nearly black.")


def flat_frames(fuser: Fuser) -> None:
    """Black, mid-gray and white frames give no NaN."""
    for _, trial in _flat_trials(fuser):
        trial.fuse()


def flat_levels(fuser: Fuser) -> None:
    """Such frames keep their level."""
    for level, trial in _flat_trials(fuser):
        fused = trial.fuse().astype(int)
        worst = fused.flat[np.abs(fused - level).argmax()]
        trial.require(abs(worst - level) <= 2, f"The level {level} became {worst}.")


def identical_frames(fuser: Fuser) -> None:
    """Two copies of a picture give that picture."""
    scene = scene_for(fuser)
    trial_of_pair(fuser, "identical", scene, scene).require_likeness(scene, 0.7)


def sources_unchanged(fuser: Fuser) -> None:
    """The sources are not written to, whether they are arrays or files."""
    for trial in _varied_trials(fuser):
        trial.require_inputs_unchanged(as_files=False)
        if isinstance(fuser, StreamingFuser):
            trial.require_inputs_unchanged(as_files=True)


def repeatable(fuser: Fuser) -> None:
    """The same sources give the same result, whatever was fused in between."""
    trials = list(_varied_trials(fuser))
    for trial, first in zip(trials, [trial.fuse() for trial in trials], strict=True):
        changed = np.count_nonzero(trial.fuse() != first)
        trial.require(not changed, f"{changed} values differ the second time. Seed any randomness.")


def light_import(fuser: Fuser) -> None:
    """Listing the plugin imports nothing heavy."""
    require_light_import(fuser)


def _require_likeness(fuser: Fuser, *, gray: bool, count: int) -> None:
    scene = scene_for(fuser, gray=gray)
    for trial in trials_of(fuser, scene, count):
        trial.require_likeness(scene, _LIKENESS)


def _varied_trials(fuser: Fuser) -> Iterator[Trial]:
    for is_gray, count in product((False, True), (2, 5)):
        yield from trials_of(fuser, scene_for(fuser, gray=is_gray), count)


def _flat_trials(fuser: Fuser) -> Iterator[tuple[int, Trial]]:
    shape = *size_for(fuser, (40, 44)), 3
    for level in (0, 128, 255):
        frame = np.full(shape, level, np.uint8)
        yield level, trial_of_pair(fuser, "flat", frame, frame)


CHECKS: dict[str, Callable[[Fuser], None]] = {
    check.__name__: check
    for check in (
        color,
        gray,
        long_stacks,
        dtypes,
        tiny_sizes,
        flat_frames,
        flat_levels,
        identical_frames,
        sources_unchanged,
        repeatable,
        light_import,
    )
}

ADVICE = {"flat_levels"}
"""The checks that only warn. A method that ends with a tone curve moves levels on purpose."""
