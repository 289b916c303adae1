"""Small stacks whose right result is known, and a way to try a method on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy

from fusekit.api import fuse, guess_task
from fusekit.blame import FAULTS, describe_error
from fusekit.errors import PluginError
from fusekit.fuser import Fuser
from fusekit.image.arrays import Image, size_text
from fusekit.image.frames import Frames
from fusekit.methods import in_setting
from fusekit.pipeline import apply_fuser

ODD_SIZE = 45, 53


class ContractError(PluginError, AssertionError):
    """A method failed a check."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Sources for a method. Each complaint says which they were."""

    fuser: Fuser
    kind: str
    sources: Sequence[Image]

    def fuse(self, *, as_files: bool = False) -> Image:
        """With `as_files`, hand over one frame at a time if the method can take that."""
        try:
            return self._fuse_as_files() if as_files else fuse(self.sources, self.fuser)
        except FAULTS as error:
            raise self._complaint(describe_error(error)) from error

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

    def _fuse_as_files(self) -> Image:
        stack = np.stack([np.atleast_3d(source) for source in self.sources])
        frames = Frames(len(stack), stack.shape[1:], stack.dtype, stack.__getitem__)
        fuser = in_setting(self.fuser, task=guess_task(self.sources), device=None)
        return apply_fuser(fuser, frames).image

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


def trials_of(fuser: Fuser, scene: Image, count: int = 2) -> Iterator[Trial]:
    """Yield a stack of the scene for each of the method's tasks."""
    for task in fuser.tasks:
        yield Trial(fuser, task, _STACKS[task](scene, count))


@cache
def _photo(gray: bool) -> Image:
    from skimage import data

    return data.camera() if gray else data.chelsea()


def _bracket(scene: Image, count: int) -> list[Image]:
    levels = scene.astype(int)
    dark, bright = levels**2 // 400, np.minimum(2 * levels + 10, 255)
    dimmed = (levels // (1 + index % 3) for index in range(count - 2))
    return [frame.astype(np.uint8) for frame in (dark, bright, *dimmed)]


def _focus_stack(scene: Image, count: int) -> list[Image]:
    """Each frame is sharp in one vertical stripe."""
    blurred = scipy.ndimage.uniform_filter(scene / 1, 5, mode="nearest", axes=(0, 1))
    blurred, width = blurred.round().astype(np.uint8), scene.shape[1]
    stripes = (np.arange(width) * count // width).reshape(-1, *[1] * (scene.ndim - 2))
    return [np.where(stripes == index, scene, blurred) for index in range(count)]


_STACKS = {"exposure": _bracket, "focus": _focus_stack}
