"""The network on H×W×C arrays, without torch, whose import takes longer than most stacks."""

from collections.abc import Callable
from functools import lru_cache, partial, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fusekit.errors import InputError
from fusekit.nn.weights import load_arrays
from fusekit.typing import Plane
from fusekit_originals.layered._convolution_kernels import LANES, PIXELS, add_convolved, convolve
from fusekit_originals.layered.clues import FEATURES, FORMER_FEATURES
from fusekit_originals.layered.unet import WIDTHS, levels, run

Network = Callable[[Plane], Plane]

LEAST_SIDE = PIXELS << len(WIDTHS)


class _Convolution(NamedTuple):
    taps: Plane
    bias: Plane

    @classmethod
    def pack(cls, weight: Plane, bias: Plane) -> "_Convolution":
        """Take torch's O×I×S×S weights, where O is a multiple of `LANES`."""
        taps = weight.reshape(-1, LANES, *weight.shape[1:]).transpose(0, 3, 4, 2, 1)
        taps = taps.reshape(*taps.shape[:2], -1, LANES)
        return cls(np.array(taps, np.float32, order="C"), np.float32(bias).reshape(-1, LANES))

    def shrink(self, maps: Plane) -> Plane:
        """Convolve with a stride of the kernel's side."""
        height, width = (side // self.taps.shape[1] for side in maps.shape[:2])
        out = np.empty((height, width, self.bias.size), np.float32)
        convolve(maps.reshape(len(maps), -1), self.taps, self.bias, out)
        return out


def load_network(path: Path) -> Network:
    """Return a function of features, whose sides are multiples of 16 and at least `LEAST_SIDE`."""
    return _load(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=4)
def _load(path: Path, _file_time: int) -> Network:
    arrays = load_arrays(path, "layered")

    def read(name: str, shape: tuple[int, ...], outputs: int) -> tuple[Plane, Plane]:
        weight, bias = (arrays.get(f"{name}.{part}", np.empty(0)) for part in ("weight", "bias"))
        if weight.shape[1:] == (FORMER_FEATURES, 2, 2):
            weight = np.pad(weight, ((0, 0), (0, FEATURES - FORMER_FEATURES), (0, 0), (0, 0)))
        if (weight.shape, bias.shape) != (shape, (outputs,)):  # Compiled code checks no bounds.
            raise InputError(f"The weights in {path} do not fit the network, at {name}.")
        return weight, bias

    layers: dict[str, Network] = {}
    for number, inputs, width, outputs, blocks in levels():
        down, up = f"down{number}", f"up{number}"
        layers[down] = _Convolution.pack(*read(down, (width, inputs, 2, 2), width)).shrink
        layers[up] = partial(
            _up, _as_one_by_one(*read(up, (width, outputs, 2, 2), outputs)), outputs
        )
        for name, sides in blocks.items():
            block = [
                _Convolution.pack(*read(f"{name}.{place}", (width, width, side, side), width))
                for place, side in enumerate(sides)
            ]
            layers[name] = partial(reduce, _residual, block)
    return partial(run, layers)


def _residual(maps: Plane, convolution: _Convolution) -> Plane:
    """Add to `maps` in place."""
    (height, width, channels), side = maps.shape, convolution.taps.shape[1]
    rows = np.zeros((side, (width + side - 1) * channels), np.float32)
    add_convolved(maps.reshape(height, -1), *convolution, rows, np.empty_like(maps[0]))
    return maps


def _as_one_by_one(weight: Plane, bias: Plane) -> _Convolution:
    """Turn a 2×2 transposed convolution into one that gives all four pixels as channels."""
    weight, spare = weight.transpose(2, 3, 1, 0).reshape(-1, len(weight)), -4 * len(bias) % LANES
    weight = np.pad(weight, ((0, spare), (0, 0)))
    return _Convolution.pack(weight[..., None, None], np.pad(np.tile(bias, 4), (0, spare)))


def _up(convolution: _Convolution, channels: int, maps: Plane) -> Plane:
    height, width, _ = maps.shape
    squares = convolution.shrink(maps)[..., : 4 * channels].reshape(height, width, 2, 2 * channels)
    return squares.swapaxes(1, 2).reshape(2 * height, 2 * width, channels)
