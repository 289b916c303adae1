"""What most of the networks share: fuse the luma of a pair, and put the colour back."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from fusekit.errors import InputError
from fusekit.filters import Region, fill_by_tiles, gray8
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.nn.fuser import TorchFuser
from fusekit.typing import Floats
from fusekit_learned.levels import darkest_first, is_neutral, weigh_channels
from fusekit_learned.weights import Release

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, kw_only=True)
class LumaFuser(TorchFuser):
    """A network that maps the lumas of two 8-bit sources, as the channels of one image, to one."""

    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[type[np.uint8]] = np.uint8
    downloads: ClassVar[bool] = True

    def inputs(self, pair: Stack) -> list[Image]:
        """Return the sources in the network's order."""
        return list(pair)

    def color_sources(self, pair: Stack) -> Stack:
        """Return the sources that give the result its colour. Without any, it is gray."""
        return pair if pair.shape[3] == 3 else pair[:0]

    def luma(self, source: Image) -> Floats:
        """Return the network's input for an H×W×C piece of a source."""
        return weigh_channels(source, [1] if source.shape[2] == 1 else [0.299, 0.587, 0.114]) / 255

    def infer(self, network: Any, stack: Tensor) -> Tensor:
        return network(stack.transpose(0, 1))[0]

    @abstractmethod
    def levels(self, output: Floats) -> Floats:
        """Turn the network's whole output into the luma of a colour result, in 0..255."""

    def gray_levels(self, output: Floats) -> Floats:
        """Turn it into a gray result."""
        return self.levels(output)

    @abstractmethod
    def colorize(self, luma: Floats, colors: Stack) -> Image:
        """Join a piece of the fused luma with the chroma of that piece of the `color_sources`."""

    def fuse(self, stack: Stack) -> Image:
        if all(map(_is_flat, stack)):  # A stretch would make a picture of the padding.
            return stack.mean(axis=0, dtype=np.float32) / 255
        output, colors = self.output(stack), self.color_sources(stack)
        if not len(colors):
            return np.broadcast_to(self.gray_levels(output)[..., None] / 255, stack.shape[1:])
        luma, result = self.levels(output), np.empty_like(stack[0])
        return fill_by_tiles(result, lambda part: self.colorize(luma[part], colors[:, *part]), 0)

    def output(self, pair: Stack) -> Floats:
        """Return the network's H×W output, as it is."""
        lumas = np.empty((2, *pair.shape[1:3]), np.float32)
        for plane, source in zip(lumas, self.inputs(pair), strict=True):

            def luma(part: Region, source: Image = source) -> Floats:
                return self.luma(source[part])

            fill_by_tiles(plane, luma, 0)
        return self.run_network(lumas[..., None])[..., 0]


@dataclass(frozen=True, kw_only=True)
class GeneralFuser(LumaFuser):
    """A network for all three tasks. The infrared is gray, and only the visible gives colour.

    Parameters
    ----------
    task
        Picks the weights, the order of the sources and the colour rule.
    """

    tasks: ClassVar[tuple[str, ...]] = ("exposure", "focus", "infrared")
    releases: ClassVar[Mapping[str, Release]]
    sorts_exposures: ClassVar[bool] = True
    task: Literal["exposure", "focus", "infrared"] | None = None

    def fetch_weights(self) -> Path:
        if self.task is None:
            raise InputError(
                f"{self.name} has weights for each task. Set the task: exposure, focus or infrared."
            )
        return self.releases[self.task].fetch()

    def inputs(self, pair: Stack) -> list[Image]:
        if self.task == "infrared":
            # The core gives both sources three channels, if either has them.
            infrared, visible = pair
            return [
                gray8(infrared)[..., None],
                visible[..., :1] if is_neutral(visible) else visible,
            ]
        if self.task == "exposure" and self.sorts_exposures:
            return [pair[index] for index in darkest_first(pair)]
        return list(pair)

    def color_sources(self, pair: Stack) -> Stack:
        if self.task == "infrared":
            return pair[:0] if is_neutral(pair[1]) else pair[1:]
        return super().color_sources(pair)


def _is_flat(image: Image) -> bool:
    return bool((image[0] == image[0, 0]).all() and (image == image[0]).all())
