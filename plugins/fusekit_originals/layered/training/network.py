"""The network in torch, for training."""

from torch import Tensor, nn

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

    def forward(self, features: Tensor) -> Tensor:
        return run(dict(self.items()), features)
