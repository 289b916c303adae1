"""What the network of the training guide makes of a bracket."""

import fusekit
from scripts.gallery.panels import save_panels


def guide_result(method: str) -> None:
    """Take the method as the guide's ``fusekit train`` prints it."""
    dark, bright = map(fusekit.read_image, fusekit.load_dataset("demo_exposure")[-1].sources)
    methods = {"Their mean": "mean", "The network": method}
    fused = {caption: fusekit.fuse([dark, bright], each) for caption, each in methods.items()}
    save_panels("train", {"Dark frame": dark, "Bright frame": bright, **fused})
