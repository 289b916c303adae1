"""Stacks to train on, as a torch Dataset."""

import os
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
import torch
from torch import Tensor

from fusekit.dataset import Dataset, Scene
from fusekit.errors import InputError
from fusekit.fusion.corrections.survey import brightness, darkest_first
from fusekit.fusion.loading import load_sources
from fusekit.harness.datasets import load_dataset
from fusekit.image.arrays import Image, convert, require_same_size, size_text
from fusekit.image.color import luma
from fusekit.image.reading import read_image
from fusekit.nn.training.photos import Photos
from fusekit.plugin_host.registry import installed
from fusekit.simulate import random_bracket, random_focus_pair

Data: TypeAlias = Dataset | str | os.PathLike[str]
FrameChoice: TypeAlias = Literal["all", "extremes", "random_pair"]
Simulation: TypeAlias = Literal["exposure", "focus"]

_CACHE_BYTES = 512 << 20


class _Frames(NamedTuple):
    sources: list[Image]
    truth: Image | None = None


class Stacks(torch.utils.data.Dataset[dict[str, Tensor]]):
    """The scenes of data sets, or stacks that are simulated from photographs.

    An item is a dict of float32 tensors in 0..1. It has ``"sources"``, K×C×H×W, and ``"truth"``,
    C×H×W, where the scene has one. Its random choices follow torch's seed, also in the workers of
    a ``DataLoader``.

    Parameters
    ----------
    data
        A name from ``fusekit list datasets``, a folder of scenes, a Dataset, or a list of `Scene`
        objects or of the others. With `simulate`, folders or tar files of photographs.
    crop
        Cut a random square of this side, the same from every frame and from the truth.
    flip
        Mirror the scene at random, left to right and top to bottom.
    color
        Give RGB, with gray repeated. Otherwise give the luma, as one channel.
    frames
        Take "all" frames, the "extremes", which are the darkest and then the brightest, or a
        "random_pair" in the stack's order.
    size
        First shrink any scene whose shorter side is longer than this.
    simulate
        Make an "exposure" or a "focus" pair of each photograph, with its truth, anew every time.
    task
        The task of a folder. If it has roles, such as infrared and visible, they set the order.
    white
        The level that stands for white in 16-bit files, such as 4095 for a 12-bit camera.

    Examples
    --------
    >>> stacks = Stacks("demo_exposure", crop=64, flip=True)
    >>> batch = next(iter(torch.utils.data.DataLoader(stacks, batch_size=4)))
    >>> batch["sources"].shape, batch["truth"].shape
    (torch.Size([4, 2, 3, 64, 64]), torch.Size([4, 3, 64, 64]))
    """

    def __init__(
        self,
        data: Data | Sequence[Data] | Sequence[Scene],
        *,
        crop: int | None = None,
        flip: bool = False,
        color: bool = True,
        frames: FrameChoice = "all",
        size: int | None = None,
        simulate: Simulation | None = None,
        task: str | None = None,
        white: int | None = None,
    ) -> None:
        _require_options(crop, size, frames, simulate)
        self.crop, self.flip, self.color, self.frames = crop, flip, color, frames
        self.size, self.simulate, self.white = size, simulate, white
        places = [data] if isinstance(data, Dataset | str | os.PathLike) else list(data)
        self.scenes: list[Scene] = []
        self.photos = Photos([], None, color=True)
        if simulate:
            self.photos = Photos.find([Path(str(each)) for each in places], None, color=True)
        tasks = {task} if task else set()
        for place in () if simulate else places:
            if isinstance(place, Scene):
                self.scenes.append(place)
            else:
                self.scenes += (loaded := load_dataset(place))
                tasks |= {loaded.task} if loaded.task and not task else set()
        with_roles = (each for each in map(installed().tasks.find, sorted(tasks)) if each.roles)
        self._task_with_roles = next((each.name for each in with_roles), None)
        self._cache: dict[int, _Frames] = {}
        self._cached_bytes = 0

    @property
    def has_roles(self) -> bool:
        """Whether a source's place in the stack has a meaning."""
        return self._task_with_roles is not None

    def __len__(self) -> int:
        return len(self.photos if self.simulate else self.scenes)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        return self.draw(index, int(torch.randint(1 << 62, ())))

    def draw(self, index: int, seed: int) -> dict[str, Tensor]:
        """Return an item whose random choices follow from `seed` alone."""
        random = np.random.default_rng(seed)
        sources, truth = self._cut(index, random)
        if self.simulate == "exposure":
            sources, truth = random_bracket(sources[0], seed=random), sources[0]
        elif self.simulate == "focus":
            (behind,), _ = self._cut(int(random.integers(len(self))), random, sources[0].shape[:2])
            sources, truth, _ = random_focus_pair(sources[0], behind, seed=random)
        item = {"sources": torch.stack(list(map(self._as_tensor, sources)))}
        return item if truth is None else {**item, "truth": self._as_tensor(truth)}

    def subset(self, indices: Sequence[int]) -> Self:
        """Return these items alone. A simulated focus pair then takes both its layers from them."""
        part = copy(self)
        part._cache, part._cached_bytes = {}, 0
        if self.simulate:
            part.photos = self.photos.subset(indices)
        else:
            part.scenes = [self.scenes[index] for index in indices]
        return part

    def _cut(
        self, index: int, random: np.random.Generator, shape: tuple[int, ...] | None = None
    ) -> _Frames:
        """Choose the frames, and give all one crop and flip."""
        sources, truth = self._loaded(range(len(self))[index])
        shape = shape or ((self.crop, self.crop) if self.crop else sources[0].shape[:2])
        room = np.subtract(sources[0].shape[:2], shape)
        if room.min() < 0 and not self.simulate:
            raise InputError(
                f"The scene {self.scenes[index].name} is {size_text(sources[0])}, "
                f"which is too small for a crop of {self.crop}. Choose a smaller crop."
            )
        if room.min() < 0:  # One small photograph among thousands should not end a training.
            sources = [_with_shorter_side(sources[0], max(shape))]
            room = np.subtract(sources[0].shape[:2], shape)
        if self.frames == "random_pair" and len(sources) > 2:
            sources = [sources[k] for k in sorted(random.choice(len(sources), 2, replace=False))]
        top, left = random.integers(room + 1)
        down, across = random.choice([1, -1], 2) if self.flip else (1, 1)

        def cut(image: Image) -> Image:
            return image[top : top + shape[0], left : left + shape[1]][::down, ::across]

        return _Frames(list(map(cut, sources)), None if truth is None else cut(truth))

    def _as_tensor(self, image: Image) -> Tensor:
        pixels = np.atleast_3d(convert(image, np.float32) if self.color else luma(image))
        planes = torch.from_numpy(pixels.transpose(2, 0, 1).copy())
        return planes.expand(3 if self.color else 1, -1, -1).contiguous()

    def _loaded(self, index: int) -> _Frames:
        """Keep the first scenes that fit: shuffled epochs would defeat any order of eviction."""
        if index in self._cache:
            return self._cache[index]
        if self.simulate:
            frames = _Frames([self._shrunk(self.photos[index].transpose(1, 2, 0))])
        else:
            frames = self._read(self.scenes[index])
        size = frames.sources[0].nbytes * (len(frames.sources) + (frames.truth is not None))
        if self._cached_bytes + size <= _CACHE_BYTES:
            self._cache[index] = frames
            self._cached_bytes += size
        return frames

    def _read(self, scene: Scene) -> _Frames:
        stack = load_sources(scene.sources, self.white)
        sources, truth = stack.images, scene.truth
        if truth is not None:
            is_file = isinstance(truth, str | os.PathLike)
            truth = stack.from_file_scale(read_image(truth)) if is_file else read_image(truth)
            require_same_size([sources[0], truth], [f"the scene {scene.name}", "its truth"])
        if self._task_with_roles:
            order = installed().tasks[self._task_with_roles].role_order(stack.headers.labels)
            sources = [sources[index] for index in order]
        elif self.frames == "extremes":
            order = darkest_first(list(map(brightness, sources)))
            sources = [sources[order[0]], sources[order[-1]]]
        shrunk = list(map(self._shrunk, sources))
        return _Frames(shrunk, None if truth is None else self._shrunk(truth))

    def _shrunk(self, image: Image) -> Image:
        if self.size and min(image.shape[:2]) > self.size:
            return _with_shorter_side(image, self.size)
        return image


def _with_shorter_side(image: Image, side: int) -> Image:
    import cv2

    height, width = (round(length * side / min(image.shape[:2])) for length in image.shape[:2])
    filtering = cv2.INTER_AREA if height < len(image) else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=filtering)


def _require_options(crop: int | None, size: int | None, frames: str, simulate: str | None) -> None:
    for name, side in {"crop": crop, "size": size}.items():
        if side is not None and not (isinstance(side, int) and side > 0):
            raise InputError(f"{name} must be a number of pixels, 1 or more, not {side!r}.")
    if crop and size and size < crop:
        raise InputError(f"A crop of {crop} does not fit in the size {size}. Raise the size.")
    if frames not in (choices := get_args(FrameChoice)):
        raise InputError(f"frames is {frames!r}. Pass one of: {', '.join(choices)}.")
    if simulate not in (None, *(choices := get_args(Simulation))):
        raise InputError(f"simulate is {simulate!r}. Pass one of: {', '.join(choices)}.")
