"""Small files and folders for tests."""

import csv

import numpy as np
from PIL import Image
from skimage import data

from cases import darken


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)
    return path


def load(path):
    with Image.open(path) as file:
        return np.asarray(file)


def save_brackets(folder):
    """Save three scenes. Only "gray" has one channel."""
    photos = {"cup": data.coffee(), "gray": data.camera(), "pilot": data.astronaut()}
    for name, photo in photos.items():
        save(folder / name / "1.png", darken(photo[100:164, 200:272]))
        save(folder / name / "2.png", photo[100:164, 200:272])
    return folder


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def psnr(image, reference):
    error = np.mean((np.atleast_3d(image).astype(float) - np.atleast_3d(reference)) ** 2)
    return 10 * np.log10(255**2 / error) if error else np.inf
