"""The unrolled coupled sparse coding of Zheng et al.

Every convolution joins a code of 64 channels to an image of one. So the 3×3 neighbourhoods are
gathered and added up on the image's side, and a code is only ever touched pixel by pixel. It can
then be held in bands of rows, each of which stays in the cache for all the steps of a stage.
"""

from collections.abc import Mapping
from functools import reduce
from itertools import product
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv
from fusekit.nn.tiling import map_tiles
from fusekit.nn.weights import load_checkpoint
from fusekit.spans import bands
from fusekit_learned.networks.checkpoints import NUMPY_SCALARS

_CHANNELS, _ROUNDS, _RADIUS = 64, 4, 37
_TILE_SIDE = 640
_BAND_PIXELS = 4096  # For each thread.


class Network(nn.Module):
    """Maps N×2×H×W grays to N×1×H×W scores, which are positive where the first is the sharper."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        saved = load_checkpoint(path, also=NUMPY_SCALARS)["model"]
        state = {
            key.removeprefix("module.").removesuffix(".weight").removesuffix(".basic_unit"): tensor
            for key, tensor in saved.items()
        }
        self.coarse = nn.ModuleList(_Stage(state, "net_c", n, "us") for n in range(_ROUNDS))
        self.fine = nn.ModuleList(_Stage(state, "net_t", n, "vt") for n in range(_ROUNDS))
        gains = state["conv_r3"].flatten()
        kernel = torch.cat([gains[0] * state["conv_r1"], gains[1] * state["conv_r2"]], dim=1)
        self.judge = Conv.of(kernel, padding_mode="reflect")

    def forward(self, pairs: Tensor) -> Tensor:
        def score(tiles: Tensor) -> Tensor:
            return self.judge(torch.stack(list(map(self._activities, tiles))))

        return map_tiles(score, pairs, _RADIUS, cpu_side=_TILE_SIDE)

    def _activities(self, pair: Tensor) -> Tensor:
        coarse, fine = _Codes(pair, dilation=3), _Codes(pair, dilation=1)
        rest = pair
        for coarse_stage, fine_stage in zip(self.coarse, self.fine, strict=True):
            rest = pair - coarse_stage(coarse, rest)
            rest = pair - fine_stage(fine, rest)
        return torch.cat([coarse.activity(side=19), fine.activity(side=7)])


class _Codes:
    """Both sources' codes at one scale, as 2×64×pixels for each band of rows."""

    def __init__(self, pair: Tensor, dilation: int) -> None:
        _, height, width = pair.shape
        self.dilation = dilation
        pixels = _BAND_PIXELS * torch.get_num_threads() if pair.is_cpu else height * width
        self.bands = [
            (rows, pair.new_zeros(2, _CHANNELS, pair[0, rows].numel()))
            for rows in bands((height, width), pixels)
        ]
        self.decoded = torch.zeros_like(pair)  # By the next stage's dictionary.
        # For each source, two images, and what each tap adds to them. Stages reuse this memory.
        self.terms = pair.new_empty(2, 2, 3, 3, height + 2 * dilation, width + 2 * dilation)

    def activity(self, side: int) -> Tensor:
        """Return each code's summed magnitudes, averaged over a square window."""
        sums = torch.cat([codes.abs().sum(dim=1) for _, codes in self.bands], dim=1)
        across = functional.avg_pool2d(sums.view(self.decoded.shape), (1, side), 1, (0, side // 2))
        return functional.avg_pool2d(across, (side, 1), 1, (side // 2, 0))


class _Stage(nn.Module):
    """One step of shrinkage for both codes. It returns what they explain of the sources."""

    def __init__(self, state: Mapping[str, Tensor], scale: str, index: int, letters: str) -> None:
        super().__init__()
        layer = f"{scale}.{index}.layer"
        next_layer = f"{scale}.{(index + 1) % _ROUNDS}.layer"  # Unused after the last round.
        encoders = [
            torch.cat([state[f"{layer}_in_{side}"], -state[f"{layer}_e_{side}"]], dim=1)
            for side in "us"
        ]
        decoders = [
            torch.cat([state[f"conv_{letter}.{index}"], state[f"{next_layer}_d_{side}"]])
            for side, letter in zip("us", letters, strict=True)
        ]
        # For each source, 64 channels by the 18 taps on two images, and the other way round.
        self.encoders = nn.Parameter(torch.stack(encoders).flatten(2))
        self.decoders = nn.Parameter(torch.stack(decoders).movedim(2, -1).flatten(1, 3))
        self.threshold = 2 * state[f"{scale}.{index}.lam"].item()

    def forward(self, codes: _Codes, images: Tensor) -> Tensor:
        dilation = codes.dilation
        planes = torch.stack([images, codes.decoded], dim=1)
        neighbours = _taps(functional.pad(planes, (dilation,) * 4, "reflect"), dilation)
        terms = codes.terms[..., dilation:-dilation, dilation:-dilation]
        for rows, band in codes.bands:
            inputs = neighbours[..., rows, :].reshape(2, -1, band.shape[2])
            first, second = band
            for side, (code, other) in enumerate([(first, second), (second, first)]):
                torch.addmm(code, self.encoders[side], inputs[side], out=code)
                _shrink(code, other, self.threshold)
            slot = terms[..., rows, :]
            slot.copy_(torch.bmm(self.decoders, band).view(slot.shape))
        explained, codes.decoded = _add_up(codes.terms, dilation).unbind(1)
        return explained


def _taps(padded: Tensor, dilation: int) -> Tensor:
    """Return a ...×3×3×H×W view of what each tap of a kernel sees."""
    height, width = (side - 2 * dilation for side in padded.shape[-2:])
    return padded.unfold(-2, height, dilation).unfold(-2, width, dilation)


def _add_up(terms: Tensor, dilation: int) -> Tensor:
    """Mirror each tap's terms into their margin, and add them up at the pixels that they serve."""
    for axis in (-2, -1):
        for margin, inside in [(0, dilation + 1), (-dilation, -2 * dilation - 1)]:
            mirrored = terms.narrow(axis, inside, dilation).flip(axis)
            terms.narrow(axis, margin, dilation).copy_(mirrored)
    shifted = _taps(terms, dilation)
    first, *others = (shifted[:, :, y, x, y, x] for y, x in product(range(3), repeat=2))
    return reduce(Tensor.add_, others, first.clone())


def _shrink(code: Tensor, other: Tensor, threshold: float) -> None:
    """Move each value by up to `threshold` towards the span between zero and the other code's."""
    low, high = other.clamp(max=0), other.clamp(min=0)
    if threshold >= 0:
        nearest = torch.clamp(code, low, high, out=low)
        least = torch.sub(code, threshold, out=high)
        torch.clamp(nearest, least, code.add_(threshold), out=code)
        return
    # Training made some thresholds negative. Values then jump away from the span.
    low -= threshold
    is_above = high.clamp_(min=low).le_(code)
    code.add_(low.gt_(code).sub_(is_above), alpha=threshold)
