"""Divide a pair into regions that one frame has to itself, and the bands between them.

The network sees a hundred pixels, so on a plain surface it wavers. Its fusion is therefore used
only along boundaries that matter. Everywhere else a clean pair gives exactly one frame.
"""

from typing import NamedTuple

import cv2
import numpy as np

from fusekit.filters import Mask
from fusekit.typing import Plane
from fusekit_originals.layered.cells import CELL

_LEAST_EVIDENCE = 0.3 / CELL**2
_DECISIVE_SHARE = 0.01  # Of all the evidence, however little that is.
_THIN_EVIDENCE = 0.002  # In one cell, of an object too thin to win it.
_BACKING = 2.5  # In logits.
_LEAST_GAP = 0.01  # Frames that are closer than this need no repair.
_SPARE, _FADE = 4, 6  # Pixels of a band beyond the radius of the blur.
_WIDE_FADE = 15  # In cells.
_QUIET, _NOISY = 0.003, 0.004  # Of gray. 0.004 is a level and a half in each channel.


class Evidence(NamedTuple):
    """What the network found in each cell.

    Attributes
    ----------
    lean
        How sure it is that the second frame is the sharper, roughly in logits.
    for_first, for_second
        The squared error that overruling this frame would cost, times the network's confidence.
    gap, power
        The mean difference between the frames without their flicker, and its square with it.
    radius
        Of the blur, in pixels.
    """

    lean: Plane
    for_first: Plane
    for_second: Plane
    gap: Plane
    power: Plane
    radius: Plane


def settle(
    evidence: Evidence, backing: Plane | None, scale: int, noise: float
) -> tuple[Plane, Plane]:
    """Return the second frame's share of each cell, and the network's, which overrules it.

    In a stack, `backing` is a second opinion: 1 for the second frame, −1 for the first, or 0.
    """
    wins, band = _regions(evidence, np.zeros((), np.float32) if backing is None else backing, scale)
    # Where the frames differ mostly in their shading, a seam would show, and a wide fade does not.
    fade = cv2.GaussianBlur(
        255 * wins.view(np.uint8), (_WIDE_FADE * scale | 1,) * 2, 0
    ) / np.float32(255)
    power = cv2.GaussianBlur(evidence.power, (0, 0), 1) + 1e-12
    plainness = (2 - 5 * cv2.blur(evidence.gap, (5, 5)) / np.sqrt(power)).clip(0, 1)
    share, band = wins + plainness * (fade - wins), band.clip(0, 1) * (1 - plainness)
    if backing is None:
        # The network also lowers strong noise, which would show as stripes if it did so in bands.
        noise = min(noise, float(np.sqrt(evidence.power.mean() / 2)))
        noisiness = (noise - _QUIET) / (_NOISY - _QUIET)
        return share, np.maximum(band, noisiness).clip(0, 1)
    # Doing that frame after frame would blur. So frames that differ only by noise are averaged.
    losers_share = noise**2 / power
    return share + (1 - 2 * share) * losers_share.clip(0, 0.49), band


def _regions(evidence: Evidence, backing: Plane, scale: int) -> tuple[Mask, Plane]:
    lean, for_first, for_second, gap, _, radius = evidence
    least = min(_LEAST_EVIDENCE * scale**2, _DECISIVE_SHARE * (for_first.sum() + for_second.sum()))
    wins = lean + _BACKING * backing > 0
    wins = ~_without_weak(~wins, for_first + least * (backing < 0), least)
    wins = _without_weak(wins, for_second + least * (backing > 0), least)

    is_edge = cv2.morphologyEx(wins.view(np.uint8), cv2.MORPH_GRADIENT, None) > 0
    is_edge &= gap > _LEAST_GAP
    is_edge |= np.where(wins, for_first, for_second) > _THIN_EVIDENCE
    cells_away = cv2.distanceTransform((~is_edge).view(np.uint8), cv2.DIST_L2, 3).clip(0, 1000)
    return wins, (radius + scale * _SPARE - CELL * cells_away) / (scale * _FADE)


def _without_weak(mask: Mask, evidence: Plane, least: float) -> Mask:
    _, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    is_strong = np.bincount(labels.ravel(), evidence.ravel()) >= least
    return mask & is_strong[labels]
