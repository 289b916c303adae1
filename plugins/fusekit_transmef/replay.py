"""Launch all of a small network's CUDA kernels in one call, as a recorded graph.

On a small image, launching them one by one from Python takes longer than running them.
"""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

Pass: TypeAlias = Callable[[Any, Tensor], tuple[Tensor, ...]]

# A graph holds on to all the memory of its pass, and a large input hides the launches anyway.
_MOST_SAMPLES = 1 << 21
_GRAPHS_KEPT = 4
# Recording costs a few passes, so it waits for a sign that the shape will come again.
_CALLS_BEFORE_RECORDING = 3


def replayed(function: Pass, network: nn.Module, inputs: Tensor) -> tuple[Tensor, ...]:
    """Return ``function(network, inputs)``, from a graph where that is quicker.

    Call it under `fusekit.nn.device.inference`. The function must be hashable, do the same work
    for all inputs of one shape and dtype, and never wait for the device, as ``item()`` does.
    """
    if not inputs.is_cuda or inputs.numel() > _MOST_SAMPLES:
        return function(network, inputs)
    return _graph_for(function, network, inputs.shape, inputs.dtype)(inputs)


class _Graph:
    def __init__(self, function: Pass, network: nn.Module) -> None:
        self._function, self._network = function, network
        self._calls = 0
        self._graph: torch.cuda.CUDAGraph | None = None
        self._lock = threading.Lock()  # Every replay reads and writes the same tensors.

    def __call__(self, inputs: Tensor) -> tuple[Tensor, ...]:
        self._calls += 1
        if self._calls <= _CALLS_BEFORE_RECORDING:
            return self._function(self._network, inputs)
        with self._lock:
            self._graph = self._graph or self._record(inputs)
            self._inputs.copy_(inputs)
            self._graph.replay()
            return tuple(output.clone() for output in self._outputs)

    def _record(self, inputs: Tensor) -> torch.cuda.CUDAGraph:
        graph, self._inputs = torch.cuda.CUDAGraph(), inputs.clone()
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            self._outputs = self._function(self._network, self._inputs)
        return graph


@lru_cache(maxsize=_GRAPHS_KEPT)
def _graph_for(function: Pass, network: nn.Module, *_shape_and_dtype: object) -> _Graph:
    return _Graph(function, network)
