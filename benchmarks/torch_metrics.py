"""Time the torch metrics against pytorch-msssim on the CPU, or against the exact ones on a GPU.

    python benchmarks/torch_metrics.py                  # needs pytorch-msssim
    python benchmarks/torch_metrics.py --device cuda

On the CPU, each time is for the forward and the backward pass, on every core that OMP_NUM_THREADS
allows. pytorch-msssim compares two images, so it is called once for each of the two sources.

On a GPU the batch is already on the device, and each time includes waiting for it. The script
fails if a metric is under 20 times as fast as the exact one, which runs on one CPU core.
"""

import argparse
import importlib.util
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from skimage import data

import bench
import fusekit_metrics
import fusekit_metrics.torch

NAMES = ["mef_ssim", "ssim", "ms_ssim", "qabf", "vif", "gt_psnr", "gt_ssim"]
SIDE = 256
GPU_TARGET = 20
EXACT_IMAGES = 4
PEER_SHAPES = [(8, 1, 256, 256), (1, 3, 1024, 1024)]


def scenes(count: int) -> NDArray[np.uint8]:
    """Return fused, dark and bright crops of a photograph, as 3×count×H×W."""
    corners = np.random.default_rng(0).integers(0, 512 - SIDE, (count, 2))
    photo = data.camera().astype(int)
    crops = np.stack([photo[top : top + SIDE, left : left + SIDE] for top, left in corners])
    dark, bright = crops**2 // 400, (2 * crops + 10).clip(max=255)
    return np.array([(dark + bright) // 2, dark, bright], np.uint8)


def times_per_image(name: str, images: NDArray[np.uint8], device: torch.device) -> list[float]:
    """Return the seconds of the exact metric, of torch, and of torch with its backward pass."""
    images = images[:2] if name.startswith("gt_") else images
    exact, batched = getattr(fusekit_metrics, name), getattr(fusekit_metrics.torch, name)
    fused, *sources = torch.tensor(images, device=device)[:, :, None] / 255
    tracked = fused.clone().requires_grad_()
    few = images[:, :EXACT_IMAGES].swapaxes(0, 1)

    def score_exactly() -> None:
        for first, *others in few:
            exact(first, others)

    def forward() -> None:
        batched(fused, sources).cpu()

    def forward_and_backward() -> None:
        (gradient,) = torch.autograd.grad(batched(tracked, sources).sum(), tracked)
        gradient[0, 0, 0, 0].cpu()

    times = bench.least_times([score_exactly, forward, forward_and_backward], rounds=8)
    return [times[0] / len(few), times[1] / len(fused), times[2] / len(fused)]


def against_exact(device: torch.device, batch: int) -> int:
    bench.start_clock(one_thread=True)
    images = scenes(batch)
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else device
    print(f"{batch}×1×{SIDE}×{SIDE} on {hardware}, torch {torch.__version__}\n")
    print("| µs an image | exact | torch | times as fast | torch with backward |")
    print("| --- | --: | --: | --: | --: |")
    speed_ups = []
    for name in NAMES:
        exact, forward, both = (1e6 * each for each in times_per_image(name, images, device))
        print(f"| `{name}` | {exact:.0f} | {forward:.1f} | {exact / forward:.3g} | {both:.1f} |")
        speed_ups.append(exact / forward)
    return 0 if min(speed_ups) >= GPU_TARGET else 1


def exposures(shape: tuple[int, ...]) -> list[torch.Tensor]:
    """Return a fused batch that needs its gradient, and its two 8-bit sources."""
    count, channels, side, _ = shape
    photo = np.tile(data.astronaut().transpose(2, 0, 1), (1, 2, 2))[:channels, :side, :side]
    levels = torch.tensor(photo).int().repeat(count, 1, 1, 1)
    dark, bright = levels**2 // 400 / 255, (2 * levels + 10).clamp(max=255) / 255
    return [(0.45 * dark + 0.55 * bright).requires_grad_(), dark, bright]


def against_peer(shape: tuple[int, ...]) -> None:
    import pytorch_msssim

    fused, *sources = exposures(shape)

    def ours(name: str) -> torch.Tensor:
        return getattr(fusekit_metrics.torch, name)(fused, sources)

    def theirs(name: str, count: int) -> torch.Tensor:
        peer = partial(getattr(pytorch_msssim, name), data_range=1, size_average=False)
        return sum(peer(fused, source) for source in sources[:count]) / count

    def with_backward(score: Callable[..., torch.Tensor], *arguments: object) -> bench.Call:
        return lambda: torch.autograd.grad(score(*arguments).sum(), fused)

    size = "×".join(map(str, shape))
    # Nothing else has MEF-SSIM, which may cost twice as much as one call of the peer's MS-SSIM.
    for name, peer_name, calls, target in [
        ("ssim", "ssim", 2, 2),
        ("ms_ssim", "ms_ssim", 2, 2),
        ("mef_ssim", "ms_ssim", 1, 0.5),
    ]:
        if name == peer_name:
            torch.testing.assert_close(ours(name), theirs(name, calls), rtol=0, atol=1e-3)
        pair = [with_backward(ours, name), with_backward(theirs, peer_name, calls)]
        own, peer = bench.least_times(pair)
        times = f"{1e3 * own:.1f} | {1e3 * peer:.0f} | {peer / own:.3g}"
        print(f"| `{name}` | {size} | {calls} × `{peer_name}` | {times} |")
        bench.report(f"{name} against pytorch-msssim's {peer_name}, {size}", own, peer, target)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--batch", type=int, default=64, help="on a GPU")
    arguments = parser.parse_args()
    if arguments.device.type != "cpu":
        return against_exact(arguments.device, arguments.batch)
    bench.report_missing("torch metrics on a GPU against the exact ones", "--device cuda")
    if not importlib.util.find_spec("pytorch_msssim"):
        bench.report_missing("torch metrics against pytorch-msssim", "pytorch-msssim")
        return 0
    print(f"{torch.get_num_threads()} threads, torch {torch.__version__}\n")
    print("| metric | batch | peer | ms | peer's ms | times as fast |")
    print("| --- | --- | --- | --: | --: | --: |")
    for shape in PEER_SHAPES:
        against_peer(shape)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
