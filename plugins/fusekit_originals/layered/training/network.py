"""The network in torch, for training."""

from typing import Any

from torch import Tensor, nn

from fusekit_originals.layered.clues import FEATURES, FORMER_FEATURES
from fusekit_originals.layered.unet import levels, run


class Residual(nn.Conv2d):
    """A convolution of the rectified maps, added to them."""

    def __init__(self, width: int, side: int) -> None:
        super().__init__(width, width, side, padding=side // 2)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps.relu())


class Network(nn.ModuleDict):
    """A U-Net that begins as the mean of the frames."""

    def __init__(self) -> None:
        super().__init__()
        for number, inputs, width, outputs, blocks in levels():
            self[f"down{number}"] = nn.Conv2d(inputs, width, 2, stride=2)
            self[f"up{number}"] = nn.ConvTranspose2d(width, outputs, 2, stride=2)
            for name, sides in blocks.items():
                self[name] = nn.Sequential(*(Residual(width, side) for side in sides))
        for parameter in self["up0"].parameters():
            nn.init.zeros_(parameter)
        self.register_load_state_dict_pre_hook(_accept_former_weights)

    def forward(self, features: Tensor) -> Tensor:
        return run(dict(self.items()), features)


def widened(kernel: Tensor) -> Tensor:
    """Give a first layer of release 0.2.0 zeros for the features that came later."""
    if kernel.shape[1:2] != (FORMER_FEATURES,):
        return kernel
    return nn.functional.pad(kernel, (0, 0, 0, 0, 0, FEATURES - FORMER_FEATURES))


def _accept_former_weights(_: nn.Module, tensors: dict[str, Tensor], *__: Any) -> None:
    tensors.update({name: widened(tensor) for name, tensor in tensors.items()})
