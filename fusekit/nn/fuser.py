"""The base of methods that run a torch network."""

from __future__ import annotations

import logging
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image
from fusekit.typing import Device, Precision

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TorchFuser(Fuser):
    """A method whose network is loaded once, placed on the device and run without gradients.

    Parameters
    ----------
    device
        ``auto`` takes CUDA, then Apple's MPS, then the CPU. It also takes the CPU where torch has
        no kernels for the GPU, or the GPU's memory is too small even for small tiles.
    precision
        The half-size types are faster on some hardware, and can be wrong by several gray levels.
    """

    device: Device = "auto"
    precision: Precision = "float32"

    @abstractmethod
    def load_network(self) -> torch.nn.Module:
        """Build the network and load its weights, on the CPU."""

    @abstractmethod
    def infer(self, network: Any, stack: torch.Tensor) -> torch.Tensor:
        """Fuse a K×C×H×W tensor, on the network's device, into a C×H×W one.

        A method with steps in NumPy overrides `fuse`, and calls `run_network` from there. This
        may then return any planes, such as a focus map.
        """

    def network(self) -> torch.nn.Module:
        """Return the network, ready to run. It is loaded again only if a weights file changes."""
        files = [value for value in self.options.values() if isinstance(value, Path)]
        return _ready_network(self, tuple(f.stat().st_mtime_ns for f in files if f.exists()))

    def prepare(self) -> None:
        self.network()

    def fuse(self, stack: Stack) -> Image:
        return self.run_network(stack)

    def run_network(self, stack: Stack) -> Image:
        """Pass a K×H×W×C array through `infer`, and return its planes as H×W×C float32."""
        from fusekit.nn.device import GPUMemoryError
        from fusekit.nn.tiling import shrinking_tiles

        try:
            return shrinking_tiles(self._run_on_device)(stack)
        except GPUMemoryError:
            if self.device != "auto":
                raise
        log.warning("%s does not fit in the GPU's memory. Using the CPU for this image.", self.name)
        return replace(self, device="cpu").run_network(stack)

    def _run_on_device(self, stack: Stack) -> Image:
        from fusekit.nn.device import as_tensor, inference, resolve_device

        network, device = self.network(), resolve_device(self.device)
        with inference(device, self.precision):
            fused = self.infer(network, as_tensor(stack, device).permute(0, 3, 1, 2))
            return fused.permute(1, 2, 0).float().cpu().numpy()


def forget_networks() -> None:
    """Load each network anew: a method may read its weights from a file that no option names."""
    _ready_network.cache_clear()


def uses_gpu(fuser: Fuser) -> bool:
    """Tell this from a method's ``device`` option. Only ``auto`` takes importing torch."""
    device = fuser.options.get("device")
    if device == "auto" and isinstance(fuser, TorchFuser):
        from fusekit.nn.device import resolve_device

        device = resolve_device("auto")
    return str(device).startswith(("cuda", "mps"))


@lru_cache(maxsize=16)
def _ready_network(fuser: TorchFuser, _file_times: tuple[int, ...]) -> torch.nn.Module:
    from fusekit.nn.device import naming_full_gpu, place, resolve_device

    device = resolve_device(fuser.device)
    with naming_full_gpu():
        return place(fuser.load_network(), device).eval().requires_grad_(False)
