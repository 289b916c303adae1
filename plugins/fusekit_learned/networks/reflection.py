"""The input of a dense layer that pads by reflection."""

from torch import Tensor


def reflected(*features: Tensor) -> Tensor:
    """Join features along their channels and pad them by one reflected pixel, in a single copy."""
    count, _, height, width = features[0].shape
    channels = [each.shape[1] for each in features]
    padded = features[0].new_empty(count, height + 2, width + 2, sum(channels)).permute(0, 3, 1, 2)
    for part, each in zip(padded[..., 1:-1, 1:-1].split(channels, dim=1), features, strict=True):
        part.copy_(each)
    for lines in (padded, padded.mT):
        lines[..., 0], lines[..., -1] = lines[..., 2], lines[..., -3]
    return padded
