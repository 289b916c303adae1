"""Small stacks whose right result is known, and a way to try a method on them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from fusekit.errors import PluginError
from fusekit.fuser import Fuser
from fusekit.fusion.apply import apply_fuser
from fusekit.fusion.fuse import fuse
from fusekit.fusion.loading import SourceStack
from fusekit.image.arrays import Image, size_text
from fusekit.image.frames import Frames
from fusekit.image.io.headers import Headers
from fusekit.plugin_host.faults import FAULTS, describe_error
from fusekit.plugin_host.methods import in_setting
from fusekit.plugin_host.registry import installed
from fusekit.task import Task

ODD_SIZE = 45, 53


class ContractError(PluginError, AssertionError):
    """A method failed a check."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Sources for a method. Each complaint says which they were."""

    fuser: Fuser
    task: Task
    kind: str
    sources: Sequence[Image]

    def fuse(self) -> Image:
        with self._complaining():
            return fuse(self.sources, self.fuser, self.task.name)

    def require_inputs_unchanged(self, *, as_files: bool) -> None:
        """Watch what the method is given. With `as_files`, that is one frame at a time."""
        given: list[tuple[Image, Image]] = []

        def watched(inputs: Any) -> Any:
            if isinstance(inputs, Frames):
                return replace(inputs, load=lambda index: watched(inputs[index]))
            given.append((inputs, inputs.copy()))
            return inputs

        fuser = in_setting(self.fuser, task=self.task.name, device=None)
        spy = copy(fuser)
        for name in ("fuse", "fuse_and_map", "fuse_frames", "fuse_frames_and_map"):
            if entry := getattr(fuser, name, None):
                vars(spy)[name] = lambda inputs, entry=entry: entry(watched(inputs))
        stack = SourceStack(Headers([source.copy() for source in self.sources]), lazy=as_files)
        with closing(stack), self._complaining():
            apply_fuser(spy, stack.frames())
        self.require(
            all(np.array_equal(*pair) for pair in given),
            f"{fuser.name} changed its sources, which are read-only. Work on a copy: "
            "torch.from_numpy and an array's views share its memory.",
        )

    def require(self, condition: object, problem: str) -> None:
        if not condition:
            raise self._complaint(problem)

    def require_likeness(self, scene: Image, least: float) -> None:
        fused = self.fuse()
        kept = (fused.shape, fused.dtype) == (scene.shape, scene.dtype)
        self.require(kept, f"The result is {fused.dtype} of shape {fused.shape}.")
        likeness = np.corrcoef(fused.ravel(), scene.ravel())[0, 1] if np.ptp(fused) else 0
        self.require(
            likeness > least,
            f"The result does not show the scene: they correlate by {likeness:.2f}, "
            f"and must by more than {least}.",
        )

    @contextmanager
    def _complaining(self) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            raise self._complaint(describe_error(error)) from error

    def _complaint(self, problem: str) -> ContractError:
        first = self.sources[0]
        color = "gray" if first.ndim == 2 else "RGB"
        stack = f"{len(self.sources)} {self.kind} frames, {size_text(first)} {color} {first.dtype}"
        return ContractError(f"On {stack}: {problem}")


def size_for(fuser: Fuser, size: tuple[int, int]) -> tuple[int, int]:
    """Grow a size to what the method accepts. Odd sides stay odd."""
    growth = max(fuser.min_side - min(size), 0)
    growth += growth % 2
    return size[0] + growth, size[1] + growth


def scene_for(fuser: Fuser, *, gray: bool = False, size: tuple[int, int] = ODD_SIZE) -> Image:
    height, width = size_for(fuser, size)
    corner = _photo(gray)[100:, 180:]
    padding = [(0, height), (0, width), (0, 0)][: corner.ndim]
    return np.pad(corner, padding, mode="symmetric")[:height, :width].copy()


def tasks_of(fuser: Fuser) -> list[Task]:
    return list(map(installed().tasks.find, fuser.tasks))


def trials_of(fuser: Fuser, scene: Image, count: int = 2) -> Iterator[Trial]:
    """Yield a stack of the scene for each of the method's tasks. Roles overrule the `count`."""
    for task in tasks_of(fuser):
        length = len(task.roles) or count
        sources = task.trial_stack(scene, length) if task.trial_stack else [scene] * length
        yield Trial(fuser, task, task.name, sources)


def trial_of_pair(fuser: Fuser, kind: str, first: Image, second: Image) -> Trial:
    """Return a trial for the method's first task. Any further roles get the second image too."""
    task = tasks_of(fuser)[0]
    return Trial(fuser, task, kind, [first] + [second] * max(len(task.roles) - 1, 1))


@cache
def _photo(gray: bool) -> Image:
    from skimage import data

    return data.camera() if gray else data.chelsea()
