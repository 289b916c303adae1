"""The README's picture: one scene of each demo set, as a report draws it."""

from io import BytesIO
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image as Pillow

import fusekit
from fusekit.report.figures.panels import draw_panels
from fusekit.report.figures.scenes import choose_scenes
from scripts.gallery.panels import PICTURES

DPI = 180


def row(dataset: str, scene: str, methods: list[str]) -> fusekit.Image:
    with TemporaryDirectory() as folder, BytesIO() as png:
        results = fusekit.run(methods, dataset, metrics=["gt_psnr"], out=folder)
        figure, _ = draw_panels(choose_scenes([results], [scene]), methods)
        figure.savefig(png, dpi=DPI, format="png")
        return np.asarray(Pillow.open(png).convert("RGB"))


def demo() -> None:
    exposure = row("demo_exposure", "rocket", ["transmef", "refine"])
    focus = row("demo_focus", "coffee", ["gfdf", "layered"])
    Pillow.fromarray(np.vstack([exposure, focus])).save(PICTURES / "demo.jpg", quality=80)
