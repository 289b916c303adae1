"""Random numbers that depend only on the seed, the step and an example's place in the batch."""

import numpy as np
import torch
from torch import Tensor


def derive_seed(*keys: int) -> int:
    return int(np.random.SeedSequence(keys).generate_state(1, np.uint64)[0])


class RandomStream:
    """Draws one row of random numbers for each photograph of a batch, on the device.

    Every process draws the whole batch's rows and keeps its `share`, so a batch is the same
    however many processes split it, and a resumed training needs no saved generator.
    """

    def __init__(
        self, seed: int, batch: int, device: torch.device, share: slice = slice(None)
    ) -> None:
        self.device = device
        self._batch, self._share = batch, share
        self._generator = torch.Generator(device).manual_seed(seed)

    def uniform(self, *shape: int, low: float = 0, high: float = 1) -> Tensor:
        draws = torch.empty(self._batch, *shape, device=self.device)
        return draws.uniform_(low, high, generator=self._generator)[self._share]

    def normal(self, *shape: int) -> Tensor:
        draws = torch.empty(self._batch, *shape, device=self.device)
        return draws.normal_(generator=self._generator)[self._share]

    def below(self, limit: int | Tensor, *shape: int) -> Tensor:
        """Draw whole numbers from 0 up to, but not including, `limit`."""
        return (self.uniform(*shape, high=1 - 2**-20) * limit).long()

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(*shape) < probability
