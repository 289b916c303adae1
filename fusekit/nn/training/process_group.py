"""The processes that ``torchrun`` started, or this one alone."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed, nn

from fusekit.errors import InputError
from fusekit.nn.device import resolve_device
from fusekit.typing import Device


@dataclass(frozen=True)
class ProcessGroup:
    """One process's place in the training. Only the leader validates and writes files."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def share_of(self, batch: int) -> slice:
        if batch % self.size:
            raise InputError(f"A batch of {batch} cannot be split among {self.size} processes.")
        return slice(self.rank * batch // self.size, (self.rank + 1) * batch // self.size)

    def averaging_gradients(self, network: nn.Module) -> nn.Module:
        return network if self.size == 1 else nn.parallel.DistributedDataParallel(network)

    def broadcast(self, value: object) -> object:
        """Return the leader's value in every process: machines need not share a file system."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]


@contextmanager
def join_process_group(device_name: Device) -> Iterator[ProcessGroup]:
    device = resolve_device(device_name)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield ProcessGroup(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # This module keeps the group that exists when it is imported, and torch imports it later on.
    # The group's threads would then outlive it, and can abort the process as Python exits.
    importlib.import_module("torch.distributed.nn")
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
