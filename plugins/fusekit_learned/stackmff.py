"""StackMFF V4: one network that picks the sharpest of a whole stack's frames."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fusekit.errors import InputError
from fusekit.fuser import FocusMapFuser, Stack
from fusekit.image.arrays import Image, size_text
from fusekit.nn.fuser import TorchFuser
from fusekit.typing import FocusMap
from fusekit_learned.focus_steps import copy_by_map, fixed_point_grays, mirrored_to
from fusekit_learned.weights import Release

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.stackmff import Network

RELEASE = Release(
    "Xinzhe99/GMFF",
    "40f7a717aee10846115ff4c289addde68b7d441a",
    "weights/stackmffv4.pth",
    "4e9f0e6a1d54712d9a970508d44d382aab71828983a1e57661a351b7c93353bf",
)
_OPENCV_GRAY = (9798, 19235, 3735)
_LEAST_SIDE = 97  # Stretched to 128, which the network can halve seven times.
_LONGEST_STRIP = 65_536  # Mirroring makes eight megapixels of it, however thin it is.


@dataclass(frozen=True, kw_only=True)
class StackMFF(FocusMapFuser, TorchFuser):
    """Copy each pixel from the frame that a network, which sees them all, scores highest.

    This is the paper's first stage, without its diffusion model. The release fails on a side of
    less than 97 pixels, which here is extended by mirroring.

    References
    ----------
    X. Xie, B. Guo, B. Li, S. He, Y. Gu, Q. Jiang, P. Li, "Generative multi-focus image fusion",
    arXiv:2512.21495, 2025.
    """

    name: ClassVar[str] = "stackmff"
    title: ClassVar[str] = "StackMFF V4"
    samples: ClassVar[None] = None
    licence: ClassVar[str] = "MIT, by a badge in the authors' README. They give no licence file."
    downloads: ClassVar[bool] = True
    working_bytes: ClassVar[int] = 22

    def load_network(self) -> Network:
        from fusekit_learned.networks.stackmff import Network

        return Network(RELEASE.fetch())

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network(stack)

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        import cv2

        height, width = stack.shape[1:3]
        if min(height, width) < _LEAST_SIDE and max(height, width) > _LONGEST_STRIP:
            raise InputError(
                f"stackmff takes images less than {_LEAST_SIDE} pixels across up to a length of "
                f"{_LONGEST_STRIP}, but these are {size_text(stack[0])}. Cut them into pieces."
            )
        grays = mirrored_to(fixed_point_grays(stack, _OPENCV_GRAY), _LEAST_SIDE)
        winners = self.run_network(grays).astype(np.uint16)
        enlarged = cv2.resize(winners, grays.shape[2:0:-1], interpolation=cv2.INTER_NEAREST)
        focus_map = enlarged[:height, :width]
        return copy_by_map(stack, focus_map), focus_map
