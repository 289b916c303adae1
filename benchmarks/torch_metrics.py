"""Time the torch metrics on a batch against the exact metrics on one CPU core.

    python benchmarks/torch_metrics.py --device cuda

The batch is already on the device, and each time includes waiting for it. On a GPU the script
fails if a metric is under 20 times as fast. On the CPU, torch gets one core too.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse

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


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--batch", type=int, help="64 on a GPU, 2 on the CPU")
    arguments = parser.parse_args()
    device = arguments.device
    is_cpu = device.type == "cpu"
    images = scenes(arguments.batch or (2 if is_cpu else 64))

    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else device
    print(f"{images.shape[1]}×1×{SIDE}×{SIDE} on {hardware}, torch {torch.__version__}\n")
    print("| µs an image | exact | torch | times as fast | torch with backward |")
    print("| --- | --: | --: | --: | --: |")
    speed_ups = []
    for name in NAMES:
        exact, forward, both = (1e6 * each for each in times_per_image(name, images, device))
        print(f"| `{name}` | {exact:.0f} | {forward:.1f} | {exact / forward:.3g} | {both:.1f} |")
        speed_ups.append(exact / forward)
    if is_cpu:
        bench.report_missing("torch metrics on a GPU against the exact ones", "--device cuda")
        return 0
    return 0 if min(speed_ups) >= GPU_TARGET else 1


if __name__ == "__main__":
    raise SystemExit(main())
