"""A start from which a network learns about focus in few steps."""

import torch
from torch import nn


@torch.no_grad()
def start_with_edge_filters(layer: nn.Conv2d) -> None:
    """Make a first layer blind to brightness, which would drown the faint signs of blur."""
    nn.init.normal_(layer.weight, std=layer.in_channels**-0.5)
    layer.weight -= layer.weight.mean(dim=(2, 3), keepdim=True)
    if layer.bias is not None:
        layer.bias.zero_()
