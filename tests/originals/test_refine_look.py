"""What a photographer sees in `refine`: shadows, colour and the `brightness` option."""

import cv2
import numpy as np
import pytest
from skimage import color, data

import fusekit
from fusekit.errors import InputError
from fusekit.image.reading import read_image
from fusekit.simulate import bracket, to_light, to_srgb
from fusekit_metrics import mef_ssim

REAL_BRACKETS = [
    "hdkai/Plasma/*/test/media/fusion",
    "Jamy-L/Pytorch-Exposure-Fusion/*/data/room",
    "vivianhylee/high-dynamic-range-image/*/example",
]


def gray(image):
    return image @ [0.299, 0.587, 0.114]


def hue_and_chroma(image):
    """CIELAB's a and b as one complex number."""
    return color.rgb2lab(image) @ [0, 1, 1j]


def camera(light):
    """A JPEG's tone curve: a toe that crushes weak channels, and a shoulder below white."""
    response = (2.2 * (light - 0.004).clip(0)) ** 1.25
    return 0.012 + 0.988 * to_srgb((1.17 * response / (1 + response)).clip(0, 1))


def room_with_a_window(scale):
    """A bracket of an evenly lit wall, and a view that has 40 times its light."""
    light = np.full((120 * scale, 180 * scale, 3), [0.02, 0.017, 0.012], np.float32)
    view = cv2.resize(data.rocket(), (80 * scale, 60 * scale), interpolation=cv2.INTER_AREA)
    light[30 * scale : 90 * scale, 70 * scale : 150 * scale] = 0.3 + 3 * to_light(view / 255)
    return [camera(light * 2.0**stops) for stops in (-2, 0.5, 3)]


@pytest.mark.parametrize("scale", [2, 6])
def test_the_wall_beside_a_window_is_even_and_far_brighter_than_in_the_middle_frame(scale):
    frames = room_with_a_window(scale)

    wall = gray(fusekit.fuse(frames, "refine"))[:, : 65 * scale]

    assert wall.min() > 1.5 * gray(frames[1][0, 0])
    assert np.ptp(wall) < np.ptp(gray(fusekit.fuse(frames, "mertens"))[:, : 65 * scale])


@pytest.mark.parametrize("tint", [(1, 0.3, 0.05), (1, 0.4, 0.15), (0.25, 0.42, 1)])
def test_a_glow_seen_nearly_black_and_clipped_gets_the_colour_of_a_frame_between(tint):
    # Warm light and blue sky, six and a half stops apart. The error is a distance in CIELAB.
    glow = np.tile(np.geomspace(0.02, 2, 300)[:, None] * tint, (100, 1, 1))
    fused = fusekit.fuse([camera(glow / 8), camera(glow * 12)], "refine")[50]

    every_exposure = camera(np.geomspace(0.01, 30, 2000)[:, None] * tint)
    as_bright = every_exposure[np.searchsorted(gray(every_exposure), gray(fused))]

    assert np.abs(hue_and_chroma(fused) - hue_and_chroma(as_bright)).max() < 12.5


@pytest.mark.parametrize("stops", [-2, -0.5, 1, 2])
def test_brightness_multiplies_the_light_of_the_darker_tones(stops):
    frames = bracket(data.coffee()[:120, :160] / 255, (-2, 0))
    plain, changed = (to_light(fusekit.fuse(frames, "refine", brightness=b)) for b in (0, stops))

    darker = (plain > 0.002) & (plain < 0.08)

    assert darker.mean() > 0.2
    np.testing.assert_allclose(changed[darker] / plain[darker], 2.0**stops, rtol=0.05)


def test_more_brightness_keeps_black_and_white_and_every_tone_between_them_apart():
    ramp = np.tile(np.arange(256, dtype=np.uint16) * 257, (8, 1))

    brighter = fusekit.fuse([ramp, ramp], "refine", brightness=2)[0].astype(int)

    assert (brighter[0], brighter[-1]) == (0, 65535)
    assert (np.diff(brighter) > 0).all()


def test_a_brightness_that_cannot_be_in_stops_is_refused():
    with pytest.raises(InputError, match=r"brightness must be .* at most 4"):
        fusekit.fuse([np.zeros((4, 4))] * 2, "refine", brightness=50)


def test_real_interiors_have_the_shadows_and_colour_of_mertens_and_more_detail(mirror):
    def measure(frames, method):
        fused = fusekit.fuse(frames, method)
        shadows = np.percentile(cv2.GaussianBlur(gray(fused), None, 2), 25)
        return shadows, np.abs(hue_and_chroma(fused[::4, ::4])).mean(), 1 - mef_ssim(fused, frames)

    ratios = []
    for folder in REAL_BRACKETS:
        if not (files := sorted(mirror.glob(f"{folder}/*"))):
            pytest.skip(f"needs {folder} in the mirror")
        frames = list(map(read_image, files))
        ratios.append(np.divide(measure(frames, "refine"), measure(frames, "mertens")))

    shadows, chroma, loss = np.mean(ratios, axis=0)
    assert shadows > 0.93
    assert chroma > 0.95
    assert loss < 0.6
