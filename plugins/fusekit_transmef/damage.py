"""The three kinds of damage that TransMEF learns to repair, made for a whole batch at once.

Rectangles differ in size, so each is held in the corner of a 25×25 window. All are cut from the
undamaged image, and where they overlap the later one covers the earlier.
"""

import math
from typing import Literal, NamedTuple, TypeAlias

import torch
from torch import Tensor

from fusekit.nn.training.random_stream import RandomStream

Damage: TypeAlias = Literal["gamma", "fourier", "shuffle", "none"]

_RECTANGLES_PER_PIXEL = 10 / 256**2
_WINDOW = 25
_MOST_SWAP_ROUNDS = 5
_SPECTRUM_SIGMA, _LEAST_SIGMA = 0.5, 0.3


class _Rectangles(NamedTuple):
    pixels: Tensor  # N×R×25×25 indices into the flattened image.
    inside: Tensor  # Which of them belong to the rectangle.


def damage(planes: Tensor, kind: Damage, random: RandomStream, scrambled: float = 0) -> Tensor:
    """Damage N×H×W planes in rectangles with sides of 1 to 25 pixels: ten in 256×256 pixels.

    Parameters
    ----------
    scrambled
        The share of Fourier rectangles whose phases are shuffled freely, all but the mean's, and
        whose amplitudes are blurred by a σ of 0.3 to 0.5. In the others σ is 0.5 and neighbouring
        bins swap phases, as in the authors' release.
    """
    if kind == "none":
        return planes
    count = max(round(_RECTANGLES_PER_PIXEL * planes[0].numel()), 1)
    sides = 1 + random.below(_WINDOW, count, 2)
    here = _place(sides, planes, random)
    content = _cut(planes, here)
    if kind == "gamma":
        return _paste(planes, here, content ** random.uniform(count, 1, 1, high=3))
    if kind == "fourier":
        return _paste(planes, here, _disturb_spectrum(content, sides, random, scrambled))
    there = _place(sides, planes, random)
    return _paste(_paste(planes, here, _cut(planes, there)), there, content)


def _place(sides: Tensor, planes: Tensor, random: RandomStream) -> _Rectangles:
    steps = torch.arange(_WINDOW, device=planes.device)
    rows, columns = (
        random.below(length - side + 1, sides.shape[1])[..., None]
        + steps.minimum(side[..., None] - 1)
        for length, side in zip(planes.shape[1:], sides.unbind(2), strict=True)
    )
    return _Rectangles(rows[..., :, None] * planes.shape[2] + columns[..., None, :], _inside(sides))


def _inside(sides: Tensor) -> Tensor:
    rows, columns = (torch.arange(_WINDOW, device=sides.device) < sides[..., None]).unbind(2)
    return rows[..., :, None] & columns[..., None, :]


def _cut(planes: Tensor, where: _Rectangles) -> Tensor:
    return planes.flatten(1).gather(1, where.pixels.flatten(1)).view(where.pixels.shape)


def _paste(planes: Tensor, where: _Rectangles, content: Tensor) -> Tensor:
    # Writing twice to one pixel is a race on a GPU, so each pixel first picks its last writer.
    order = torch.arange(content[0].numel(), device=planes.device)
    writers = torch.where(where.inside.flatten(1), order, -1)
    last = torch.full_like(planes.flatten(1), -1, dtype=torch.long)
    last.scatter_reduce_(1, where.pixels.flatten(1), writers, "amax")
    pasted = content.flatten(1).gather(1, last.clamp_min(0))
    return torch.where(last >= 0, pasted, planes.flatten(1)).view(planes.shape)


def _disturb_spectrum(
    content: Tensor, sides: Tensor, random: RandomStream, scrambled: float
) -> Tensor:
    """Blur the amplitudes and shuffle the phases. Matrices stand in for FFTs of many sizes."""
    steps = torch.arange(_WINDOW, device=content.device)
    length, bin_, sample = sides[..., None, None], steps[:, None], steps
    used = (bin_ < length) & (sample < length)
    angles = (-2 * math.pi) * (bin_ - length // 2) * sample / length  # Centred, as by fftshift.
    down, across = torch.polar(used / length.sqrt(), angles).unbind(2)
    distance = torch.minimum((bin_ - sample) % length, (sample - bin_) % length)
    freely = random.chance(scrambled, sides.shape[1], 1, 1)
    milder = random.uniform(sides.shape[1], 1, 1, low=_LEAST_SIGMA, high=_SPECTRUM_SIGMA)
    sigma = torch.where(freely, milder, _SPECTRUM_SIGMA)[..., None]
    blur = used * torch.exp(distance**2 / (-2 * sigma**2))
    blur_down, blur_across = (blur / blur.sum(-1, keepdim=True).clamp_min(1)).unbind(2)

    spectrum = down @ content.to(down.dtype) @ across.mT
    amplitudes = blur_down @ spectrum.abs() @ blur_across.mT
    phases = _swap_neighbours(spectrum.angle(), sides, random)
    if scrambled:
        phases = torch.where(freely, _scramble(spectrum.angle(), sides, random), phases)
    return (down.mH @ torch.polar(amplitudes, phases) @ across.conj()).abs().clamp(0, 1)


def _swap_neighbours(phases: Tensor, sides: Tensor, random: RandomStream) -> Tensor:
    """In each of 1 to 5 rounds, pair up neighbours along each axis and swap half of the pairs."""
    steps = torch.arange(_WINDOW, device=phases.device)
    rounds = 1 + random.below(_MOST_SWAP_ROUNDS, sides.shape[1], 1, 1)
    for number in range(_MOST_SWAP_ROUNDS):
        partner = (((steps + number) ^ 1) - number).clamp(0, _WINDOW - 1)
        first, second = steps.minimum(partner), steps.maximum(partner)
        for side in sides[..., None, None].flip(2).unbind(2):
            coins = random.chance(0.5, sides.shape[1], _WINDOW, _WINDOW)[..., first]
            swaps = coins & (second < side) & (number < rounds)
            phases = torch.where(swaps, phases[..., partner], phases).mT
    return phases


def _scramble(phases: Tensor, sides: Tensor, random: RandomStream) -> Tensor:
    centre = sides[..., :1] // 2 * _WINDOW + sides[..., 1:] // 2
    fixed = (~_inside(sides)).flatten(2).scatter(2, centre, True)
    places = fixed.float().argsort(stable=True)
    shuffled = torch.where(fixed, 1.0, random.uniform(sides.shape[1], _WINDOW**2)).argsort(
        stable=True
    )
    flat = phases.flatten(2)
    return flat.scatter(2, places, flat.gather(2, shuffled)).view(phases.shape)
