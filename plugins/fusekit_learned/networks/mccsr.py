"""The unrolled coupled sparse coding of Zheng et al.

Every convolution joins a code of 64 channels to an image of one. So the 3×3 neighbourhoods are
gathered and added up on the image's side, and a code is only ever touched pixel by pixel. It can
then be held in pieces, each of which stays in the cache for all the steps of a stage.
"""

from collections.abc import Mapping
from functools import reduce
from itertools import product
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv
from fusekit.nn.tiling import batch_size, map_tiles
from fusekit.nn.weights import load_checkpoint
from fusekit_learned.networks.checkpoints import NUMPY_SCALARS

_CHANNELS, _ROUNDS, _RADIUS = 64, 4, 37
_TILE_SIDE = 640
PIECE = 64


class Network(nn.Module):
    """Maps N×2×H×W grays to N×1×H×W scores, which are positive where the first is the sharper."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        saved = load_checkpoint(path, also=NUMPY_SCALARS)["model"]
        state = {
            key.removeprefix("module.").removesuffix(".weight").removesuffix(".basic_unit"): tensor
            for key, tensor in saved.items()
        }
        self.coarse = nn.ModuleList(_Stage(state, "net_c", n, "us", 3) for n in range(_ROUNDS))
        self.fine = nn.ModuleList(_Stage(state, "net_t", n, "vt", 1) for n in range(_ROUNDS))
        gains = state["conv_r3"].flatten()
        kernel = torch.cat([gains[0] * state["conv_r1"], gains[1] * state["conv_r2"]], dim=1)
        self.judge = Conv.of(kernel, padding_mode="reflect")

    def forward(self, pairs: Tensor) -> Tensor:
        def score(tiles: Tensor) -> Tensor:
            return self.judge(torch.stack(list(map(self._activities, tiles))))

        return map_tiles(score, pairs, _RADIUS, cpu_side=_TILE_SIDE)

    def _activities(self, pair: Tensor) -> Tensor:
        coarse, fine = _Codes(pair), _Codes(pair)
        rest = pair
        for coarse_stage, fine_stage in zip(self.coarse, self.fine, strict=True):
            rest = pair - coarse_stage(coarse, rest)
            rest = pair - fine_stage(fine, rest)
        return torch.cat([coarse.activity(19), fine.activity(7)])


class _Codes:
    """Both sources' codes at one scale, and the images that the next stage decodes from them."""

    def __init__(self, pair: Tensor) -> None:
        self.piece_length = batch_size(pair.device, PIECE)
        pixels = pair.flatten(1).split(self.piece_length, dim=1)
        self.pieces = [pair.new_zeros(2, _CHANNELS, piece.shape[1]) for piece in pixels]
        self.decoded = torch.zeros_like(pair)

    def activity(self, side: int) -> Tensor:
        """Return each code's summed magnitudes, averaged over a square window."""
        planes = torch.cat([piece.abs().sum(dim=1) for piece in self.pieces], dim=1)
        across = functional.avg_pool2d(
            planes.view(self.decoded.shape), (1, side), 1, (0, side // 2)
        )
        return functional.avg_pool2d(across, (side, 1), 1, (side // 2, 0))


class _Stage(nn.Module):
    """One step of shrinkage for both codes. It returns what they explain of the sources."""

    def __init__(
        self, state: Mapping[str, Tensor], scale: str, index: int, letters: str, dilation: int
    ) -> None:
        super().__init__()
        layer = f"{scale}.{index}.layer"
        next_layer = f"{scale}.{(index + 1) % _ROUNDS}.layer"  # Unused after the last round.
        encoders = [
            torch.cat([state[f"{layer}_in_{side}"], -state[f"{layer}_e_{side}"]], dim=1).flatten(1)
            for side in "us"
        ]
        decoders = [
            torch.cat([state[f"conv_{letter}.{index}"], state[f"{next_layer}_d_{side}"]])
            for side, letter in zip("us", letters, strict=True)
        ]
        self.encoders = nn.Parameter(torch.stack(encoders))  # 2 sources × 64 × 18 taps
        self.decoders = nn.Parameter(torch.stack(decoders).movedim(2, -1).flatten(1, 3))
        self.threshold, self.dilation = 2 * state[f"{scale}.{index}.lam"].item(), dilation

    def forward(self, codes: _Codes, images: Tensor) -> Tensor:
        planes = torch.stack([images, codes.decoded], dim=1)
        neighbours = torch.stack(self._shifts(self._mirrored(planes)), dim=2).view(2, 18, -1)
        terms = []
        for piece, inputs in zip(
            codes.pieces, neighbours.split(codes.piece_length, dim=2), strict=True
        ):
            for side in (0, 1):
                code = piece[side]
                torch.addmm(code, self.encoders[side], inputs[side], out=code)
                _shrink(code, piece[1 - side], self.threshold)
            terms.append(torch.bmm(self.decoders, piece))
        by_tap = self._mirrored(torch.cat(terms, dim=2).view(4, 9, *images.shape[1:]))
        sums = reduce(torch.add, (shift[:, tap] for tap, shift in enumerate(self._shifts(by_tap))))
        explained, codes.decoded = sums.unflatten(0, (2, 2)).unbind(1)
        return explained

    def _mirrored(self, planes: Tensor) -> Tensor:
        return functional.pad(planes, (self.dilation,) * 4, "reflect")

    def _shifts(self, padded: Tensor) -> list[Tensor]:
        """Return what each of a kernel's nine taps sees."""
        height, width = (side - 2 * self.dilation for side in padded.shape[-2:])
        starts = product((0, self.dilation, 2 * self.dilation), repeat=2)
        return [padded[..., top : top + height, left : left + width] for top, left in starts]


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
