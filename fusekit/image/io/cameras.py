"""Camera RAW and HEIC files, whose decoders come as extras."""

import importlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import InputError
from fusekit.image.io.decoding import tags_of
from fusekit.image.io.pages import Page, Raster, Tags
from fusekit.image.transparency import as_raster

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef"}
    | {".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw"}
)
_SRGB_CURVE = (2.4, 12.92)
_QUARTER_TURN = 4  # A bit of LibRaw's `flip`.


def is_raw(path: Path) -> bool:
    """Go by the name, since most RAW files would pass for a TIFF of their preview."""
    return path.suffix.lower() in RAW_SUFFIXES


def is_heic(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8)[4:] == b"ftyp"


def raw_page(path: Path, balanced_as: Path) -> Page:
    """Describe a RAW file, to be developed to 16-bit sRGB with the white balance of another."""
    with _opened_raw(balanced_as) as raw:
        as_shot = raw.camera_whitebalance
        balance = as_shot if min(as_shot[:3]) > 0 else raw.daylight_whitebalance
    with _opened_raw(path) as raw:
        sizes, channels = raw.sizes, 1 if raw.num_colors == 1 else 3
    height = int(sizes.height / min(sizes.pixel_aspect, 1) + 0.5)
    width = int(sizes.width * max(sizes.pixel_aspect, 1) + 0.5)
    if sizes.flip & _QUARTER_TURN:
        height, width = width, height
    return Page(
        label=str(path),
        shape=(height, width, channels),
        dtype=np.dtype(np.uint16),
        decode=partial(_develop, path, balance),
        path=path,
        tags=tags_of(path),
    )


def heic_page(path: Path) -> Page:
    with _opened_heic(path) as file:
        (width, height), info = file.size, file.info
        return Page(
            label=str(path),
            shape=(height, width, 3 if file.mode.startswith("RGB") else 1),
            dtype=np.dtype(np.uint16 if info["bit_depth"] > 8 else np.uint8),
            decode=partial(_decode_heic, path),
            path=path,
            profile=info.get("icc_profile") or None,
            tags=_parse_exif(info.get("exif") or b""),
        )


def _develop(path: Path, balance: Sequence[float]) -> Raster:
    with _opened_raw(path) as raw:
        # Either of LibRaw's ways to brighten a frame would undo the bracket.
        fixed = {"no_auto_bright": True, "adjust_maximum_thr": 0}
        return Raster(raw.postprocess(user_wb=balance, gamma=_SRGB_CURVE, output_bps=16, **fixed))


def _decode_heic(path: Path) -> Raster:
    with _opened_heic(path) as file:
        samples = np.atleast_3d(np.array(file))
        if not file.has_alpha:
            return Raster(samples)
        return as_raster(samples[..., :-1].copy(), samples[..., -1], file.premultiplied_alpha)


def _parse_exif(block: bytes) -> Tags:
    """Wrap an EXIF block in a JPEG file, the only form in which OpenImageIO will parse it."""
    from PIL import Image as Pillow

    with tempfile.TemporaryDirectory() as folder:
        carrier = Path(folder, "exif.jpg")
        Pillow.new("L", (1, 1)).save(carrier, exif=block)
        return tags_of(carrier)


@contextmanager
def _opened_raw(path: Path) -> Iterator[Any]:
    rawpy = _import_extra("rawpy", "raw", path)
    try:
        with rawpy.imread(str(path)) as raw:
            yield raw
    except rawpy.LibRawError as error:
        raise InputError(f"{path} is damaged, or from an unknown camera: {error}") from error


@contextmanager
def _opened_heic(path: Path) -> Iterator[Any]:
    pillow_heif = _import_extra("pillow_heif", "heic", path)
    try:
        yield pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    except (EOFError, RuntimeError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is damaged or not a HEIC image: {error}") from error


def _import_extra(module: str, extra: str, path: Path) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{path} is a {extra.upper()} file, which needs fusekit's '{extra}' extra. "
            f"Add it with: pip install {module}"
        ) from error
