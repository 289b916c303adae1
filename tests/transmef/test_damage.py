import numpy as np
import pytest
import torch
from scipy.ndimage import find_objects, gaussian_filter
from skimage import data
from skimage.metrics import structural_similarity

from fusekit.nn.training.random_stream import RandomStream
from fusekit_transmef import damage as damage_module
from fusekit_transmef.damage import damage
from fusekit_transmef.loss import dissimilarity, total_variation

CPU = torch.device("cpu")


def noise(count, side):
    return 0.1 + 0.8 * torch.rand(count, side, side, generator=torch.Generator().manual_seed(0))


def changed_box(before, after):
    return find_objects((before != after).numpy().astype(int))[0]


@pytest.mark.parametrize(("kind", "rectangles"), [("gamma", 10), ("fourier", 10), ("shuffle", 20)])
def test_the_damaged_area_is_that_of_its_rectangles(kind, rectangles):
    planes = noise(40, 256)

    changed = (damage(planes, kind, RandomStream(0, 40, CPU)) != planes).sum() / 40

    assert changed == pytest.approx(rectangles * 13 * 13, rel=0.12)  # The mean side is 13.


def test_gamma_raises_a_rectangle_to_one_power_up_to_three():
    planes = noise(50, 80)  # This area holds one rectangle.

    damaged = damage(planes, "gamma", RandomStream(0, 50, CPU))

    powers = [(a.log() / b.log())[changed_box(a, b)] for a, b in zip(damaged, planes, strict=True)]
    assert all(np.ptp(power.numpy()) < 1e-4 and max(power.shape) <= 25 for power in powers)
    assert min(p.min() for p in powers) < 0.3
    assert 2.7 < max(p.max() for p in powers) <= 3


def test_shuffle_exchanges_pixels():
    planes = noise(20, 80)

    damaged = damage(planes, "shuffle", RandomStream(0, 20, CPU))

    same_values = (damaged.flatten(1).sort().values == planes.flatten(1).sort().values).all(dim=1)
    assert same_values.sum() >= 15  # All but those whose two rectangles overlap.
    assert not torch.equal(damaged, planes)


def test_fourier_blurs_the_amplitudes_as_an_fft_of_each_rectangle_would(monkeypatch):
    monkeypatch.setattr(damage_module, "_swap_neighbours", lambda phases, sides, random: phases)
    planes, checked = noise(12, 80), 0

    for before, after in zip(
        planes, damage(planes, "fourier", RandomStream(1, 12, CPU)), strict=True
    ):
        box = changed_box(before, after)
        if min(before[box].shape) >= 5:
            spectrum = np.fft.fft2(before[box].numpy())
            blurred = gaussian_filter(np.abs(spectrum), 0.5, mode="wrap")
            expected = np.abs(np.fft.ifft2(blurred * np.exp(1j * np.angle(spectrum))))
            np.testing.assert_allclose(after[box], expected.clip(0, 1), atol=1e-3)
            checked += 1
    assert checked >= 5


@pytest.mark.parametrize("shuffle", [damage_module._swap_neighbours, damage_module._scramble])
def test_phases_move_only_within_their_rectangle(shuffle):
    phases = torch.arange(625.0).view(1, 1, 25, 25)

    moved = shuffle(phases, torch.tensor([[[7, 12]]]), RandomStream(0, 1, CPU))[0, 0]

    inside = phases[0, 0, :7, :12]
    assert torch.equal(moved[:7, :12].flatten().sort().values, inside.flatten())
    assert (moved[:7, :12] != inside).sum() > 30


def test_the_ssim_term_agrees_with_scikit_image():
    first, second = data.camera()[:90, 200:310] / 255, data.camera()[2:92, 200:310] / 255
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}

    term = dissimilarity(torch.tensor(first).float(), torch.tensor(second).float())

    assert 1 - term == pytest.approx(structural_similarity(first, second, **options), abs=1e-4)


def test_total_variation_is_of_the_residual():
    target = noise(1, 8)
    ramp = 0.1 * torch.arange(8) + 0.2 * torch.arange(8)[:, None]

    assert total_variation(target + ramp, target) == pytest.approx(0.1**2 + 0.2**2)
