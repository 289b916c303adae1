"""Load a network from our weights files or from the authors' checkpoint."""

import re
from dataclasses import asdict, fields
from pathlib import Path

import torch
from torch import Tensor

from fusekit.errors import InputError
from fusekit.nn.weights import fill, load_checkpoint, load_weights
from fusekit_transmef.network import Network, Shape

_RELEASE_UNUSED = re.compile(r"cls_token|convd1")
_RELEASE_NAMES = {
    "module.": "",  # Left by a training on several GPUs.
    "encoder.inc.double_conv": "cnn",
    "encoder.layer1.double_conv": "enhancement",
    "encoder.layer2.double_conv.0": "enhancement.4",
    "encoder.layer2.double_conv.2": "enhancement.6",
    "decoder.layer1.double_conv": "decoder",
    "decoder.layer2.double_conv.0": "decoder.4",
    "decoder.layer2.double_conv.2": "decoder.6",
    "decoder.outc.conv": "output",
    "encoder.transformer.to_patch_embedding.1": "transformer.embedding",
    "encoder.transformer.transformer": "transformer",
    "0.norm": "attention_norm",
    "0.fn.to_qkv": "qkv",
    "0.fn.to_out.0": "attention_out",
    "1.norm": "mlp_norm",
    "1.fn.net.0": "mlp_in",
    "1.fn.net.3": "mlp_out",
}


def load_network(path: Path) -> Network:
    if path.suffix == ".safetensors":
        tensors, about = load_weights(path, "transmef")
        recipe = about["recipe"]
    else:
        tensors, recipe = _release_tensors(path), asdict(Shape())
    with torch.device("meta"):
        network = Network(Shape(**{field.name: recipe[field.name] for field in fields(Shape)}))
    network.has_identity_channel = recipe.get("identity_channel", False)
    fill(network, tensors, path)
    return network


def _release_tensors(path: Path) -> dict[str, Tensor]:
    saved = load_checkpoint(path)
    state = saved.get("model", saved) if isinstance(saved, dict) else {}
    if not any("encoder.inc." in str(key) for key in state):
        raise InputError(
            f"{path} is not the TransMEF authors' checkpoint. "
            "Of a fusekit training, pass weights.safetensors."
        )
    return {
        _our_name(key): value for key, value in state.items() if not _RELEASE_UNUSED.search(key)
    }


def _our_name(key: str) -> str:
    for theirs, ours in _RELEASE_NAMES.items():
        key = key.replace(theirs, ours)
    return key
