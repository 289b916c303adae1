"""The three kinds of damage that TransMEF is trained to repair."""

import torch
from skimage import data

import fusekit
from fusekit.nn.training.random_stream import RandomStream
from fusekit_transmef.damage import Damage, damage
from scripts.gallery.panels import save_panels

_KINDS: dict[Damage, str] = {"gamma": "Gamma", "fourier": "Fourier", "shuffle": "Shuffle"}


def repairs() -> None:
    photo = torch.tensor(data.chelsea()[None, 20:276, 100:356, 1]) / 255
    damaged, repaired = {}, {}
    for kind, title in _KINDS.items():
        plane = damage(photo, kind, RandomStream(0, 1, photo.device), scrambled=1)[0].numpy()
        damaged[f"{title} damage"] = plane
        repaired[f"{title}, repaired"] = fusekit.fuse([plane, plane], "transmef", stretch=False)
    save_panels("transmef", damaged, repaired)
