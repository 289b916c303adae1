"""The torch metrics on CUDA, against the exact ones and the CPU's gradients."""

import pytest
import torch

from .torch_scenes import NAMES, SCENES, batches, gradient, scene_score, torch_scores

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA"),
    pytest.mark.parametrize("name", NAMES),
]


@pytest.fixture
def tf32(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)


@pytest.mark.usefixtures("tf32")
@pytest.mark.parametrize("autocast", [None, torch.float16, torch.bfloat16])
def test_scores_match_the_exact_metrics_with_tf32_on(name, autocast):
    with torch.autocast("cuda", autocast, enabled=autocast is not None):
        scores = {scene: torch_scores(name, *batches(scene, "cuda")).item() for scene in SCENES}

    assert scores == pytest.approx({scene: scene_score(name, scene) for scene in SCENES}, abs=1e-3)


def test_each_image_of_a_batch_gets_its_own_score(name):
    scenes = ["exposure", "clipped", "nearly_flat"]
    fused, sources = zip(*(batches(scene, "cuda") for scene in scenes), strict=True)
    sources = [torch.cat(images) for images in zip(*sources, strict=True)]

    scores = torch_scores(name, torch.cat(fused), sources)

    assert scores.is_cuda
    assert scores.tolist() == pytest.approx([scene_score(name, each) for each in scenes], abs=1e-3)


@pytest.mark.parametrize("scene", ["exposure", "triple_color", "clipped"])
def test_gradients_are_finite_and_close_to_the_cpus(name, scene):
    fused, sources = batches(scene)
    # As a network's output, it sits on none of the ties where a rounding picks the slope.
    fused += 0.01 * torch.rand(fused.shape, generator=torch.Generator().manual_seed(0))
    expected = gradient(name, fused, sources)

    slopes = gradient(name, fused.cuda(), [each.cuda() for each in sources]).cpu()

    assert slopes.isfinite().all()
    assert (slopes - expected).norm() <= 0.01 * expected.norm()


def test_a_warm_call_never_waits_for_the_device(name):
    fused, sources = batches("triple_color", "cuda")
    expected = gradient(name, fused, sources)

    torch.cuda.set_sync_debug_mode("error")
    try:
        slopes = gradient(name, fused, sources)
    finally:
        torch.cuda.set_sync_debug_mode("default")

    torch.testing.assert_close(slopes, expected)
