"""GACN: a network that decides between two sources, and a guided filter along its seams."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from fusekit.filters import Region, fill_by_tiles, gaussian_blur, guided_filter, mix
from fusekit.fuser import Stack, StreamingMapFuser
from fusekit.image.arrays import Image
from fusekit.image.color import weighted_gray
from fusekit.nn.fuser import TorchFuser
from fusekit.typing import Floats, FocusMap
from fusekit_learned.focus_steps import SCIKIT_IMAGE_GRAY, copy_by_map
from fusekit_learned.weights import Release

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.gacn import Network

RELEASE = Release(
    "Keep-Passion/GACN",
    "4994c883f0896f4029cd517739d8e16f4572b938",
    "nets/parameters/GACN.pkl",
    "08c4c30ebb3fc9050ab9423e2d8c6c70a8c2e95141426f263814ed45727ac352",
)
_SEAM_SIGMA, _SEAM_RADIUS = 8, 4
_SURELY_FIRST, _SURELY_SECOND = 0.8, 0.1
_FEATHER_RADIUS, _FEATHER_EPSILON = 3, 0.1
_LEAST_WEIGHT = 1e-4


@dataclass(frozen=True, kw_only=True)
class GACN(StreamingMapFuser, TorchFuser):
    """Blend by a network's decision, feathered along its seams.

    The result is clipped. The release stretches it instead if any value is out of range.

    Parameters
    ----------
    stacks
        Which of the authors' two rules fuses more than two frames. ``chain`` fuses each frame into
        the result so far. ``calibration``, the release's default, compares each with the first.
        Where the second frame beats the first, it then misses sharper ones that come later.

    References
    ----------
    B. Ma, X. Yin, D. Wu, H. Shen, X. Ban, Y. Wang, "End-to-end learning for simultaneously
    generating decision map and multi-focus image fusion result", Neurocomputing 470, 2022.
    """

    name: ClassVar[str] = "gacn"
    title: ClassVar[str] = "GACN"
    licence: ClassVar[str] = "LGPL 2.1."
    downloads: ClassVar[bool] = True
    working_bytes: ClassVar[int] = 60
    stacks: Literal["chain", "calibration"] = "chain"

    def load_network(self) -> Network:
        from fusekit_learned.networks.gacn import Network

        return Network(RELEASE.fetch())

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network(stack.transpose(0, 1))[0]

    def fuse_frames_and_map(self, frames: Sequence[Image] | Stack) -> tuple[Image, FocusMap]:
        if self.stacks == "calibration" and len(frames) > 2:
            focus_map = self._calibrated_map(frames)
            return copy_by_map(frames, focus_map), focus_map
        fused = frames[0]
        focus_map = np.zeros(fused.shape[:2], np.uint16)
        for index, frame in enumerate(frames[1:], start=1):
            decision, weight = self.compare(fused, frame)
            fused = mix(weight, fused, frame)
            focus_map[decision <= 0.5] = index
        return fused, focus_map

    def compare(self, first: Image, second: Image) -> tuple[Floats, Floats]:
        """Return the network's decision for the first of two float images, and its weight."""
        grays = np.stack(
            [weighted_gray(image, SCIKIT_IMAGE_GRAY, np.float32) for image in (first, second)]
        )
        decision = self.run_network(grays[..., None])[..., 0]

        def feather(window: Region) -> Floats:
            return _feather(decision[window], *grays[:, *window])

        return decision, fill_by_tiles(np.empty_like(decision), feather, 2 * _FEATHER_RADIUS)

    def _calibrated_map(self, frames: Sequence[Image] | Stack) -> FocusMap:
        first = frames[0]
        weights = (self.compare(first, frame)[1] for frame in frames[1:])
        anchor = next(weights)
        best, focus_map = np.maximum(anchor, 1 - anchor), (1 - anchor > anchor).astype(np.uint16)
        for index, weight in enumerate(weights, start=2):
            merit = anchor * (1 - weight) / (weight + _LEAST_WEIGHT)
            focus_map[merit > best] = index
            np.maximum(best, merit, out=best)
        return focus_map


def _feather(decision: Floats, first: Floats, second: Floats) -> Floats:
    """Move from the decision to its guided filter as a seam comes near."""
    blurred = gaussian_blur(decision, _SEAM_SIGMA, _SEAM_RADIUS, "zero")
    sureness = blurred * (blurred > _SURELY_FIRST) + (1 - blurred) * (blurred < _SURELY_SECOND)
    seam = 1 - sureness * np.abs(2 * blurred - 1)
    guide = decision * first + (1 - decision) * second
    filtered = guided_filter(guide, decision, _FEATHER_RADIUS, _FEATHER_EPSILON)
    return decision + seam * (filtered - decision)
