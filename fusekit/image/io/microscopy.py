"""ImageJ and OME stacks: which channel and time point each page is, and the calibration."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image
from fusekit.image.io.pages import Calibration, Tags, number_of, value_of

# What stays true once z is gone.
_IMAGEJ_KEYS = ("unit", "yunit", "xorigin", "yorigin", "finterval", "tunit", "fps", "mode", "LUTs")
_OME_KEYS = ("PhysicalSizeX", "PhysicalSizeY", "TimeIncrement")
_OME_CHANNEL_KEYS = ("Name", "Color", "EmissionWavelength", "ExcitationWavelength", "Fluor")


def calibration_of(tiff: Any, path: Path) -> Calibration | None:
    """Return None for a file whose pages are just a run of pictures."""
    if not (tiff.is_imagej or tiff.is_ome):
        return None
    kind = tiff.series[0].kind
    if kind == "ome":
        if len(tiff.series) > 1:
            raise InputError(
                f"{path} holds {len(tiff.series)} series, such as stage positions. "
                "Save each as a file of its own."
            )
        return Calibration(True, _ome_metadata(tiff.ome_metadata))
    if kind == "imagej":
        found = tiff.imagej_metadata
        return Calibration(False, {key: found[key] for key in _IMAGEJ_KEYS if key in found})
    if tiff.is_imagej and tiff.imagej_metadata.get("images", 1) > len(tiff.pages):
        raise InputError(f"{path} is truncated or damaged: it lacks slices that it announces.")
    return Calibration(True, _ome_metadata(tiff.ome_metadata)) if tiff.is_ome else None


def _ome_metadata(xml: str) -> dict[str, Any]:
    from xml.etree import ElementTree

    if (pixels := ElementTree.fromstring(xml).find(".//{*}Pixels")) is None:
        return {}
    keys = [name for key in _OME_KEYS for name in (key, f"{key}Unit")]
    channels = [channel.attrib for channel in pixels.findall("{*}Channel")]
    return {key: pixels.attrib[key] for key in keys if key in pixels.attrib} | {
        "Channel": {
            key: [channel[key] for channel in channels]
            for key in _OME_CHANNEL_KEYS
            if channels and all(key in channel for channel in channels)
        }
    }


def planes_of(series: Any, path: Path) -> Iterator[tuple[int, int]]:
    """Yield the time point and channel of each page."""
    count = len(series.axes) - len(series.keyframe.axes)
    axes = series.axes[:count]
    if len(set(axes) - set("TC")) > 1:
        raise InputError(
            f"{path} has the axes {series.axes}, and only channels and time can go beside z. "
            "Save each stack as a file of its own."
        )
    for index in np.ndindex(series.shape[:count]):
        # ImageJ often calls the slices of a plain stack time points.
        place = {} if axes == "T" else dict(zip(axes, index, strict=True))
        yield place.get("T", 0), place.get("C", 0)


def write_hyperstack(
    file: IO[bytes], planes: Image, calibration: Calibration, profile: bytes | None, tags: Tags
) -> None:
    """Write T×C×H×W×S samples in the format that their sources had."""
    import tifffile

    is_gray = planes.shape[-1] == 1
    is_ome = calibration.is_ome or not (is_gray or planes.dtype == np.uint8)  # ImageJ's RGB is 8.
    across, down = (number_of(tags, f"{axis}Resolution") or 1 for axis in "XY")
    tifffile.imwrite(
        file,
        planes[..., 0] if is_gray else planes,
        imagej=not is_ome,
        ome=is_ome,
        photometric="minisblack" if is_gray else "rgb",
        metadata={**calibration.metadata, "axes": "TCYX" if is_gray else "TCYXS"},
        resolution=(across, down),
        resolutionunit=value_of(tags, "ResolutionUnit", 1),
        software=value_of(tags, "Software"),
        iccprofile=profile,
    )
