"""TransMEF's three kinds of damage in plain NumPy, independent of the code that trains on them."""

import numpy as np
from scipy.ndimage import gaussian_filter


def damage(image, kind, random):
    """Damage ten rectangles of an 8-bit image, one after another."""
    result = image / 255
    for _ in range(10):
        size = random.integers(1, 26, 2)
        here, there = (_rectangle(size, image.shape, random) for _ in range(2))
        if kind == "gamma":
            result[here] **= random.uniform(0, 3)
        elif kind == "shuffle":
            result[here], result[there] = result[there].copy(), result[here].copy()
        else:
            result[here] = _fourier(result[here], random)
    return result.astype(np.float32)


def repair_db(restore, images, kind, seed=0):
    """Return by how many decibels `restore` lowers the squared error, over all the images."""
    random, before, after = np.random.default_rng(seed), 0, 0
    for image in images:
        damaged = damage(image, kind, random)
        before += np.sum((damaged - image / 255) ** 2)
        after += np.sum((restore(damaged) - image / 255) ** 2)
    return 10 * np.log10(before / after)


def _rectangle(size, shape, random):
    corner = random.integers(0, np.array(shape) - size + 1)
    return tuple(slice(start, start + side) for start, side in zip(corner, size, strict=True))


def _fourier(patch, random):
    spectrum = np.fft.fft2(patch)
    amplitude, phase = gaussian_filter(np.abs(spectrum), 0.5, mode="wrap"), np.angle(spectrum)
    random.shuffle(phase.reshape(-1)[1:])
    return np.abs(np.fft.ifft2(amplitude * np.exp(1j * phase))).clip(0, 1)
