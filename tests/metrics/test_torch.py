"""The torch metrics against the exact ones, on the CPU."""

import numpy as np
import pytest
import torch

import fusekit_metrics
from cases import exposure_pair
from fusekit.errors import InputError, NotApplicableError
from fusekit_metrics import METRICS
from fusekit_metrics.torch import _similarity, gt_ssim, mef_ssim, score, ssim, vif

from .torch_scenes import (
    COLOR,
    NAMES,
    PHOTO,
    SCENES,
    as_batch,
    batches,
    exact_score,
    gradient,
    scene_score,
    taken_by,
    torch_scores,
)

every_metric = pytest.mark.parametrize("name", NAMES)


def noise(*shape, dtype=torch.float32):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0), dtype=dtype)


def related_noise(name, dtype=torch.float32):
    """The smallest fused image and sources for a metric. They correlate, and are not 8-bit."""
    side = max(METRICS[name].min_side, 8)
    shared, *own = noise(4, 1, 1, side, side + 1, dtype=dtype)
    fused, *sources = (0.7 * shared + 0.3 * each for each in own)
    return fused, sources


@every_metric
@pytest.mark.parametrize("scene", SCENES)
def test_scores_match_the_exact_metrics_and_gradients_are_finite(name, scene):
    fused, sources = batches(scene)
    inputs = [each.requires_grad_() for each in (fused, *taken_by(name, sources))]

    scores = torch_scores(name, fused, sources)

    assert scores.item() == pytest.approx(scene_score(name, scene), abs=1e-4)
    assert all(each.isfinite().all() for each in torch.autograd.grad(scores.sum(), inputs))


@every_metric
def test_each_image_of_a_batch_gets_its_own_score_at_the_smallest_size(name):
    side = METRICS[name].min_side
    scenes = [exposure_pair(COLOR[top : top + side, : side + 1]) for top in range(3)]
    fused = as_batch(*(image for _, image in scenes))
    sources = [as_batch(*(pair[index] for pair, _ in scenes)) for index in range(2)]

    scores = torch_scores(name, fused, sources)

    expected = [exact_score(name, image, pair) for pair, image in scenes]
    assert scores.tolist() == pytest.approx(expected, abs=1e-4)


@every_metric
@pytest.mark.parametrize("level", [0, 77, 255])
def test_constant_images_score_as_exactly_and_have_finite_gradients(name, level):
    image = np.full_like(PHOTO, level)
    flat = as_batch(image)

    expected = pytest.approx(exact_score(name, image, [image, image]), abs=1e-4, nan_ok=True)
    assert torch_scores(name, flat, [flat, flat]).item() == expected
    assert gradient(name, flat, [flat, flat]).isfinite().all()


def test_vif_never_takes_rounding_noise_for_signal():
    flat = (torch.arange(256) / 255).view(-1, 1, 1, 1).expand(-1, 1, 41, 41)

    assert vif(flat, [flat, flat]).isnan().all()


@every_metric
def test_gradients_match_finite_differences(name):
    fused, sources = related_noise(name, torch.float64)
    images = torch.stack([fused, *sources]).requires_grad_()
    # Partly along the images, so that the slope is not a small sum of terms that cancel.
    direction = (noise(*images.shape).flip(0) + images.detach().roll(1, 0)) ** 2
    step = 1e-3 if name == "vif" else 1e-9  # vif ends in float32, and qabf has steps.

    def value(stack):
        return torch_scores(name, stack[0], list(stack[1:])).sum()

    (slopes,) = torch.autograd.grad(value(images), images)

    for index in range(2):
        move = torch.zeros_like(images)
        move[index] = direction[index]
        expected = (value(images + step * move) - value(images - step * move)) / (2 * step)
        assert (slopes * move).sum().item() == pytest.approx(expected.item(), rel=0.01)


@pytest.mark.parametrize("name", ["ssim", "ms_ssim"])
@pytest.mark.parametrize("scene", ["focus_color", "clipped", "nearly_flat"])
def test_the_form_for_other_devices_has_the_exact_score_and_the_cpus_gradient(
    name, scene, monkeypatch
):
    fused, sources = batches(scene)
    expected = gradient(name, fused, sources)
    monkeypatch.setattr(_similarity, "similarity_on_cpu", _similarity.similarity_on_device)

    scores, slopes = torch_scores(name, fused, sources), gradient(name, fused, sources)

    assert scores.item() == pytest.approx(scene_score(name, scene), abs=1e-4)
    assert (slopes - expected).norm() < 0.01 * expected.norm()


