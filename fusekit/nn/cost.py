"""The size of a network, and the work that it does, by torch's own counter."""

import re
import threading
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Size, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

from fusekit.fuser import Stack
from fusekit.image.arrays import convert
from fusekit.nn.convolution import MergedConvs
from fusekit.nn.fuser import TorchFuser
from fusekit.nn.plain import plain_forms
from fusekit.simulate import bracket

SIDE = 256

# torch's own operators that multiply matrices, by their names.
_PRODUCTS = re.compile(
    r"conv(?!ert)|(?<!gam)mm(?![a-z])|matmul|(^|_|tri)linear(?!\dd)|attention|transformer"
    r"|rnn|lstm|gru|cdist|addmv|addr"
)


class Cost(NamedTuple):
    """What a method's network costs. None stands for a figure that cannot be counted.

    Attributes
    ----------
    parameters
        The numbers in the network's parameters.
    multiply_adds
        Those of its convolutions, matrix products and attention, for one RGB pair of 256×256
        pixels. Papers print this figure, or twice it, as FLOPs.
    """

    parameters: int | None
    multiply_adds: int | None


def measure_cost(fuser: TorchFuser) -> Cost:
    """Fuse one pair on the CPU, without tiles or shortcuts, and count.

    The multiply-adds are unknown if the network runs outside torch, on another thread, or through
    an operator that torch's counter has no formula for.

    Examples
    --------
    >>> class Blend(TorchFuser):
    ...     name = "blend"
    ...     def load_network(self):
    ...         return torch.nn.Conv2d(6, 3, kernel_size=1)
    ...     def infer(self, network, stack):
    ...         return network(stack.flatten(0, 1))
    >>> measure_cost(Blend()) == (6 * 3 + 3, 6 * 3 * 256 * 256)
    True
    """
    fuser = replace(fuser, device="cpu", precision="float32")
    parameters, pair = _count_parameters(fuser.network()), _pair(fuser)
    counter = FlopCounterMode(display=False, custom_mapping=_further_formulas())
    with plain_forms(), _watching(counter.flop_registry) as missed, counter:
        fuser.fuse(pair)
    multiply_adds = 0 if missed else counter.get_total_flops() // 2
    return Cost(parameters or None, multiply_adds or None)


def _count_parameters(network: nn.Module) -> int:
    merged = (layer.merged for layer in network.modules() if isinstance(layer, MergedConvs))
    derived = {parameter for layer in merged for parameter in layer.parameters()}
    return sum(each.numel() for each in network.parameters() if each not in derived)


def _pair(fuser: TorchFuser) -> Stack:
    """Return frames with detail, as a method may skip its network for flat ones."""
    shape = (SIDE, SIDE, 1 if fuser.luma_only else 3)
    frames = bracket(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    pair = convert(np.stack(frames).reshape(2, *shape), fuser.samples or np.uint8)
    pair.flags.writeable = False
    return pair


def _further_formulas() -> dict[Any, Any]:
    """Return formulas for the operators that torch's counter passes over in silence."""
    aten, onednn = torch.ops.aten, torch.ops.mkldnn
    formulas: dict[Any, Any] = {
        aten.addmm_: _added_product,
        aten.baddbmm_: _added_product,
        aten.mv: _vector_product,
        aten.dot: _vector_product,
        aten.mkldnn_convolution: _convolution,
        aten.mkldnn_linear: _linear,
        aten._scaled_dot_product_flash_attention_for_cpu: _attention,
    }
    if torch.backends.mkldnn.is_available():
        formulas[onednn._convolution_pointwise] = _convolution
        formulas[onednn._convolution_pointwise_] = _convolution
        formulas[onednn._linear_pointwise] = _linear
    return formulas


def _added_product(total: Size, first: Size, *_: Any, **__: Any) -> int:
    return 2 * prod(total) * first[-1]


def _vector_product(first: Size, *_: Any, **__: Any) -> int:
    return 2 * prod(first)


def _convolution(*shapes: Any, out_shape: Size, **_: Any) -> int:
    return 2 * _weight_count(shapes) * prod(out_shape) // out_shape[1]


def _linear(*shapes: Any, out_shape: Size, **_: Any) -> int:
    return 2 * _weight_count(shapes) * prod(out_shape[:-1])


def _weight_count(shapes: tuple[Any, ...]) -> int:
    """The weights follow the input, and any tensor that is to be added to the result."""
    return prod([each for each in shapes[:3] if isinstance(each, Size) and len(each) > 1][-1])


def _attention(query: Size, key: Size, value: Size, *_: Any, **__: Any) -> int:
    return sdpa_flop_count(query, key, value)


@contextmanager
def _watching(counted: Container[Any]) -> Iterator[set[object]]:
    """Collect the operators and the modules whose work the counter misses."""
    missed: set[object] = set()
    thread = threading.current_thread()

    class Operators(TorchDispatchMode):
        def __torch_dispatch__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if func.overloadpacket not in counted and _may_multiply(*func.name().split("::")):
                missed.add(func)
            return func(*args, **(kwargs or {}))

    def note_thread(module: nn.Module, _: object) -> None:
        if threading.current_thread() is not thread:
            missed.add(module)

    with ExitStack() as stack:
        # Transformer layers would otherwise run as one operator.
        attention = torch.backends.mha
        stack.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        stack.enter_context(nn.modules.module.register_module_forward_pre_hook(note_thread))
        stack.enter_context(Operators())
        yield missed


def _may_multiply(library: str, operator: str) -> bool:
    if "reorder" in operator:  # It packs weights.
        return False
    return library not in ("aten", "prim", "prims", "profiler") or bool(_PRODUCTS.search(operator))
