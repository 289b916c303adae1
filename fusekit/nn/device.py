"""Where and in which precision a network runs."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar, cast

import numpy as np
import torch
from numpy.typing import NDArray

from fusekit.errors import InputError
from fusekit.spans import keep_freed_memory
from fusekit.typing import Device, Precision

Network = TypeVar("Network", bound=torch.nn.Module)


def resolve_device(name: Device) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        return torch.device(next((kind for kind in present if present[kind]), "cpu"))
    if not present.get(name, True):
        raise InputError(
            f"PyTorch {torch.__version__} finds no {name} device here. Use the device cpu or auto."
        )
    return torch.device(name)


def place(network: Network, device: torch.device) -> Network:
    """Move a network, with its kernels channels-last: convolutions are twice as fast that way."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def as_tensor(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """Share a read-only array's memory with a tensor that nobody will write to."""
    if array.dtype == np.float64:  # No network takes it, and MPS cannot even hold it.
        array = array.astype(np.float32)
    if min(array.strides, default=0) < 0:  # As in a flipped view, which torch refuses.
        array = array.copy()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return torch.from_numpy(array).to(device)


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    if precision == "float32":
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, getattr(torch, precision))


@contextmanager
def inference(device: torch.device, precision: Precision = "float32") -> Iterator[None]:
    """Run without gradients, in the precision named and no lower."""
    keep_freed_memory()
    with torch.inference_mode(), autocast(device, precision), _whole_mantissas():
        yield


@contextmanager
def _whole_mantissas() -> Iterator[None]:
    """Turn off TF32, which keeps 10 bits of a float32's 23, and is cuDNN's default."""
    backends: Any = torch.backends
    if hasattr(backends, "fp32_precision"):  # From torch 2.9. The older setting may then raise.
        setting, whole = "fp32_precision", cast(object, "ieee")
        owners = [backends.cuda.matmul, backends.cudnn.conv]
    else:
        setting, whole = "allow_tf32", False
        owners = [backends.cuda.matmul, backends.cudnn]
    with ExitStack() as restore:
        for owner in owners:
            restore.callback(setattr, owner, setting, getattr(owner, setting))
            setattr(owner, setting, whole)
        yield
