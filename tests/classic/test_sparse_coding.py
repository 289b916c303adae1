"""The solvers and dictionaries of mst_sr and csr, which no reference image can vouch for."""

import runpy
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

from fusekit_classic.focus import csr, mst_sr
from fusekit_classic.focus._convolutional import sparse_maps, synthesize
from fusekit_classic.focus._pursuit import matching_pursuit

ATOMS = np.load(mst_sr.DICTIONARY).reshape(256, 64).astype(float)
FILTERS = np.load(csr.DICTIONARY).astype(float)
SPARSITY = 0.01


@pytest.fixture(scope="module")
def patches():
    rows = data.camera()[200:216, 200:280].reshape(2, 8, 10, 8).swapaxes(1, 2).reshape(20, 64)
    return rows - rows.mean(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def detail():
    plane = data.camera()[120:190, 230:267] / 255  # Two bands of rows, and an odd width.
    return plane - csr.base_layer(plane)


def test_the_atoms_are_unit_vectors_that_span_the_zero_mean_patches():
    np.testing.assert_allclose(np.linalg.norm(ATOMS, axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(ATOMS.mean(axis=1), 0, atol=1e-7)
    assert np.linalg.matrix_rank(ATOMS, tol=1e-3) == 63


def test_the_filters_have_unit_norm():
    assert FILTERS.shape == (32, 8, 8)
    np.testing.assert_allclose(np.linalg.norm(FILTERS, axis=(1, 2)), 1, atol=1e-6)


@pytest.mark.parametrize("tolerance", [0.1, 20])
def test_pursuit_agrees_with_refitting_by_least_squares(patches, tolerance):
    expected = np.zeros((len(patches), len(ATOMS)))
    for patch, code in zip(patches, expected, strict=True):
        chosen = []
        while np.linalg.norm(residual := patch - code @ ATOMS) > tolerance:
            chosen.append(np.abs(ATOMS @ residual).argmax())
            code[chosen] = np.linalg.lstsq(ATOMS[chosen].T, patch)[0]

    np.testing.assert_allclose(matching_pursuit(ATOMS, patches, tolerance), expected, atol=1e-6)


def test_pursuit_stops_at_its_number_of_atoms(patches):
    assert (np.count_nonzero(matching_pursuit(ATOMS, patches, 0, 5), axis=1) == 5).all()


def test_pursuit_stops_when_no_atom_adds_anything():
    assert matching_pursuit(np.eye(3)[:2], np.array([[3, 4, 5]]), 0.1).tolist() == [[3, 4]]


@pytest.mark.parametrize("order", [1, -1])
def test_mst_sr_takes_a_textured_patch_with_its_mean_over_a_flat_one(order):
    textured, flat = data.camera()[200:213, 200:215].astype(float), np.full((13, 15), 200.0)

    fused = mst_sr.MstSr().fuse_coarsest(*[textured, flat][::order])

    expected = (textured + flat) / 2  # No patch covers the last row or column of an odd size.
    expected[:-1, :-1] = textured[:-1, :-1]
    np.testing.assert_allclose(fused, expected, atol=0.1)


def textbook_admm(plane, iterations):
    """Wohlberg's iteration as he writes it, with a Fourier transform of every map."""
    d, h = np.fft.fft2(FILTERS, plane.shape), np.fft.fft2(plane)
    y = u = np.zeros(d.shape)
    rho, xi, norm = 100 * SPARSITY + 0.5, 1 + 18.3 ** (np.log10(SPARSITY) + 1), np.linalg.norm
    for iteration in range(iterations):
        b = d.conj() * h + rho * np.fft.fft2(y - u)
        x = np.fft.ifft2(b - d.conj() * (d * b).sum(0) / (rho + (abs(d) ** 2).sum(0))).real / rho
        v, previous = 1.8 * x - 0.8 * y + u, y
        y = np.sign(v) * np.maximum(abs(v) - SPARSITY / rho, 0)
        u = v - y
        primal, dual = norm(x - y) / max(norm(x), norm(y)), norm(y - previous) / norm(u)
        step = min(np.exp(abs(np.log(primal / (xi * dual))) / 2), 100)
        if iteration and primal > 1.2 * xi * dual:
            rho, u = rho * step, u / step
        elif iteration and dual > 1.2 * primal / xi:
            rho, u = rho / step, u * step
    return y


def test_the_fast_admm_takes_the_same_steps_as_the_textbook_form(detail):
    maps = sparse_maps(FILTERS, detail, SPARSITY, max_iterations=30)

    np.testing.assert_allclose(maps.swapaxes(0, 1), textbook_admm(detail, 30), atol=2e-5)


def test_the_maps_meet_the_conditions_for_a_minimum(detail):
    maps = sparse_maps(FILTERS, detail, SPARSITY, max_iterations=3000, tolerance=1e-5)

    residual = np.fft.fft2(detail - synthesize(FILTERS, maps))
    pull = np.fft.ifft2(np.fft.fft2(FILTERS, detail.shape).conj() * residual).real / SPARSITY
    signs = np.sign(maps.swapaxes(0, 1))
    assert np.abs(pull).max() < 1.01
    np.testing.assert_allclose(pull[signs != 0], signs[signs != 0], atol=0.01)


@pytest.mark.parametrize(("contrast", "is_coded"), [(0, False), (0.99, False), (1.01, True)])
def test_a_filter_is_coded_once_its_contrast_passes_the_sparsity(contrast, is_coded):
    plane = np.pad(contrast * SPARSITY * FILTERS[0], 8)

    maps = sparse_maps(FILTERS, plane, SPARSITY, max_iterations=500)

    assert np.isfinite(maps).all()
    assert maps.any() == is_coded


def test_a_folder_and_its_tar_file_teach_the_same_dictionaries(tmp_path, monkeypatch):
    script = Path(__file__).parents[2] / "scripts" / "learn_dictionaries.py"
    (folder := tmp_path / "photographs").mkdir()
    for name in ("camera", "coffee"):
        Image.fromarray(getattr(data, name)()).save(folder / f"{name}.png")
    with tarfile.open(tmp_path / "photographs.tar", "w") as archive:
        archive.add(folder, "photographs")

    for source, out in ((folder, "first"), (tmp_path / "photographs.tar", "second")):
        arguments = [script, source, "--rounds=1", "--out", tmp_path / out]
        monkeypatch.setattr("sys.argv", list(map(str, arguments)))
        runpy.run_path(str(script), run_name="__main__")

    for shipped in (mst_sr.DICTIONARY, csr.DICTIONARY):
        first, second = (np.load(tmp_path / out / shipped.name) for out in ("first", "second"))
        assert first.shape == np.load(shipped).shape
        assert np.array_equal(first, second)
        np.testing.assert_allclose(np.linalg.norm(first, axis=(1, 2)), 1, atol=1e-6)
