"""The default evaluation of infrared-visible fusion."""

from fusekit.suite import Suite

SUITES = [
    Suite(
        name="infrared",
        summary="The default for infrared: CDDFuse's eight columns, in gray.",
        task="infrared",
        metrics=("en", "sd", "sf", "mi", "scd", "vif", "qabf", "ssim"),
        default_color="gray",
    ),
]
