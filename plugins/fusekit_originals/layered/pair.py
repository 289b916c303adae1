"""Pass two frames through the network."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.filters import Mask
from fusekit.image.arrays import Image, convert
from fusekit.typing import Plane
from fusekit_originals.layered._clue_kernels import add_terms
from fusekit_originals.layered.cells import cell_shape, resized
from fusekit_originals.layered.clues import gains, study
from fusekit_originals.layered.compiled import LEAST_SIDE, Network
from fusekit_originals.layered.defocus import PATCH
from fusekit_originals.layered.regions import Evidence
from fusekit_originals.layered.view import View

_FLICKER_SIDE = 49  # A difference that is even over this many pixels is not one of focus.


class Verdict(NamedTuple):
    """The fusion of a pair, where the second frame is the sharper, and `Evidence` by cell."""

    image: Plane
    second_wins: Mask
    evidence: Plane


def judge(network: Network, first: Image, second: Image, view: View) -> Verdict:
    """Take two H×W×C frames of any size."""
    (height, width, channels), scale = first.shape, view.scale
    frames = [view.stretched(_whole_patches(frame, scale)) for frame in (first, second)]
    shape = frames[0].shape[:2]
    small = [resized(frame, (shape[0] // scale, shape[1] // scale)) for frame in frames]
    clues = study(*small)
    outputs, fused = network(clues.features), clues.mean
    add_terms(clues.terms, outputs, fused)
    first_gain, second_gain = gains(outputs)
    if scale > 1:
        fused = _with_lost_detail(fused, (first_gain, second_gain), small, frames)

    # The fusion can keep a small object that the logit overlooks, so both have a say.
    lean: Plane = np.subtract(2 * (second_gain - first_gain), outputs[..., -1] / 2)
    flicker = cv2.blur(clues.terms[0], (_FLICKER_SIDE, _FLICKER_SIDE))
    gap = cv2.cvtColor(cv2.absdiff(clues.terms[0], flicker), cv2.COLOR_RGB2GRAY)
    at_stake = (np.abs(lean) - 1).clip(0) * gap * gap
    evidence = Evidence(
        lean=lean,
        for_first=at_stake * (lean <= 0),
        for_second=at_stake * (lean > 0),
        gap=gap,
        power=cv2.cvtColor(clues.terms[0], cv2.COLOR_RGB2GRAY) ** 2,
        radius=scale * clues.radius,
    )
    rows, columns = cell_shape(first.shape)
    return Verdict(
        view.restored(fused[:height, :width, :channels]),
        resized(outputs[..., -1], shape)[:height, :width] < 0,
        np.stack([resized(plane, cell_shape(shape))[:rows, :columns] for plane in evidence]),
    )


def _whole_patches(frame: Image, scale: int) -> Plane:
    below, beside = (
        max(-side % (scale * PATCH), scale * LEAST_SIDE - side) for side in frame.shape[:2]
    )
    padded = cv2.copyMakeBorder(frame, 0, below, 0, beside, cv2.BORDER_REFLECT_101)
    padded = convert(padded, np.float32)
    return padded if frame.shape[2] == 3 else cv2.cvtColor(padded, cv2.COLOR_GRAY2RGB)


def _with_lost_detail(
    fused: Plane, frame_gains: Sequence[Plane], small: Sequence[Plane], frames: Sequence[Plane]
) -> Plane:
    """Enlarge a fusion, and add the detail that shrinking took from each frame, at its gain."""
    shape = frames[0].shape
    fused = resized(fused, shape)
    for gain, reduced, frame in zip(frame_gains, small, frames, strict=True):
        add_terms((frame - resized(reduced, shape))[None], resized(gain, shape)[..., None], fused)
    return fused
