"""Write files so that nothing is lost, and name them after users' text."""

import hashlib
import os
import re
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT = ".draft-"
"""What the name of a half-written file or folder starts with."""

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*%]|^\.|[. ]$')
_LONGEST_NAME = 160  # Bytes. File systems allow 255, and a suffix may follow.


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write, which replaces `path` only if the block ends well.

    A file that is replaced hands on its permissions, and its draft is private until then.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{DRAFT}{secrets.token_hex(6)}{path.suffix}")
    try:
        if path.is_file():
            draft.touch(mode=0o600)
        yield draft
        with suppress(OSError):  # There is no old file, or the file system has no permissions.
            _copy_access(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    status = old.stat()
    if sys.platform != "win32" and status.st_gid != new.stat().st_gid:
        os.chown(new, -1, status.st_gid)  # First, so that no other group is ever let in.
    new.chmod(stat.S_IMODE(status.st_mode))


def safe_name(text: str) -> str:
    """Return one file name that is valid on every system. Different texts get different names."""
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", text)
    encoded = name.encode(errors="surrogateescape")
    if len(encoded) <= _LONGEST_NAME:
        return name
    start = encoded[: _LONGEST_NAME - 17].decode(errors="ignore")
    return f"{start}-{hashlib.sha256(encoded).hexdigest()[:16]}"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Sort key that ignores case and puts ``z2`` before ``z10``."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
