"""Weights files: our own, and torch checkpoints, which are read without running their pickles."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors
from numpy.typing import NDArray

from fusekit.errors import InputError
from fusekit.files import atomic_path
from fusekit.weights_header import read_header

if TYPE_CHECKING:
    from torch import Tensor, nn

FORMAT_VERSION = 1


def save_weights(path: Path, network: nn.Module, method: str, about: Mapping[str, Any]) -> None:
    """Write a safetensors file whose header names the method and holds `about` as JSON."""
    from safetensors.torch import save

    # Copies, since safetensors refuses the shared tensors of a layer that is used twice.
    state = network.state_dict()
    tensors = {key: tensor.to("cpu", copy=True).contiguous() for key, tensor in state.items()}
    header = json.dumps({"format": FORMAT_VERSION, "method": method, **about})
    with atomic_path(path) as draft:
        draft.write_bytes(save(tensors, {"fusekit": header}))


def load_weights(path: Path, method: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors and the header of a file from `save_weights`."""
    return _load(path, method, "pt")


def load_arrays(path: Path, method: str) -> dict[str, NDArray[Any]]:
    """Return the tensors of a file from `save_weights` as arrays, without importing torch."""
    return _load(path, method, "numpy")[0]


def _load(path: Path, method: str, framework: str) -> tuple[dict[str, Any], dict[str, Any]]:
    about = read_header(path)
    if about.get("method") != method:
        raise InputError(f"{path} was not written by `fusekit train {method}`.")
    if about["format"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a later fusekit. Upgrade to read it.")
    with safetensors.safe_open(path, framework) as file:
        return {key: file.get_tensor(key) for key in file.keys()}, about  # noqa: SIM118


def load_checkpoint(path: Path, also: Sequence[Any] = ()) -> Any:
    """Read a ``torch.save`` file that holds only tensors, plain values and the types in `also`."""
    import torch

    try:
        with torch.serialization.safe_globals(list(also)):
            return torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise InputError(f"Cannot read the weights {path}: {error.strerror}.") from error
    except Exception as error:  # The unpickler raises whatever the bytes lead it to.
        raise InputError(
            f"{path} is not a torch checkpoint of tensors and plain values. It is damaged, or "
            "holds Python objects, which are never loaded because they can run code."
        ) from error


def fill(network: nn.Module, tensors: Mapping[str, Tensor], path: Path) -> None:
    """Give a network, which may be on the meta device, its weights from a file."""
    try:
        network.load_state_dict(tensors, assign=True)
    except RuntimeError as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"The weights in {path} do not fit the network. {reason}") from error
    network.float()
