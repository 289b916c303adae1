"""The simulated infrared-visible pairs, and what ``fusekit fuse`` makes of them."""

import numpy as np

import fusekit
from fusekit_infrared.demo import InfraredDemo
from scripts.gallery.panels import save_panels


def demo_set() -> None:
    rows = []
    for scene in InfraredDemo().scenes()[::3]:
        infrared, visible = map(np.asarray, scene.sources)
        fused = fusekit.fuse([infrared, visible], task="infrared")
        rows.append({"Infrared (simulated)": infrared, "Visible": visible, "Fused": fused})
    save_panels("infrared", *rows)
