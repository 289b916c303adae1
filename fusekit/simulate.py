"""Make exposure brackets and focus stacks, whose ideal fusion is known, from photographs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusekit.errors import InputError
from fusekit.image.arrays import Image, as_image, convert, deepest, require_same_size
from fusekit.typing import FocusMap, Plane

Spread = NDArray[np.float64]
Blur = Literal["disc", "gaussian"]
Seed = int | np.random.Generator

_MIDDLE_GRAY = 0.18
_MOST_NOISE = 0.006  # A gray level and a half.


@dataclass(frozen=True, eq=False)
class Layer:
    """One flat object of a scene.

    Attributes
    ----------
    depth
        Distance in pixels of blur: a frame focused on depth d blurs it by ``abs(depth - d)``.
    matte
        H×W opacity. None means opaque, as a background is.
    """

    image: Image
    depth: float
    matte: Image | None = None


class FocusStack(NamedTuple):
    """One frame focused on each layer, the all-sharp image, and the layer seen at each pixel."""

    sources: list[Image]
    truth: Image
    focus_map: FocusMap


def bracket(
    image: Image, stops: Sequence[float] = (-2, 2), *, noise: float = 0, seed: Seed = 0
) -> list[Image]:
    """Re-expose an sRGB image by each number of stops, with clipping and Gaussian noise.

    >>> [frame.item() for frame in bracket(np.uint8([[128]]), stops=(-1, 0, 3))]
    [92, 128, 255]
    """
    image, random = as_image(image, "the image"), np.random.default_rng(seed)
    light = to_light(convert(image, np.float32))
    return [convert(_noisy(to_srgb(light * 2**ev), noise, random), image.dtype) for ev in stops]


def focus_stack(
    layers: Sequence[Layer],
    *,
    blur: Blur = "disc",
    linear_light: bool = True,
    noise: float = 0,
    seed: Seed = 0,
) -> FocusStack:
    """Photograph layers by the α-matte defocus model, once with each in focus.

    Colour and matte are blurred alike. So a blurred foreground spreads over a sharp background,
    while a blurred background never crosses the edge of a sharp foreground.

    Parameters
    ----------
    layers
        Nearest first.
    blur
        A difference in depth is the disc's radius, or the Gaussian's σ.
    linear_light
        Mix light, as a lens does, and not sRGB values.
    noise
        Standard deviation of the noise added to each frame, where white is 1.

    References
    ----------
    H. Ma, Q. Liao, J. Zhang, S. Liu, J.-H. Xue, "An α-matte boundary defocus model-based cascaded
    network for multi-focus image fusion", IEEE Transactions on Image Processing 29, 2020.

    Examples
    --------
    >>> near = Layer(np.ones((32, 32)), depth=0, matte=random_matte((32, 32)))
    >>> len(focus_stack([near, Layer(np.eye(32), depth=3)]).sources)
    2
    """
    if blur not in ("disc", "gaussian"):
        raise InputError(f"blur must be 'disc' or 'gaussian', not {blur!r}.")
    images, mattes = _checked(layers)
    dtype, random = deepest(images), np.random.default_rng(seed)
    colors = [np.atleast_3d(convert(image, np.float32)) for image in images]
    colors = [to_light(color) for color in colors] if linear_light else colors

    def photograph(radii: Sequence[float], noise: float) -> Image:
        total = np.zeros_like(colors[0])
        for color, matte, radius in reversed(list(zip(colors, mattes, radii, strict=True))):
            spread = point_spread(radius, blur)
            total = blurred(matte * color, spread) + (1 - blurred(matte, spread)) * total
        frame = _noisy(to_srgb(total) if linear_light else total, noise, random)
        return convert(frame[..., 0] if frame.shape[2] == 1 else frame, dtype)

    depths = np.array([layer.depth for layer in layers])
    uncovered = np.cumprod([np.ones_like(mattes[0]), *(1 - m for m in mattes[:-1])], axis=0)
    return FocusStack(
        sources=[photograph(abs(depths - depth), noise) for depth in depths],
        truth=photograph(0 * depths, 0),
        focus_map=(uncovered * mattes).argmax(axis=0)[..., 0].astype(np.uint16),
    )


def random_bracket(image: Image, *, seed: Seed = 0) -> list[Image]:
    """Return a dark and a bright exposure of a scene with more contrast than the photograph.

    A photograph's tones are compressed already, so they are first spread over up to twice as many
    stops. The frames lie up to 3 stops under and 5 over it.

    >>> dark, bright = random_bracket(np.uint8([[128]]))
    >>> dark.item() < 128 < bright.item()
    True
    """
    image, random = as_image(image, "the image"), np.random.default_rng(seed)
    contrast, under, over, noise = random.uniform([1, 0.5, 0.5, 0], [2, 3, 5, _MOST_NOISE]).tolist()
    light = _MIDDLE_GRAY * (to_light(convert(image, np.float32)) / _MIDDLE_GRAY) ** contrast
    # The dark frame keeps the highlights that the added contrast lifts beyond white.
    gains = _MIDDLE_GRAY ** (contrast - 1) / 2**under, 2**over
    return [convert(_noisy(to_srgb(light * gain), noise, random), image.dtype) for gain in gains]


def random_focus_pair(near: Image, far: Image, *, seed: Seed = 0) -> FocusStack:
    """Cut random shapes out of one photograph, and set them up to 8 pixels of blur before another.

    >>> len(random_focus_pair(np.ones((32, 32)), np.eye(32)).sources)
    2
    """
    random = np.random.default_rng(seed)
    cover, depth, noise = random.uniform([0.2, 1, 0], [0.8, 8, _MOST_NOISE]).tolist()
    matte = random_matte((near.shape[0], near.shape[1]), cover, seed=random)
    return focus_stack([Layer(near, 0, matte), Layer(far, depth)], noise=noise, seed=random)


def random_matte(size: tuple[int, int], cover: float = 0.4, *, seed: Seed = 0) -> Plane:
    """Return smooth blobs with sharp, antialiased edges that cover a share of H×W pixels."""
    import cv2

    random, field = np.random.default_rng(seed), np.zeros(size, np.float32)
    for cells in (4, 8, 16):
        bumps = random.standard_normal((cells, cells), np.float32) / cells**1.5
        field += cv2.resize(bumps, size[::-1], interpolation=cv2.INTER_CUBIC)
    distance = (field - np.quantile(field, 1 - cover)) / (np.hypot(*np.gradient(field)) + 1e-12)
    return (distance + 0.5).clip(0, 1).astype(np.float32)


def _checked(layers: Sequence[Layer]) -> tuple[list[Image], list[Plane]]:
    if len(layers) < 2:
        raise InputError(f"A focus stack needs at least two layers, but got {len(layers)}.")
    images, mattes = [], []
    for number, layer in enumerate(layers, start=1):
        names = ["layer 1", f"layer {number}", f"the matte of layer {number}"]
        images.append(as_image(layer.image, names[1]))
        opaque = np.ones(images[-1].shape[:2], np.float32)
        matte = opaque if layer.matte is None else as_image(layer.matte, names[2])
        require_same_size([images[0], images[-1], matte], names)
        if matte.ndim != 2:
            raise InputError(f"{names[2]} must be one plane, but has shape {matte.shape}.")
        mattes.append(convert(matte, np.float32)[..., None])
    return images, mattes


def point_spread(radius: float, blur: Blur) -> Spread:
    """Return the image of a point: an antialiased disc, or a Gaussian whose σ is `radius`."""
    if radius == 0:
        return np.ones((1, 1))
    reach = math.ceil(radius if blur == "disc" else 4 * radius)
    distance = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1])
    if blur == "disc":
        kernel = (radius + 0.5 - distance).clip(0, 1)
    else:
        kernel = np.exp(-(distance**2) / (2 * radius**2))
    return kernel / kernel.sum()


def blurred(planes: Plane, spread: Spread) -> Plane:
    import cv2

    return planes if spread.size == 1 else cv2.filter2D(planes, -1, spread).reshape(planes.shape)


def _noisy(values: Plane, noise: float, random: np.random.Generator) -> Plane:
    if noise:
        values = values + noise * random.standard_normal(values.shape, np.float32)
    return values.clip(0, 1)


def to_light(srgb: Plane) -> Plane:
    return np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)


def to_srgb(light: Plane) -> Plane:
    return np.where(light > 0.0031308, 1.055 * light.clip(0) ** (1 / 2.4) - 0.055, 12.92 * light)
