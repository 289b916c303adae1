"""The focus maps that the learned focus methods make of one simulated pair."""

import numpy as np
from skimage import data

from fusekit import simulate
from fusekit.fusion.apply import apply_fuser
from fusekit.plugin_host.methods import make_fuser
from scripts.gallery.panels import save_panels

_METHODS = "gacn", "stackmff", "mccsr", "sesf", "cnn", "mmfnet"


def focus_maps() -> None:
    near, far = data.chelsea()[20:276, 70:390], data.coffee()[60:316, 130:450]
    matte = simulate.random_matte(near.shape[:2], seed=2)
    stack = simulate.focus_stack(
        [simulate.Layer(near, 0, matte), simulate.Layer(far, 4)], noise=0.005
    )
    maps = {"The true map": stack.focus_map}
    for name in _METHODS:
        focus_map = apply_fuser(make_fuser(name), stack.sources).focus_map
        assert focus_map is not None
        maps[name] = focus_map
    panels = [("The first of two frames", stack.sources[0])]
    panels += [(caption, (each == 0).astype(np.float32)) for caption, each in maps.items()]
    save_panels("focus-networks", dict(panels[:4]), dict(panels[4:]))
