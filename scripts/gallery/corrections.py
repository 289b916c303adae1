"""What ``fusekit fuse`` makes of a bracket, and what it mends in a hand-held one."""

from collections.abc import Sequence

import numpy as np
from skimage import data, draw, transform

import fusekit
from fusekit import Image, simulate
from scripts.gallery.panels import save_panels

_STOPS = -2, 0, 2


def bracket() -> None:
    frames = _exposed(3 * [data.coffee()[40:360, 120:480]])
    panels = {f"{stops:+} EV": frame for stops, frame in zip(_STOPS, frames, strict=True)}
    save_panels("bracket", panels | {"Fused": fusekit.fuse(frames)})


def alignment() -> None:
    shakes = (-4, 3, -0.6), (0, 0, 0), (5, -2, 0.5)  # Pixels across and down, and degrees.
    frames = _exposed([_shaken(data.astronaut(), *shake)[20:340, 60:420] for shake in shakes])
    plain = fusekit.fuse(frames)
    aligned = fusekit.fuse(frames, align=True)
    save_panels(
        "alignment",
        {"The middle frame of three": frames[1], "Fused as they lie": plain, "Aligned": aligned},
    )


def deghosting() -> None:
    frames = _exposed([_with_ball(data.coffee()[40:360, 120:480], x) for x in (70, 180, 290)])
    save_panels(
        "deghosting",
        {
            "The middle frame of three": frames[1],
            "Fused as they are": fusekit.fuse(frames),
            "Deghosted": fusekit.fuse(frames, deghost=True),
        },
    )


def _exposed(views: Sequence[Image]) -> list[Image]:
    return [simulate.bracket(view, [ev])[0] for view, ev in zip(views, _STOPS, strict=True)]


def _shaken(photo: Image, across: float, down: float, degrees: float) -> Image:
    move = transform.EuclideanTransform(translation=(across, down), rotation=np.radians(degrees))
    return transform.warp(photo, move, order=3, preserve_range=True).round().astype(np.uint8)


def _with_ball(photo: Image, across: int) -> Image:
    scene = photo.copy()
    rows, columns = draw.disk((260, across), 42)
    scene[rows, columns] = data.colorwheel()[4 * (rows - 260) + 185, 4 * (columns - across) + 185]
    return scene
