"""Read convolutions from the data file of a TensorFlow checkpoint, without TensorFlow."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor


class Checkpoint:
    """The file is bare float32 tensors, in the alphabetical order of their names."""

    def __init__(self, path: Path) -> None:
        self._rest = torch.from_numpy(np.fromfile(path, "<f4").astype(np.float32))

    def take(self, count: int) -> Tensor:
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken

    def convolution(self, inputs: int, outputs: int, side: int) -> tuple[Tensor, Tensor]:
        """Return the next kernel, in torch's layout, and its bias, which the file holds first."""
        bias = self.take(outputs)
        kernel = self.take(side * side * inputs * outputs).view(side, side, inputs, outputs)
        return kernel.permute(3, 2, 0, 1), bias
