"""Fuse a stack in the order of its focus, each frame only near where it is the sharpest."""

from collections.abc import Sequence

import cv2
import numpy as np

from fusekit.filters import Mask, Tile
from fusekit.fuser import Stack
from fusekit.image.arrays import Image, convert
from fusekit.threads import thread_map
from fusekit.typing import FocusMap, Plane
from fusekit_originals.layered._clue_kernels import blend_in
from fusekit_originals.layered.cells import cell_shape, enlarged, in_cells, tiles_over
from fusekit_originals.layered.compiled import Network
from fusekit_originals.layered.defocus import PATCH
from fusekit_originals.layered.pair import judge
from fusekit_originals.layered.regions import Evidence, settle
from fusekit_originals.layered.rims import without_rims
from fusekit_originals.layered.survey import Survey
from fusekit_originals.layered.view import View

_REACH, _FADE = 7, 3  # In cells.


def fuse_stack(
    network: Network, frames: Sequence[Image] | Stack, found: Survey
) -> tuple[Image, FocusMap]:
    order = found.order
    view = View.of(frames[order[0]], frames[order[-1]], len(frames), found.low, found.high)
    fusion = _Fusion(network, view, frames[order[0]], found)
    for place, index in enumerate(order):
        if len(order) == 2:  # The network can afford to see all of a pair, and knows better.
            fusion.add(frames[index], index, np.ones_like(fusion.covered), None)
        elif (peaks := (found.sharpest == place) | (found.rivals == place)).any():
            backing = np.subtract(found.sharpest == place, found.sharpest < place, dtype=np.float32)
            fusion.add(frames[index], index, _surroundings(peaks, view.scale), backing)
    return fusion.image, fusion.focus_map


def _surroundings(wins: Mask, scale: int) -> Plane:
    """Return 1 as far from a frame's cells as its blur may spread, fading to 0 beyond."""
    near = cv2.dilate(wins.view(np.uint8), np.ones((2 * scale * _REACH + 1,) * 2, np.uint8))
    return convert(cv2.blur(255 * near, (2 * _FADE + 1,) * 2), np.float32)


class _Fusion:
    """The frames so far as one image, and how far they have `covered` each cell."""

    def __init__(self, network: Network, view: View, first: Image, found: Survey) -> None:
        self._network, self._view = network, view
        self._noise, self._darkest = found.noise, found.darkest
        self.image = first.copy()
        self.focus_map = np.full(first.shape[:2], found.order[0], np.uint16)
        self.covered = np.zeros(cell_shape(first.shape), np.float32)

    def add(self, frame: Image, index: int, share: Plane, backing: Plane | None) -> None:
        """Let a frame contest the cells that it has a `share` in, and take those not covered.

        `backing` is 1 where the survey found this frame sharpest, and −1 for an earlier one.
        """
        self.image, frame = without_rims(self.image, frame)
        contest, scale = share * self.covered, self._view.scale
        evidence = np.zeros((len(Evidence._fields), *share.shape), np.float32)
        Evidence(*evidence).lean[...] = 0.5 - self.covered

        def propose(tile: Tile) -> tuple[Image, Mask]:
            old, new = self.image[tile.window], frame[tile.window]
            old = _mixed(new, old, enlarged(self.covered, tile.window))
            verdict = judge(self._network, old, new, self._view)
            evidence[:, *in_cells(tile.core)] = verdict.evidence[:, *in_cells(tile.inside)]
            image = convert(verdict.image[tile.inside], frame.dtype)
            darkest = np.tile(self._darkest, (image.shape[1], 1))  # Whole rows are much quicker.
            return np.maximum(image, darkest), verdict.second_wins[tile.inside]

        # Tiles read each other's cores, so none is written until all have been judged.
        contested = tiles_over(contest, frame.shape, scale * PATCH)
        proposals = thread_map(propose, contested)
        taken, repaired = share * (1 - self.covered), contest
        if proposals:
            won, band = settle(Evidence(*evidence), backing, scale, self._view.gain * self._noise)
            taken, repaired = taken + contest * won, contest * band

        def take(tile: Tile) -> None:
            is_plain = enlarged(repaired, tile.window)[tile.inside] <= 0.5
            self._write(tile, taken, frame[tile.core], is_plain, index)

        def repair(place: int) -> None:
            self._write(contested[place], repaired, *proposals[place], index)

        thread_map(take, tiles_over(taken, frame.shape, PATCH))
        thread_map(repair, range(len(contested)))
        self.covered = np.maximum(self.covered, share)

    def _write(self, tile: Tile, shares: Plane, image: Image, wins: Mask, index: int) -> None:
        share = enlarged(shares, tile.window)[tile.inside]
        self.image[tile.core] = _mixed(self.image[tile.core], image, share)
        np.putmask(self.focus_map[tile.core], (share > 0.5) & wins, index)


def _mixed(first: Image, second: Image, share_of_second: Plane) -> Image:
    """Blend two images, and keep the exact samples of one wherever the share is 0 or 1."""
    if share_of_second.min() == 1:
        return second
    if not share_of_second.any():
        return first
    mixed = np.array(first, order="C")
    rounding = np.float32(0 if first.dtype.kind == "f" else 0.5)
    blend_in(np.array(second, order="C"), np.ascontiguousarray(share_of_second), rounding, mixed)
    return mixed
