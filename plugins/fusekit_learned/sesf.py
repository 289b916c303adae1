"""SESF-Fuse: focus measured as the spatial frequency of an autoencoder's features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from fusekit.filters import (
    Mask,
    Octagon,
    box_mean,
    dilate,
    erode,
    feathered_blend,
    fill_small_holes,
    guided_filter,
    remove_small_regions,
    separable_filter,
    to_planes,
)
from fusekit.fuser import FocusMapFuser, Stack
from fusekit.image.arrays import Image, white_level
from fusekit.nn.fuser import TorchFuser
from fusekit.typing import Floats, FocusMap
from fusekit_learned.focus_steps import SCIKIT_IMAGE_GRAY, SMALL_REGION
from fusekit_learned.weights import Release

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.sesf import Network

RELEASES = {
    2020: Release(
        "Keep-Passion/SESF-Fuse",
        "23e60b8c710919f5b2957b64c96e3c204443c6d7",
        "nets/parameters/lp+lssim_se_sf_net_times30.pkl",
        "8758fcab88f19f673e31c9a8d1dc60e67f5b655572462ea099c49248b36fdaa3",
    ),
    2019: Release(
        "Keep-Passion/SESF-Fuse",
        "b9b5ea609dcf83b8aa5a5fe0faffa451f8ca4817",
        "nets/parameters/se_lp_lssim_1e3_batch30_epoch48.pkl",
        "8591be09a73ff783439398df9325e844f88eb1b8bdda5c4de72f8eb99dcc68bf",
    ),
}
_GRAY_MEAN, _GRAY_DEVIATION = 0.4500517361627943, 0.26465333914691797
_WINDOW = np.ones(11)
_DISC = Octagon(4, 7), Octagon(5, 5)  # Their union is x² + y² ≤ 25.
_FEATHER_RADIUS, _FEATHER_EPSILON = 4, 0.1


@dataclass(frozen=True, kw_only=True)
class SESF(FocusMapFuser, TorchFuser):
    """Take each region from the source whose deep features vary more.

    As in the release, the seam's weight adds up one guided filter per channel and is not clipped,
    and 8-bit results are rounded down.

    Parameters
    ----------
    release
        The authors replaced their weights in April 2020. Earlier papers used those of 2019.

    References
    ----------
    B. Ma, Y. Zhu, X. Yin et al., "SESF-Fuse: An unsupervised deep model for multi-focus image
    fusion", Neural Computing and Applications, 2020.
    """

    name: ClassVar[str] = "sesf"
    title: ClassVar[str] = "SESF"
    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[None] = None
    licence: ClassVar[str] = "LGPL 2.1."
    downloads: ClassVar[bool] = True
    working_bytes: ClassVar[int] = 30
    release: Literal[2019, 2020] = 2020

    def load_network(self) -> Network:
        from fusekit_learned.networks.sesf import Network

        return Network(RELEASES[self.release].fetch())

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network(stack)[0]

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        first_wins = _clean(self._activity(stack[0]) > self._activity(stack[1]))
        fused = feathered_blend(stack, first_wins, _feather, 2 * _FEATHER_RADIUS, truncate=True)
        return fused, (~first_wins).view(np.uint8)

    def _activity(self, source: Image) -> Floats:
        weights = np.array(SCIKIT_IMAGE_GRAY if source.shape[2] == 3 else [1])
        weights = weights / (white_level(source.dtype) * _GRAY_DEVIATION)
        gray = np.einsum("yxc,c->yx", source, weights) - _GRAY_MEAN / _GRAY_DEVIATION
        frequency = self.run_network(gray.astype(np.float32)[None, ..., None])[..., 0]
        # A box filter's running sums would leave noise where both sources are flat, and tie.
        return separable_filter(frequency, _WINDOW, _WINDOW, "zero")


def _clean(mask: Mask) -> Mask:
    min_size = SMALL_REGION * mask.size
    mask = remove_small_regions(_grow(_shrink(mask)), min_size, connectivity=4)
    return fill_small_holes(_shrink(_grow(mask)), min_size, connectivity=4)


def _shrink(mask: Mask) -> Mask:
    return np.logical_and(*(erode(mask, part) for part in _DISC))


def _grow(mask: Mask) -> Mask:
    return np.logical_or(*(dilate(mask, part) for part in _DISC))


def _feather(first_wins: Mask, first: Image, second: Image) -> Floats:
    """Add what each channel's guided filter adds to a plain smoothing of the decision."""
    composite, decision = np.where(first_wins[..., None], first, second), first_wins.astype(float)
    guides = to_planes(composite) * (255 / white_level(composite.dtype))
    smooth = box_mean(box_mean(decision, _FEATHER_RADIUS), _FEATHER_RADIUS)
    filtered = (guided_filter(g, decision, _FEATHER_RADIUS, _FEATHER_EPSILON) for g in guides)
    return sum((plane - smooth for plane in filtered), smooth)
