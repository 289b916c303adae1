"""Pass two frames through the network."""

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
from fusekit_originals.layered.occlusion import make_opaque
from fusekit_originals.layered.regions import Evidence
from fusekit_originals.layered.view import View

_FLICKER_SIDE = 49  # A difference that is even over this many pixels is not one of focus.
_FAINT, _MOST_LEAD = 1e-6, 16  # Powers of detail.


class Verdict(NamedTuple):
    """The fusion of a pair, where the second frame is the sharper, and `Evidence` by cell."""

    image: Plane
    second_wins: Mask
    evidence: Plane


def judge(network: Network, first: Image, second: Image, view: View) -> Verdict:
    """Take two H×W×C frames of any size."""
    (height, width, channels), scale = first.shape, view.scale
    frames = [_whole_patches(frame, scale) for frame in (first, second)]
    shape = frames[0].shape[:2]
    small = [_as_shown(resized(x, (shape[0] // scale, shape[1] // scale)), view) for x in frames]
    unseen = [
        _as_shown(frame, view) - resized(shown, shape)
        for frame, shown in zip(frames, small, strict=True)
        if scale > 1
    ]
    powers = [resized(cv2.cvtColor(x, cv2.COLOR_RGB2GRAY) ** 2, small[0].shape) for x in unseen]
    clues = study(small[0], small[1], powers)
    outputs, fused = network(clues.features), clues.mean
    make_opaque(outputs, clues)
    add_terms(clues.terms, outputs, fused)
    first_gain, second_gain = gains(outputs)
    if unseen:
        fused = resized(fused, shape)
        for gain, detail in zip(_fine_gains(first_gain, second_gain, *powers), unseen, strict=True):
            add_terms(detail[None], resized(gain, shape)[..., None], fused)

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


def _whole_patches(frame: Image, scale: int) -> Image:
    below, beside = (
        max(-side % (scale * PATCH), scale * LEAST_SIDE - side) for side in frame.shape[:2]
    )
    return cv2.copyMakeBorder(frame, 0, below, 0, beside, cv2.BORDER_REFLECT_101)


def _as_shown(frame: Image, view: View) -> Plane:
    colors = frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
    return view.stretched(convert(colors, np.float32))


def _fine_gains(
    first_gain: Plane, second_gain: Plane, first_power: Plane, second_power: Plane
) -> tuple[Plane, Plane]:
    """Weigh the detail that the network did not see. Where it wavers, the stronger detail wins."""
    first, second = (cv2.blur(power, (3, 3)) + _FAINT for power in (first_power, second_power))
    lead = (first / second).clip(1 / _MOST_LEAD, _MOST_LEAD)
    first, second = lead * (first_gain + 0.02) ** 2, (second_gain + 0.02) ** 2
    total = (first_gain + second_gain).clip(1) / (first + second)
    return first * total, second * total