def test_threads_share_planes_without_changing_a_score(monkeypatch):
    fused, *sources = noise(3, 3, 1, 300, 400)
    results = []
    for threads in ("1", "2"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append([mef_ssim(fused, sources), gradient("ssim", fused, sources)])

    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_the_gradient_passes_through_the_rounding_of_gray():
    fused, sources = batches("triple_color")

    slopes = gradient("mef_ssim", fused, sources)

    red, green, _ = slopes.abs().sum(dim=(0, 2, 3))
    assert (green / red).item() == pytest.approx(0.587 / 0.299, rel=1e-3)


@every_metric
def test_autocast_changes_nothing(name):
    fused, sources = related_noise(name)
    expected = torch_scores(name, fused, sources)

    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(torch_scores(name, fused, sources), expected)


def test_half_precision_is_scored_in_single():
    fused, sources = related_noise("ssim")

    assert torch.equal(ssim(fused.half(), sources), ssim(fused.half().float(), sources))


@every_metric
def test_it_compiles_as_one_graph(name):
    fused, sources = related_noise(name)
    function = getattr(fusekit_metrics.torch, name)
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")

    scores = compiled(fused.requires_grad_(), taken_by(name, sources))
    scores.sum().backward()

    torch.testing.assert_close(scores, torch_scores(name, fused, sources))
    torch.testing.assert_close(fused.grad, gradient(name, fused, sources))


def test_values_outside_the_range_are_not_clipped():
    bright, white = torch.full((1, 1, 11, 11), 2.0), torch.ones(1, 1, 11, 11)

    assert gt_ssim(bright, [white]).item() == pytest.approx(4.0001 / 5.0001)


GRAY = torch.zeros(2, 1, 44, 44)


@pytest.mark.parametrize(
    ("fused", "sources", "message"),
    [
        (GRAY[0], [GRAY, GRAY], r"fused has shape \(1, 44, 44\)"),
        (GRAY.permute(0, 2, 3, 1), [GRAY, GRAY], "1 or 3 channels"),
        (GRAY.numpy(), [GRAY, GRAY], "a tensor is needed"),
        (GRAY, [GRAY, GRAY.byte()], "source 2 has dtype torch.uint8"),
        (GRAY, [GRAY[:1], GRAY], "one batch size"),
        (GRAY, [GRAY, GRAY[..., 1:]], "source 2 has shape"),
        (GRAY, [GRAY, GRAY.to("meta")], "one device"),
        (GRAY, torch.stack([GRAY, GRAY]), "must be a list"),
    ],
)
def test_wrong_batches_are_refused(fused, sources, message):
    with pytest.raises(InputError, match=message):
        mef_ssim(fused, sources)


@every_metric
def test_a_wrong_source_count_is_not_applicable(name):
    sources = [GRAY, GRAY] if name.startswith("gt_") else [GRAY]

    with pytest.raises(NotApplicableError, match=f"{name} takes .* but got {len(sources)}"):
        getattr(fusekit_metrics.torch, name)(GRAY, sources)


@pytest.mark.parametrize("name", [name for name in NAMES if METRICS[name].min_side > 1])
def test_one_pixel_less_is_not_applicable(name):
    side = METRICS[name].min_side
    small = torch.zeros(1, 1, side, side - 1)

    with pytest.raises(NotApplicableError, match=f"{name} needs at least {side} pixels"):
        torch_scores(name, small, [small, small])


@pytest.mark.parametrize(("photo", "color"), [(PHOTO, "channels"), (COLOR, "gray")])
def test_score_gives_the_exact_scores_of_clipped_outputs(photo, color):
    sources, fused = exposure_pair(photo)
    outputs = torch.cat([as_batch(fused), as_batch(fused) + 2]).requires_grad_()
    ids = ["qy", "mi"]

    scores = score(outputs, [as_batch(each, each) for each in sources], ids, color)

    for index, image in enumerate([fused, np.full_like(fused, 255)]):
        expected = fusekit_metrics.score(image, sources, ids, color)
        assert {name: values[index].item() for name, values in scores.items()} == expected
