"""Where and in which precision a network runs."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from fusekit.errors import FusekitError, InputError
from fusekit.spans import keep_freed_memory
from fusekit.typing import Device, Precision

Network = TypeVar("Network", bound=torch.nn.Module)

_FULL = re.compile("out of memory|_ALLOC_FAILED|_ALLOCATION_FAILED")

log = logging.getLogger(__name__)


class GPUMemoryError(FusekitError):
    """A network, or its work, does not fit on the GPU."""


def resolve_device(name: Device) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name in ("auto", "cuda") and present["cuda"] and (lack := _missing_kernels()):
        if name == "cuda":
            raise InputError(f"{lack} Install a build that has them, or use the device cpu.")
        _warn_once(f"{lack} Using the CPU.")
        present["cuda"] = False
    if name == "auto":
        return torch.device(next((kind for kind in present if present[kind]), "cpu"))
    if not present.get(name, True):
        raise InputError(
            f"PyTorch {torch.__version__} finds no {name} device here. Use the device cpu or auto."
        )
    return torch.device(name)


def _missing_kernels() -> str:
    """Say so if this build of torch cannot run on the GPU. Trying it would take GPU memory."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)(a?)", " ".join(torch.cuda.get_arch_list()))
    if not built:  # ROCm names its targets otherwise.
        return ""
    gpu = torch.cuda.get_device_capability()
    for kind, major, minor, is_specific in built:
        target = int(major), int(minor)
        # Machine code runs on the later GPUs of its generation. PTX is compiled for any later one.
        is_in_reach = kind == "compute" or target[0] == gpu[0]
        if target == gpu or (target < gpu and is_in_reach and not is_specific):
            return ""
    return (
        f"PyTorch {torch.__version__} has no kernels for this GPU, "
        f"whose compute capability is {gpu[0]}.{gpu[1]}."
    )


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def place(network: Network, device: torch.device) -> Network:
    """Move a network, with its kernels channels-last: convolutions are twice as fast that way."""
    network.to(device)
    for tensor in (*network.parameters(), *network.buffers()):
        if tensor.ndim == 4:  # Module.to would try this on the kernels of a Conv3d too, and raise.
            tensor.data = tensor.data.to(memory_format=torch.channels_last)
    return network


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
    with torch.inference_mode(), autocast(device, precision), _whole_mantissas(), naming_full_gpu():
        yield


@contextmanager
def naming_full_gpu() -> Iterator[None]:
    """Give a full GPU one kind of error. Apple's MPS, cuDNN and cuBLAS each have their own."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or _FULL.search(str(error)):
            raise GPUMemoryError("The GPU's memory is too small. Use the device cpu.") from error
        raise


@contextmanager
def _whole_mantissas() -> Iterator[None]:
    """Turn off TF32, which keeps 10 bits of a float32's 23, and is cuDNN's default.

    torch 2.9 added a second set of switches. Reading an older one raises while the two disagree,
    so both sets are turned.
    """
    backends: Any = torch.backends
    newer = []
    if hasattr(backends, "fp32_precision"):
        cudnn, onednn = backends.cudnn, backends.mkldnn
        newer = [backends.cuda.matmul, cudnn.conv, cudnn.rnn, onednn.matmul, onednn.conv]
    with ExitStack() as restore:
        for owner in newer:  # Restored last, as the older switches overwrite them.
            restore.callback(setattr, owner, "fp32_precision", owner.fp32_precision)
        with suppress(RuntimeError):
            restore.callback(setattr, backends.cudnn, "allow_tf32", backends.cudnn.allow_tf32)
            backends.cudnn.allow_tf32 = False
        with suppress(RuntimeError):
            before = torch.get_float32_matmul_precision()
            restore.callback(torch.set_float32_matmul_precision, before)
            torch.set_float32_matmul_precision("highest")
        for owner in newer:
            owner.fp32_precision = "ieee"
        yield
