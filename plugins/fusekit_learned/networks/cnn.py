"""The Siamese patch classifier of Liu et al."""

from pathlib import Path

import numpy as np
import scipy
import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.errors import InputError
from fusekit.nn.convolution import Conv
from fusekit.nn.tiling import map_tiles
from fusekit.nn.weights import fill, load_weights
from fusekit_learned.cnn import PATCH, STRIDE

_CELLS = PATCH // STRIDE
_RADIUS = PATCH // 2 + 4


class Network(nn.Module):
    """Gives the logit that the first source is the sharper, for 16×16 patches two pixels apart.

    The paper's last two layers have nothing between them, so here they are one: `judge`.
    """

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        first, second, third = widths
        self.branch = nn.Sequential(
            Conv(1, first, slope=0),
            Conv(first, second, slope=0),
            nn.MaxPool2d(STRIDE, ceil_mode=True),
            Conv(second, third, slope=0),
        )
        self.judge = Conv(2 * third, 1, _CELLS, padding=0, bias=False)

    def forward(self, pairs: Tensor) -> Tensor:
        return self.judge(torch.cat([self.branch(gray) for gray in pairs.split(1, dim=1)], dim=1))

    def forward_in_tiles(self, pairs: Tensor) -> Tensor:
        """Tiling needs an output for every cell, so the logits are padded to their centres."""
        before, after = (_CELLS - 1) // 2, _CELLS // 2

        def centred(tiles: Tensor) -> Tensor:
            return functional.pad(self(tiles), (before, after, before, after))

        return map_tiles(centred, pairs, _RADIUS, stride=STRIDE)[..., before:-after, before:-after]


def load(path: Path) -> Network:
    """Read a file of ``fusekit train cnn``, or the authors' MATLAB file."""
    if path.suffix.lower() == ".mat":
        tensors = _read_matlab(path)
        widths = [len(tensors[f"branch.{index}.bias"]) for index in (0, 1, 3)]
    else:
        tensors, about = load_weights(path, "cnn")
        widths = about["recipe"]["widths"]
    with torch.device("meta"):
        network = Network(tuple(widths))
    fill(network, tensors, path)
    return network


def _read_matlab(path: Path) -> dict[str, Tensor]:
    try:
        with path.open("rb") as file:
            variables = scipy.io.loadmat(file)
    except Exception as error:  # The reader raises whatever the bytes lead it to.
        raise InputError(
            f"Cannot read the weights {path}: {error}. It must be a MAT file of version 5 to 7, "
            "as MATLAB's `save -v7` writes."
        ) from error
    try:
        arrays = {}
        for layer, index in enumerate((0, 1, 3), start=1):
            arrays[f"branch.{index}.weight"] = _kernel(variables[f"weights_b1_{layer}"], 3)
            arrays[f"branch.{index}.bias"] = variables[f"biases_b1_{layer}"].ravel()
        blurred, sharp = variables["weights_output"].reshape(-1, 2).T
        feature = _kernel(variables["weights_feature"], _CELLS)
        arrays["judge.weight"] = np.tensordot(sharp - blurred, feature, axes=1)[None]
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} is not laid out as the authors' cnnmodel.mat: {error}") from error
    return {name: torch.tensor(array) for name, array in arrays.items()}


def _kernel(stored: np.ndarray, side: int) -> np.ndarray:
    """MATLAB holds in×side²×out, and counts down the columns of the square."""
    return stored.reshape(-1, side, side, stored.shape[-1]).transpose(3, 0, 2, 1)
