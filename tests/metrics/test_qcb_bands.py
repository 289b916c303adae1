"""qcb works in bands, and drops the highest frequencies. Neither may show in its score."""

import numpy as np
import pytest
from scipy.ndimage import correlate1d
from skimage import data

from fusekit_metrics import qcb


def plain_contrast(image):
    low, high = int(image.min()), int(image.max())
    stretched = np.floor((image - float(low)) * 255 / (high - low) + 0.5)
    down, across = np.ix_(*(np.fft.fftfreq(side, 1 / side) for side in image.shape))
    radius = np.hypot(down, across) / 15
    gains = np.exp(-((radius / 15.3870) ** 2)) - 0.7622 * np.exp(-((radius / 1.3456) ** 2))
    seen = np.fft.ifft2(np.fft.fft2(stretched) * gains).real

    def blurred(sigma):
        taps = np.exp(-0.5 * (np.arange(-15, 16) / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi))
        return correlate1d(correlate1d(seen, taps, 0, mode="constant"), taps, 1, mode="constant")

    contrast = abs(blurred(2) / blurred(4) - 1)
    return contrast**3 / (contrast**2 + 1e-4)


@pytest.mark.parametrize("shape", [(40, 3001), (590, 45)])
def test_a_wide_or_tall_image_scores_as_by_the_plain_formula(shape):
    fused, *sources = (
        np.tile(photo(), (2, 6))[: shape[0], : shape[1]]
        for photo in (data.camera, data.brick, data.grass)
    )
    result, originals = plain_contrast(fused), np.array(list(map(plain_contrast, sources)))
    kept = np.minimum(originals, result) / np.maximum(originals, result)

    expected = np.average(kept, axis=0, weights=originals**2).mean()

    assert qcb(fused, sources) == pytest.approx(expected, rel=1e-8)
