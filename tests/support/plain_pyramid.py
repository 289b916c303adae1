"""Mertens' pyramids in plain float64 NumPy, as a check on the compiled ones. Axes are H, W, ..."""

import numpy as np
import scipy.ndimage

TAPS = np.array([1, 4, 6, 4, 1]) / 16


def reduce(image):
    for axis in (0, 1):
        image = scipy.ndimage.correlate1d(image, TAPS, axis, mode="reflect")
    return image[::2, ::2]


def expand(image, shape):
    padded = np.pad(image, [(1, 1)] * 2 + [(0, 0)] * (image.ndim - 2), mode="edge")
    sparse = np.zeros((2 * padded.shape[0], 2 * padded.shape[1], *image.shape[2:]))
    sparse[::2, ::2] = padded
    for axis in (0, 1):
        sparse = scipy.ndimage.correlate1d(sparse, 2 * TAPS, axis, mode="constant")
    return sparse[2 : 2 + shape[0], 2 : 2 + shape[1]]


def blend(images, weights, levels):
    shares = np.divide(weights, np.sum(weights, axis=0))[..., None]
    if levels == 1:
        return np.sum(shares * images, axis=0)
    coarse, shape = [reduce(image) for image in images], images[0].shape
    details = np.subtract(images, [expand(image, shape) for image in coarse])
    rest = blend(coarse, [reduce(share[..., 0]) for share in shares], levels - 1)
    return np.sum(shares * details, axis=0) + expand(rest, shape)
