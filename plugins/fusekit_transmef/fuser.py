"""TransMEF as a fusion method."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from fusekit.errors import InputError, PluginError
from fusekit.fuser import Stack
from fusekit.fusion.apply import require_fusable
from fusekit.image.arrays import Image
from fusekit.nn.fuser import TorchFuser
from fusekit.spans import spans

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_transmef.network import Network

SHIPPED_WEIGHTS = Path(__file__).with_name("compact.safetensors")
_FLAT = 1e-6  # Rounding can move the luma of one colour this far.


@dataclass(frozen=True, kw_only=True)
class TransMEF(TorchFuser):
    """Decode the mean of the sources' transformer and CNN features.

    Parameters
    ----------
    weights
        A file from ``fusekit train transmef``, or the authors' checkpoint. The default is a
        compact network that this project trained.
    stretch
        Map the darkest luma of the result to black and the brightest to white, as the authors'
        release does. The published scores include this step.

    References
    ----------
    L. Qu, S. Liu, M. Wang, Z. Song, "TransMEF: A transformer-based multi-exposure image fusion
    framework using self-supervised multi-task learning", AAAI 2022.
    """

    name: ClassVar[str] = "transmef"
    title: ClassVar[str] = "TransMEF"
    retrained: ClassVar[bool] = True
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None
    working_bytes: ClassVar[int] = 24
    weights: Path | None = None
    stretch: bool = True

    def load_network(self) -> Network:
        from fusekit_transmef.checkpoints import load_network

        return load_network(self.weights or SHIPPED_WEIGHTS)

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return self._fuse_lumas(network, stack.transpose(0, 1))

    def fuse(self, stack: Stack) -> Image:
        return self._run(stack[None])[0]

    def fuse_batch(self, stacks: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Fuse many scenes of one size at once, which keeps a GPU busy.

        Parameters
        ----------
        stacks
            N scenes of K sources each: N×K×H×W for gray, or N×K×H×W×3 for RGB.

        Returns
        -------
        numpy.ndarray
            N×H×W or N×H×W×3.
        """
        is_batch = stacks.ndim >= 4 and stacks.shape[4:] in ((), (3,)) and stacks.size
        if not is_batch or stacks.dtype != np.uint8:
            raise InputError(
                f"A batch is N×K×H×W or N×K×H×W×3 uint8, not {stacks.shape} {stacks.dtype}."
            )
        require_fusable(stacks.shape[1], stacks.shape[2:], self)
        return self._run(stacks) if stacks.ndim == 5 else self._run(stacks[..., None])[..., 0]

    def _run(self, stacks: Stack) -> Image:
        """Fuse N×K×H×W×C sources. Only they and the result travel between host and device."""
        from fusekit.nn.device import as_tensor, inference, resolve_device
        from fusekit.nn.tiling import batch_size, shrinking_tiles

        network, device = cast("Network", self.network()), resolve_device(self.device)

        def fuse_batches() -> list[Image]:
            batches = spans(len(stacks), batch_size(device, prod(stacks.shape[1:4])))
            sources = (as_tensor(stacks[batch], device) for batch in batches)
            return [self._fuse_scenes(network, each).cpu().numpy() for each in sources]

        with inference(device):
            results = shrinking_tiles(fuse_batches)()
        return results[0] if len(results) == 1 else np.concatenate(results)

    def _fuse_scenes(self, network: Network, stacks: Tensor) -> Tensor:
        from fusekit.nn.device import autocast
        from fusekit_transmef.color import colorize, luma

        lumas = luma(stacks)
        with autocast(stacks.device, self.precision):
            fused = self._fuse_lumas(network, lumas)
        if not fused.sum().isfinite():
            raise PluginError(f"{self.name} returned NaN or infinite values.")
        return colorize(fused, stacks)

    def _fuse_lumas(self, network: Network, lumas: Tensor) -> Tensor:
        """Fuse N×K×H×W planes into N×H×W."""
        fused = network.fuse(lumas)[:, 0].float()
        if self.stretch:
            fused -= fused.amin(dim=(1, 2), keepdim=True)
            fused /= fused.amax(dim=(1, 2), keepdim=True).clamp_min(1e-12)
        # Of flat sources, the stretch would make a picture out of the network's noise.
        darkest, brightest = lumas.amin(dim=(2, 3)), lumas.amax(dim=(2, 3))
        varies = (brightest - darkest).amax(dim=1) > _FLAT
        return fused.where(varies[:, None, None], darkest.mean(dim=1)[:, None, None])
