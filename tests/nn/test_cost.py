"""Parameters and multiply-adds, against counts made by hand."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pytest
import torch
from torch import nn

from fusekit.nn.convolution import Conv, MergedConvs
from fusekit.nn.cost import measure_cost
from fusekit.nn.fuser import TorchFuser
from fusekit.nn.tiling import map_tiles
from fusekit.plugin_host.methods import make_fuser

PIXELS = 256 * 256
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")


@dataclass(frozen=True, kw_only=True)
class Probe(TorchFuser):
    """Runs a module on the pair, as 1×6×H×W."""

    name = "probe"
    module: Any
    run: Any = None

    def load_network(self):
        return self.module

    def infer(self, network, stack):
        (self.run or nn.Module.__call__)(network, stack.flatten(0, 1)[None])
        return stack[0]


def test_tile_margins_and_shortcuts_do_not_count():
    network = nn.Sequential(MergedConvs(Conv(6, 4), Conv(4, 5)), Conv(5, 1))
    kernels = 9 * (6 * 4 + 4 * 5 + 5)

    cost = measure_cost(Probe(module=network, run=lambda net, x: map_tiles(net, x, 3, cpu_side=32)))

    assert cost == (kernels + 4 + 5 + 1, kernels * PIXELS)


@needs_onednn
@pytest.mark.parametrize("form", ["plain", "fused", "packed", "added"])
def test_onednn_convolutions_count_as_torchs(form):
    def run(conv, x):
        onednn, layout = torch.ops.mkldnn, ([1, 1], [1, 1], [1, 1], 2)
        if form == "plain":
            return torch.mkldnn_convolution(x, conv.weight, conv.bias, *layout)
        if form == "added":
            ending = ("add", None, None, [], None)
            return onednn._convolution_pointwise.binary(x, x, conv.weight, None, *layout, *ending)
        weight = conv.weight
        if form == "packed":
            weight = onednn._reorder_convolution_weight(weight, *layout, list(x.shape))
        return onednn._convolution_pointwise(x, weight, conv.bias, *layout, "relu", [], "")

    cost = measure_cost(Probe(module=nn.Conv2d(6, 6, 3, groups=2), run=run))

    assert cost.multiply_adds == 9 * 3 * 6 * PIXELS


def test_a_transformer_layer_counts_with_its_attention():
    tokens, width, hidden = 256, 8, 16
    layer = nn.TransformerEncoderLayer(width, 2, hidden, batch_first=True)

    cost = measure_cost(Probe(module=layer, run=lambda net, x: net(x[:, 0, :, :width])))

    assert cost.multiply_adds == tokens * width * (4 * width + 2 * hidden + 2 * tokens)


@torch.library.custom_op("fusekit_tests::opaque", mutates_args=())
def opaque(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


def on_another_thread(network, x):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(network, x).result()
    network(x)


@pytest.mark.parametrize(
    "run",
    [
        lambda net, x: opaque(net(x)),
        lambda net, x: torch.cdist(net(x)[0, 0], x[0, 0], p=1),
        lambda net, x: x.numpy() * 2,
        on_another_thread,
    ],
    ids=["own operator", "no formula", "outside torch", "another thread"],
)
def test_what_cannot_be_counted_is_unknown(run):
    assert measure_cost(Probe(module=nn.Conv2d(6, 1, 1), run=run)) == (7, None)


def test_transmef_counts_through_its_own_fuse():
    encoder = 9 * (16 + 16 * 16 + 17 * 16 + 16 * 16 + 16 * 32 + 32 * 32)
    decoder = 9 * (32 * 16 + 3 * 16 * 16) + 16
    tokens = width = 256
    layer = tokens * width * (4 * width + 2 * 512 + 2 * tokens)
    transformer = tokens * width * width + 2 * layer

    cost = measure_cost(make_fuser("transmef"))

    assert cost.multiply_adds == (2 * encoder + decoder) * PIXELS + 2 * transformer
