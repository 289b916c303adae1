"""Training scenes: the α-matte model of `fusekit.simulate`, with the faults of real cameras."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fusekit.image.arrays import Image, convert
from fusekit.simulate import Spread, blurred, point_spread, to_light, to_srgb
from fusekit.typing import Plane
from fusekit_originals.layered.training.shapes import random_outline, random_strands, smooth_field

_MARGIN = 6  # Cut off at the end, so that blur also comes from beyond the frame.
_KEPT_NOISE = 0.003  # The truth keeps this much noise, so that clean frames are not smoothed.


class Scene(NamedTuple):
    """Two frames, their ideal fusion, and the share of each pixel that is sharper in the first."""

    first: Plane
    second: Plane
    truth: Plane
    share: Plane


class _Layer(NamedTuple):
    light: Plane
    cover: Plane

    def over(self, behind: Plane) -> Plane:
        return np.add(self.light, (1 - self.cover) * behind)


def random_scene(random: Generator, photos: Sequence[Plane], side: int, ideal: float) -> Scene:
    """Make a scene of `side` pixels from three square RGB photographs.

    `ideal` is the chance that its layers are free of glare and drift.
    """
    kind, wide = random.random(), side + 2 * _MARGIN
    if kind < 0.28:
        back = _view(random, photos[0], wide, is_busy=random.random() < 0.7)
        views = [back, _plainer(random, _view(random, photos[1], wide))]
        scene = _layers(random, views, is_ideal=random.random() < ideal, is_thin=True)
    elif kind < 0.76:
        views = [_view(random, photo, wide) for photo in photos]
        scene = _layers(random, views, is_ideal=random.random() < ideal, is_thin=False)
    elif kind < 0.9:
        is_busy = random.random() < 0.6
        scene = _cut_out(random, *(_view(random, photo, wide, is_busy) for photo in photos[:2]))
    elif kind < 0.99:
        scene = _surface(random, _view(random, photos[0], wide))
    else:
        view = _view(random, photos[0], wide)
        scene = Scene(view, view, view, np.full_like(view[..., :1], 0.5))
    inside = slice(_MARGIN, -_MARGIN)
    first, second, truth, share = _recorded(random, Scene(*(x[inside, inside] for x in scene)))
    if random.random() < 0.5:
        return Scene(second, first, truth, 1 - share)
    return Scene(first, second, truth, share)


def _view(random: Generator, photo: Plane, side: int, is_busy: bool = False) -> Plane:
    """Small photographs are sharper per pixel than any camera's frames, so most are enlarged."""
    zoom = max(1, 4 ** random.uniform(-0.4, 1) if random.random() < 0.85 else 12)
    zoom = random.uniform(0.7, 1.3) if is_busy else zoom
    extent = min(round(side / zoom), len(photo))
    top, left = random.integers(len(photo) - extent + 1, size=2)
    crop = np.rot90(photo[top : top + extent, left : left + extent], int(random.integers(4)))
    view = cv2.resize(crop, (side, side), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    if random.random() < (0.15 if is_busy else 0.45):
        contrast, tint = 1 - 0.95 * random.random(), random.random() * random.uniform(0.4, 1, 3)
        mixing = np.c_[contrast * np.eye(3)[random.permutation(3)], (1 - contrast) * tint]
        view = cv2.transform(view, mixing)
    if zoom > 1.5 and random.random() < 0.6:  # A plain surface in focus still shows its grain.
        grain = (
            0.012
            * random.random() ** 2
            * smooth_field(random, side, int(random.integers(30, side)))
        )
        view = (view + grain[..., None]).clip(0, 1)
    return view


def _plainer(random: Generator, view: Plane) -> Plane:
    """Mostly, give a view one colour and little detail, as a twig has."""
    if random.random() < 0.25:
        return view
    color = random.uniform(0.1, 0.85) + random.uniform(0, 0.25) * random.standard_normal(3)
    grain = 0.03 * random.random() ** 2 * smooth_field(random, len(view), len(view) // 2)
    detail = 0.6 * random.random() ** 2 * (view - view.mean(axis=(0, 1))) + grain[..., None]
    return np.add(color.clip(0.03, 0.95), detail, dtype=np.float32).clip(0, 1)


def _layers(random: Generator, views: Sequence[Plane], is_ideal: bool, is_thin: bool) -> Scene:
    """Photograph one or two objects before a background. Each is sharper in one of the frames."""
    is_linear, radius = random.random() < 0.85, _radius(random)
    if is_thin and random.random() < 0.7:
        radius = random.uniform(6, 26)
    lens = _lens(random, discs=0.85 if is_ideal else 0.5)
    sharp_in = [1, 0] if random.random() < 0.75 else [1, random.integers(2), random.random() < 0.25]
    if random.random() < 0.07:
        views = [views[0]] * len(views)
    # In a stack, one of the pair is a fusion, which may hold a layer almost as sharp as the other.
    settled = random.integers(2) if random.random() < 0.2 else None
    glare = 1 if is_ideal or random.random() < 0.5 else random.uniform(1, 5)
    first = second = truth = share = np.zeros_like(views[0][..., :1])
    for depth, (view, frame) in enumerate(zip(views, sharp_in, strict=False)):
        color = to_light(view) if is_linear else view
        if glare > 1:  # A clipped highlight was brighter than white, and its disc shows it.
            color = color * (1 + (glare - 1) * (5 * color - 4).clip(0, 1))
        matte = _matte(random, view, is_thin) if depth else np.ones_like(view[..., :1])
        # A layer may be sharp in neither frame, and its truth is then the less blurred of the two.
        least = 0 if random.random() < (0.9 if is_ideal else 0.5) else 4 * random.random() ** 2
        most = radius * (1 if is_ideal and random.random() < 0.6 else 1.6 ** random.uniform(-1, 1))
        most *= random.random() ** 2 if depth == settled else 1
        spreads = [point_spread(least, "disc"), lens(least + most)]
        if not is_ideal:
            spreads[1] = _drifted(random, spreads[1], most)
        sharp, soft = (
            _Layer(blurred(color * matte, spread), blurred(matte, spread) if depth else matte)
            for spread in spreads
        )
        first, second = (
            (soft if frame else sharp).over(first),
            (sharp if frame else soft).over(second),
        )
        truth = sharp.over(truth)
        share = _Layer(0 * sharp.cover if frame else sharp.cover, sharp.cover).over(share)
    images = [to_srgb(image) if is_linear else image for image in (first, second, truth)]
    first, second, truth = (image.clip(0, 1) for image in images)
    return Scene(first, second, truth, share)


def _matte(random: Generator, view: Plane, is_thin: bool) -> Plane:
    matte = random_strands(random, len(view)) if is_thin else random_outline(random, view)
    is_sheer = not is_thin and random.random() < 0.06  # As a wing is.
    return matte[..., None] * (random.uniform(0.2, 0.7) if is_sheer else 1)


def _cut_out(random: Generator, view: Plane, other: Plane) -> Scene:
    """Blur one picture on either side of an outline that hides nothing, and may be an object's."""
    share = random_outline(random, view)[..., None]
    if random.random() < 0.6:
        matte = np.roll(share, random.normal(0, 1.5, 2).round().astype(int), axis=(0, 1))
        view = view + blurred(matte, point_spread(0.6, "gaussian")) * (other - view)
    share = share.round() if random.random() < 0.6 else share
    detail = view - blurred(view, _lens(random, discs=0.2)(_radius(random)))
    return Scene(view - (1 - share) * detail, view - share * detail, view, share)


def _surface(random: Generator, view: Plane) -> Scene:
    """Blur one photograph by a depth that varies smoothly."""
    lens, radius = _lens(random, discs=0.5), _radius(random)
    slope = random.uniform(0.1, 0.7) * smooth_field(random, len(view), int(random.integers(2, 4)))
    depth = (random.uniform(0, 1) + slope[..., None]).clip(-0.3, 1.3)
    knots = np.array([0, 0.15, 0.35, 0.7, 1.3], np.float32)
    levels = [blurred(view, lens(knot * radius)) for knot in knots]

    def photograph(distance: Plane) -> Plane:
        shares = ((distance - near) / (far - near) for near, far in pairwise(knots))
        steps = zip(shares, levels, levels[1:], strict=False)
        return view + sum(share.clip(0, 1) * (softer - soft) for share, soft, softer in steps)

    first, second = photograph(abs(depth)), photograph(abs(1 - depth))
    share = (0.5 + 8 * (0.5 - depth)).clip(0, 1)
    return Scene(first, second, second + share * (first - second), share)


def _lens(random: Generator, discs: float) -> Callable[[float], Spread]:
    """Choose how a point spreads: as a disc with a hard, plain or soft rim, or as a Gaussian."""
    is_disc, rim = random.random() < discs, random.random()

    def spread(radius: float) -> Spread:
        if not is_disc and rim < 0.7:
            return point_spread(min(radius / 2, 7), "gaussian")
        disc = point_spread(radius, "disc")
        if not is_disc:
            disc = cv2.GaussianBlur(np.pad(disc, 3), (0, 0), 0.5 + radius / 8)
        elif rim < 0.25:
            disc = (disc >= disc.max() / 2).astype(np.float64)
        return disc / disc.sum()

    return spread


def _radius(random: Generator) -> float:
    return random.uniform(2.5, 10) if random.random() < 0.5 else 26 ** random.random() ** 0.8


def _drifted(random: Generator, spread: Spread, radius: float) -> Spread:
    """A lens changes its magnification as it refocuses, which moves the blurred image."""
    drift = np.rint(random.normal(0, 0.4 + 0.2 * radius, 2)).astype(int)
    return np.pad(spread, [(max(2 * shift, 0), max(-2 * shift, 0)) for shift in drift])


def _recorded(random: Generator, scene: Scene) -> Scene:
    """Add flicker, noise and compression to the frames, and to the truth what is to stay."""
    *frames, truth, share = scene
    if random.random() < 0.1:
        *frames, truth = (cv2.transform(x, np.full((3, 3), 1 / 3)) for x in (*frames, truth))
    is_gray = np.array_equal(truth[..., 0], truth[..., 1])
    if random.random() < 0.25:
        gain: Image = (
            1 + random.normal(0, 0.06) + random.normal(0, 0.025, 1 if is_gray else 3)
        ).astype(np.float32)
        frames[0], truth = frames[0] * gain, truth * (1 + share * (gain - 1))
    noise = 0.022 * random.random() ** 2.2
    quality = int(random.integers(65, 99)) if random.random() < 0.35 else 0
    recorded = []
    for frame, weight in zip(frames, (share, 1 - share), strict=True):
        # What a stack has fused so far is less noisy than its next frame.
        strength = noise * (1 if random.random() < 0.92 else random.random())
        grain = random.standard_normal((*frame.shape[:2], 1 if is_gray else 3), np.float32)
        levels = convert(frame + strength * grain, np.uint8)
        if quality:
            code = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            levels = cv2.imdecode(code, cv2.IMREAD_COLOR)
        recorded.append(convert(levels, np.float32))
        kept = 1 if quality or noise < _KEPT_NOISE else (_KEPT_NOISE / noise) ** 2
        truth = truth + kept * weight * (recorded[-1] - frame)
    return Scene(recorded[0], recorded[1], truth.clip(0, 1), share.astype(np.float32))
