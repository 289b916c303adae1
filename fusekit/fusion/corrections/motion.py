"""Decide whether and how a frame moved against its neighbour, by what remains after each model."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, inf, prod
from typing import NamedTuple

import numpy as np

from fusekit.fusion.corrections.registration import Pair
from fusekit.fusion.corrections.tracking import Match, Matrix, Motion, corners, largest_move, moved

# Unrelated photographs correlate up to 0.26, and the blurriest pair of MFIFB 0.34. Noise in small
# frames goes higher, by chance.
_LEAST_CORRELATION, _BEYOND_CHANCE = 0.3, 0.45
# Standard errors of a corner, in pixels. The true error can be three times as large.
_MOST_DOUBT = {"shift": 0.3, "similarity": 0.1, "homography": 0.3}
# Between neighbours: how far a corner may move around the centre, and the centre itself, as shares
# of the half diagonal. The first is a turn of 11°, or a change of scale of 20%.
_MOST_DISTORTION, _MOST_SHIFT = 0.2, 0.5
# Shares of the misfit that remain. A wider model always takes a little, hence its margin.
_FAINT_GAIN, _CLEAR_GAIN, _MODEL_GAIN, _PLAIN_GAIN = 0.97, 0.88, 0.8, 0.6
_CONTRADICTION = 1.1
_STILL = np.eye(3)
# Pixels. A bracket's frames are mixed everywhere, and a focus stack's only meet at seams.
_LEAST_BRACKET_MOVE, _LEAST_FOCUS_MOVE = 0.75, 1.5


@dataclass(frozen=True, kw_only=True)
class Rules:
    """How the frames of one stack are judged.

    Attributes
    ----------
    motion
        The model, if the user stated one. It is then applied whatever it gains.
    bracketed
        Whether the frames differ in exposure. A motion must then hold at the corners, since
        clipping hides detail that the result will show. Otherwise it must not be defocus.
    demanded
        Whether the user asked for alignment. Frames that show nothing to align by are then refused.
    one_file
        Whether the frames are the slices of one file. A microscope's slices show different things,
        which may lean, so only a plain shift counts, and none is refused.
    """

    motion: Motion | None = None
    bracketed: bool = True
    demanded: bool = True
    one_file: bool = False


class Link(NamedTuple):
    """The motion between two neighbours, the share of their misfit that it leaves, or a fault."""

    matrix: Matrix = _STILL
    motion: Motion | None = None
    remains: float = 1
    fault: str | None = None


def has_moved(links: Sequence[Link], pixels: float, rules: Rules) -> bool:
    """Tell whether a stack is worth resampling, if its frames lie so far from the reference.

    The smaller the move, the plainer it must be in what remains.
    """
    shares = [each.remains for each in links]
    least = _LEAST_BRACKET_MOVE if rules.bracketed else _LEAST_FOCUS_MOVE
    least = 0 if rules.demanded else least
    is_plain = min(shares) < _PLAIN_GAIN and pixels > least / 2
    is_clear = min(shares) < _CLEAR_GAIN and pixels > least
    drifts = prod(shares) < _PLAIN_GAIN and pixels > 4 * least  # By many faint steps.
    is_wanted = bool(rules.motion) or (rules.demanded and rules.bracketed)
    return is_wanted or is_plain or (not rules.one_file and (is_clear or drifts))


def link(pair: Pair, shape: tuple[int, ...], rules: Rules) -> Link:
    motion = rules.motion or ("shift" if rules.one_file else "similarity")
    match = pair.register(motion)
    fault = _fault(match, motion, shape, rules)
    if rules.motion:
        return Link(match.matrix, motion, 0, fault)
    if not rules.demanded and not _can_tell(pair, match, rules):
        return Link()
    if match.correlation < _LEAST_CORRELATION:
        return Link() if rules.one_file else Link(fault=fault)

    def remains(matrix: Matrix, rival: Matrix = _STILL) -> float:
        return _remains(pair, matrix, rival, shape, rules)

    if remains(match.matrix) > (_CLEAR_GAIN if fault else _FAINT_GAIN):
        return Link()
    if rules.one_file:
        return Link() if fault else Link(match.matrix, motion, remains(match.matrix))
    wider = pair.register("homography")
    is_needed = remains(wider.matrix, match.matrix) < _MODEL_GAIN
    if is_needed and not _fault(wider, "homography", shape, rules):
        return Link(wider.matrix, "homography", remains(wider.matrix))
    if not fault:
        return Link(match.matrix, motion, remains(match.matrix))
    # Detail in one small patch fixes a shift, and nothing more.
    plain = pair.register("shift")
    is_enough = remains(match.matrix, plain.matrix) >= _MODEL_GAIN
    if is_enough and not _fault(plain, "shift", shape, rules):
        return Link(plain.matrix, "shift", remains(plain.matrix))
    return Link(fault=fault)


def _can_tell(pair: Pair, match: Match, rules: Rules) -> bool:
    """Blank and noisy frames show no motion. Nor does one scale tell motion from defocus."""
    if pair.coarsest_pixel == 1 and not rules.bracketed:
        return False
    return match.correlation >= _BEYOND_CHANCE or pair.has_structure()


def _remains(
    pair: Pair, matrix: Matrix, rival: Matrix, shape: tuple[int, ...], rules: Rules
) -> float:
    """Return the share of the rival's misfit that a motion leaves, at the scale that shows it best.

    Defocus displaces fine edges and leaves the coarse ones. A true motion moves both alike.
    """
    shares = pair.misfits(matrix) / pair.misfits(rival)
    is_visible = largest_move(matrix @ np.linalg.inv(rival), shape) > pair.coarsest_pixel
    if not rules.bracketed and shares[0] > (_CLEAR_GAIN if is_visible else _CONTRADICTION):
        return 1
    return float(shares.min())


def _fault(match: Match, motion: Motion, shape: tuple[int, ...], rules: Rules) -> str | None:
    # Exposure, unlike blur, leaves the detail alike, so more can be asked of a bracket.
    least = _BEYOND_CHANCE if rules.bracketed and not rules.demanded else _LEAST_CORRELATION
    if not match.correlation >= least:
        return "they have too little detail in common"
    moves = (moved(match.matrix, corners(shape)) - corners(shape)) / (hypot(*shape[:2]) / 2)
    shift = moves.mean(axis=1, keepdims=True)
    if np.hypot(*shift) > _MOST_SHIFT or np.hypot(*(moves - shift)).max() > _MOST_DISTORTION:
        return f"a move of {largest_move(match.matrix, shape):.0f} pixels is implausible"
    # Nothing else pins down a perspective, so it is never chosen on less.
    is_held = rules.bracketed or (motion == "homography" and not rules.motion)
    if match.doubt > (_MOST_DOUBT[motion] if is_held else inf):
        return "the detail that they share does not fix the corners to a fraction of a pixel"
    return None
