"""What `layered` does where one thing lies in front of another."""

import cv2
import numpy as np
from skimage import data

import fusekit
from fusekit import Image
from fusekit.simulate import Layer, focus_stack, random_matte
from scripts.gallery.panels import save_panels

_SIZE = 150, 180


def _row(front: Image, matte: Image, back: Image, blur: float) -> dict[str, Image]:
    frames = focus_stack([Layer(front, 0, matte), Layer(back, blur)], noise=0.003).sources
    fused = {name: fusekit.fuse(frames, name) for name in ("laplacian", "gacn", "layered")}
    return {"Focused near": frames[0], "Focused far": frames[1], **fused}


def spread_and_twigs() -> None:
    def crop(photo: Image, top: int, left: int) -> Image:
        return photo[top : top + _SIZE[0], left : left + _SIZE[1]]

    twigs = np.zeros(_SIZE, np.uint8)
    cv2.line(twigs, (45, 0), (30, 150), 255, 6, cv2.LINE_AA)
    cv2.line(twigs, (150, 0), (100, 150), 255, 16, cv2.LINE_AA)
    fur, gravel = crop(data.chelsea(), 20, 150), np.dstack([crop(data.gravel(), 0, 0)] * 3)
    save_panels(
        "layered",
        _row(fur, random_matte(_SIZE, 0.35, seed=3), crop(data.astronaut(), 290, 130), 8),
        _row(fur, twigs, gravel, 20),
    )
