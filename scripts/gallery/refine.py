"""The halo that a pyramid leaves in an even sky, and `refine` does not."""

import numpy as np
from skimage import data

import fusekit
from fusekit.filters import gaussian_blur
from fusekit.simulate import bracket, to_light, to_srgb
from scripts.gallery.panels import save_panels

_SKY, _STONE = np.array([(0.2, 0.35, 0.65), (0.11, 0.07, 0.04)], np.float32)


def halos() -> None:
    shape = np.pad(~data.horse(), ((50, 0), (50, 50)))[:-10]
    shape[-40:] = True
    matte = gaussian_blur(shape.astype(np.float32), sigma=0.7, radius=2)[..., None]
    gravel = to_light(data.gravel()[: len(shape), : shape.shape[1], None] / np.float32(255))
    scene = to_srgb(matte * gravel * _STONE + (1 - matte) * _SKY)
    frames = bracket(scene, (-1, 3.5), noise=0.002)
    fused = {name: fusekit.fuse(frames, name) for name in ("mertens", "refine")}
    save_panels("refine", {"Dark frame": frames[0], "Bright frame": frames[1]}, fused)
