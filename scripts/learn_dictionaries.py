"""Learn the dictionaries of `mst_sr` and `csr` from a folder or a tar file of photographs.

Use general photographs, never a benchmark's images. The results replace the shipped files unless
``--out`` names another folder.
"""

import argparse
import io
import tarfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy
from PIL import Image

from fusekit.typing import Floats
from fusekit_classic.focus import csr, mst_sr
from fusekit_classic.focus._convolutional import sparse_maps, synthesize
from fusekit_classic.focus._pursuit import matching_pursuit

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff"}
SIDE = 8
ATOMS, PATCHES, ATOMS_PER_PATCH = 256, 50_000, 5
FILTERS, SPARSITY, CODING_STEPS, FILTER_STEPS = 32, 0.1, 20, 5
MOSAIC_SIDE, CROP_SIDE = 8, 48


def read_photographs(source: Path, count: int, rng: np.random.Generator) -> list[Floats]:
    """Draw up to `count` photographs, as gray planes in 0..1."""

    def draw(names: Sequence[str]) -> list[str]:
        pictures = sorted(name for name in names if Path(name).suffix.lower() in SUFFIXES)
        return sorted(rng.permutation(pictures)[:count])

    if source.is_dir():
        files = [Path(name).read_bytes() for name in draw([str(p) for p in source.rglob("*")])]
    else:
        with tarfile.open(source) as archive:
            members = map(archive.extractfile, draw(archive.getnames()))
            files = [member.read() for member in members if member]
    planes = (np.asarray(Image.open(io.BytesIO(file)).convert("L")) / 255 for file in files)
    return [plane for plane in planes if min(plane.shape) >= CROP_SIDE]


def random_crops(
    planes: Sequence[Floats], count: int, side: int, rng: np.random.Generator
) -> Floats:
    """Cut squares at random places, from one plane after another."""
    crops = np.empty((count, side, side))
    for index, crop in enumerate(crops):
        plane = planes[index % len(planes)]
        top, left = (rng.integers(length - side + 1) for length in plane.shape)
        crop[...] = plane[top : top + side, left : left + side]
    return crops


def normalized(squares: Floats) -> Floats:
    return squares / np.linalg.norm(squares, axis=(1, 2), keepdims=True)


def learn_atoms(patches: Floats, rounds: int, rng: np.random.Generator) -> Floats:
    """Run K-SVD on the patches without their means, with one power iteration for each SVD."""
    patches = patches - patches.mean(axis=(1, 2), keepdims=True)
    patches = patches[np.ptp(patches, axis=(1, 2)) > 0]
    signals = patches.reshape(-1, SIDE**2)
    atoms = normalized(rng.choice(patches, ATOMS, replace=False)).reshape(ATOMS, -1)
    for _ in range(rounds):
        codes = scipy.sparse.csc_array(matching_pursuit(atoms, signals, 1e-6, ATOMS_PER_PATCH))
        residuals = signals - codes @ atoms
        for index, atom in enumerate(atoms):
            column = slice(*codes.indptr[index : index + 2])
            users, weights = codes.indices[column], codes.data[column]
            if users.size:
                unexplained = residuals[users] + np.outer(weights, atom)
                atom[...] = weights @ unexplained
                atom /= np.linalg.norm(atom)
                residuals[users] = unexplained - np.outer(unexplained @ atom, atom)
    print(f"atoms: {np.sum(residuals**2) / np.sum(signals**2):.1%} of the energy is unexplained")
    return atoms.reshape(ATOMS, SIDE, SIDE)


def learn_filters(photographs: Sequence[Floats], rounds: int, rng: np.random.Generator) -> Floats:
    """Alternate between coding a mosaic of detail layers and fitting the filters to its code."""
    layers = [plane - csr.base_layer(plane) for plane in photographs]
    filters = normalized(rng.normal(size=(FILTERS, SIDE, SIDE)))
    for _ in range(rounds):
        crops = random_crops(layers, MOSAIC_SIDE**2, CROP_SIDE, rng)
        layers = layers[len(crops) :] + layers[: len(crops)]
        mosaic = np.block([list(row) for row in np.split(crops, MOSAIC_SIDE)])
        maps = sparse_maps(filters, mosaic, SPARSITY, CODING_STEPS)
        filters = fit_filters(filters, maps, mosaic)
    error = np.sum((synthesize(filters, maps) - mosaic) ** 2) / np.sum(mosaic**2)
    print(f"filters: {error:.1%} of the energy is unexplained")
    return filters


def fit_filters(filters: Floats, maps: Floats, plane: Floats) -> Floats:
    """Take a few steepest-descent steps on the squared error, and restore the unit norms."""
    conjugates = scipy.fft.rfft2(maps.transpose(1, 0, 2)).conj()
    # Without this scaling, the filters that are seldom used would hardly move.
    usage = 1e-3 + np.sum(maps**2, axis=(0, 2))[:, None, None]
    residual = (plane - synthesize(filters, maps)).astype(np.float32)
    for _ in range(FILTER_STEPS):
        correlations = scipy.fft.irfft2(conjugates * scipy.fft.rfft2(residual), plane.shape)
        descent = correlations[:, :SIDE, :SIDE]
        direction = descent / usage
        effect = synthesize(direction, maps)
        step = np.sum(descent * direction) / np.sum(effect**2)
        filters, residual = filters + step * direction, residual - step * effect
    return normalized(filters)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, help="a folder or a tar file")
    parser.add_argument("--out", type=Path, default=csr.DICTIONARY.parent)
    parser.add_argument("--count", type=int, default=256, help="how many photographs to draw")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if min(arguments.count, arguments.rounds) < 1:
        parser.error("--count and --rounds must be at least 1")
    source = arguments.photographs
    if not (source.is_dir() or (source.is_file() and tarfile.is_tarfile(source))):
        parser.error(f"{source} is neither a folder nor a tar file")

    rng = np.random.default_rng(arguments.seed)
    if not (photographs := read_photographs(source, arguments.count, rng)):
        parser.error(f"{source} holds no photographs of at least {CROP_SIDE}x{CROP_SIDE} pixels")
    atoms = learn_atoms(random_crops(photographs, PATCHES, SIDE, rng), arguments.rounds, rng)
    filters = learn_filters(photographs, arguments.rounds, rng)
    arguments.out.mkdir(parents=True, exist_ok=True)
    np.save(arguments.out / mst_sr.DICTIONARY.name, atoms.astype(np.float32))
    np.save(arguments.out / csr.DICTIONARY.name, filters.astype(np.float32))


if __name__ == "__main__":
    main()
