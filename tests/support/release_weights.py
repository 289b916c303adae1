"""Stand-in weights in the layout of the TransMEF authors' checkpoint."""

import json
import zlib
from pathlib import Path

import numpy as np
import torch

LAYOUT = Path(__file__).parents[1] / "golden" / "transmef-release-layout.json"


def release_state():
    shapes = json.loads(LAYOUT.read_text())["state_dict"]
    return {key: torch.from_numpy(_values(key, shape)).float() for key, shape in shapes.items()}


def _values(key, shape):
    normal = np.random.default_rng(zlib.crc32(key.encode())).standard_normal(shape)
    if len(shape) == 4:
        return normal * np.sqrt(2 / np.prod(shape[1:]))
    if len(shape) == 2:
        return normal * np.sqrt(1 / shape[1])
    return 1 + 0.1 * normal if key.endswith("norm.weight") else 0.05 * normal
