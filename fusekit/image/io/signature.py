"""Sign results in their Software tag, so that none is later taken for a frame of its own stack."""

import os
import zlib
from pathlib import Path

_PREFIX = "fusekit, stack "


def signature(first_source: Path) -> str:
    return f"{_PREFIX}{zlib.crc32(os.fsencode(first_source.name)):08x}"


def is_signature(software: str) -> bool:
    return software.startswith(_PREFIX)
