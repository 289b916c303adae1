"""The default evaluation, and the one that reproduces VIFB's table."""

import tomllib
from pathlib import Path

from fusekit.suite import PublishedTable, Suite

_VIFB = PublishedTable(
    **tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))
)

SUITES = [
    Suite(
        name="infrared",
        summary="The default for infrared: CDDFuse's eight columns, in gray.",
        task="infrared",
        metrics=("en", "sd", "sf", "mi", "scd", "vif", "qabf", "ssim"),
        default_color="gray",
    ),
    Suite(
        name="vifb",
        summary="The 13 metrics of the VIFB benchmark.",
        task="infrared",
        metrics=tuple(_VIFB.metrics),
        colors={"sf": "side_by_side"},
        published=[_VIFB],
    ),
]
