"""The public data sets that are fetched by name."""

from pathlib import Path

from fusekit_datasets.pinned import Origin, PinnedDataset

_LISTS = Path(__file__).with_name("checksums")

DATASETS = [
    PinnedDataset(
        name="vifb",
        title="VIFB",
        task="infrared",
        summary="VIFB: 21 pairs (Zhang et al. 2020).",
        origin=Origin(
            "xingchenzhang/VIFB", "22b2ea9d91499cc5962d9bdcae9c290270f0fade", _LISTS / "vifb.sha256"
        ),
        sources=[r"input/IR/(\w+)\.", r"input/VI/(\w+)\."],
    ),
    PinnedDataset(
        name="roadscene",
        title="RoadScene",
        task="infrared",
        summary="RoadScene: 221 pairs of roads (Xu et al. 2020).",
        origin=Origin(
            "hanna-xu/RoadScene",
            "ab71420f8fc96396eeb97eecf3694909b3feb656",
            _LISTS / "roadscene.sha256",
        ),
        sources=[r"cropinfrared/(\w+)\.", r"crop_LR_visible/(\w+)\."],
    ),
]
