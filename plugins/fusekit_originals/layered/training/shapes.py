"""Random outlines for the objects of training scenes."""

import cv2
import numpy as np
from numpy.random import Generator

from fusekit.typing import Plane

_SUBPIXELS = 3


def random_outline(random: Generator, photo: Plane) -> Plane:
    """Return an H×W matte for a photograph: blobs, polygons, stalks or one of its own contours."""
    side, kind = len(photo), random.random()
    if kind < 0.2:  # Real objects are mostly larger than a scene, and end in one gentle curve.
        matte = _above(smooth_field(random, side, 2), random.uniform(0.02, 0.98))
    elif kind < 0.52:
        matte = _above(_rough_field(random, side), random.uniform(0.15, 0.7))
    elif kind < 0.6:
        tones = cv2.GaussianBlur(photo @ random.standard_normal(3, np.float32), (0, 0), 2.5)
        field = tones / (tones.std() + 1e-6) + smooth_field(random, side, 3)
        matte = _above(field, random.uniform(0.15, 0.6))
    else:
        matte = _drawn(random, side)
    if random.random() < 0.12:
        matte = 1 - matte
    return _finished_edge(random, matte)


def random_strands(random: Generator, side: int) -> Plane:
    """Return the matte of a few twigs, 4 to 28 pixels wide, or of many hairs."""
    fine, is_hair = side * _SUBPIXELS, random.random() < 0.3
    canvas, along = np.zeros((fine, fine), np.uint8), np.linspace(-1, 1, 12)[:, None]
    for _ in range(random.integers(2, 14) if is_hair else random.integers(1, 4)):
        angle = random.uniform(0, np.pi)
        length = fine * random.uniform(0.1, 0.6 if is_hair else 1.2)
        heading, bend = length * np.array([np.cos(angle), np.sin(angle)]), random.normal(0, 0.15, 2)
        joints = fine * random.uniform(0.1, 0.9, 2) + along * heading + along**2 * bend * length
        width = random.uniform(0.7, 3.5) if is_hair else 4 * 7 ** random.random()
        cv2.polylines(canvas, [joints.astype(np.int32)], False, 255, round(_SUBPIXELS * width))
    matte = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)
    return _finished_edge(random, matte)


def _finished_edge(random: Generator, matte: Plane) -> Plane:
    edge = random.random()
    if edge < 0.25:
        return matte.round()
    return cv2.GaussianBlur(matte, (0, 0), random.uniform(0.4, 1.3)) if edge < 0.55 else matte


def smooth_field(random: Generator, side: int, cells: int) -> Plane:
    bumps = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(bumps, (side, side), interpolation=cv2.INTER_CUBIC)


def _rough_field(random: Generator, side: int) -> Plane:
    first, fall = int(random.integers(2, 6)), random.uniform(1.1, 2.8)
    octaves = [smooth_field(random, side, first << n) * 2 ** (-fall * n) for n in range(3)]
    return np.array(octaves).sum(axis=0, dtype=np.float32)


def _above(field: Plane, cover: float) -> Plane:
    height = field - np.float32(np.quantile(field[::4, ::4], 1 - cover))
    return (height / (cv2.magnitude(*np.gradient(field)) + 1e-9) + 0.5).clip(0, 1)


def _drawn(random: Generator, side: int) -> Plane:
    fine = side * _SUBPIXELS
    canvas = np.zeros((fine, fine), np.uint8)
    for kind in random.random(random.integers(1, 5)):
        centre, extent = random.uniform(0, fine, 2), fine * random.uniform(0.06, 0.6, 2)
        if kind < 0.35:
            angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(3, 10)))
            lengths = 1.4 * extent[0] * random.uniform(0.4, 1, len(angles))
            corners = centre + (lengths * [np.cos(angles), np.sin(angles)]).T
            cv2.fillPoly(canvas, [corners.astype(np.int32)], 255)
        elif kind < 0.5:
            turn = random.choice([0, random.uniform(0, 90)])
            cv2.fillPoly(canvas, [cv2.boxPoints((centre, 2 * extent, turn)).astype(np.int32)], 255)
        elif kind < 0.75:
            cv2.ellipse(canvas, (centre, 2 * extent, random.uniform(0, 180)), 255, cv2.FILLED)
        else:
            joints = random.uniform(-0.2, 1.2, (random.integers(2, 4), 2)) * fine
            width = round(_SUBPIXELS * 1.5 * 12 ** random.random())
            cv2.polylines(canvas, [joints.astype(np.int32)], False, 255, width)
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / np.float32(255)
