"""The memory and processor time that a container, a batch system or ``ulimit`` leaves us.

psutil sees only the machine. loky and Dask each read one control group, which misses SLURM and
systemd: they limit a group further up, and that binds all those below it.
"""

import math
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_PROCESS = Path("/proc/self")
# The files of a group's limit and use, and the prefix in memory.stat: cgroup v2, then v1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def free_memory() -> int:
    """Return how many more bytes this process can use."""
    import psutil

    free = [psutil.virtual_memory().available, *_room_in_groups()]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                free.append(limit - size)
    return max(min(free), 0)


@cache
def cpu_quota() -> int | None:
    """Return how many cores' time this process may use, rounded up, or None if it has no quota."""
    quotas = []
    for group in _groups("cpu"):
        text = _read(group / "cpu.max") or " ".join(
            _read(group / f"cpu.cfs_{name}_us") for name in ("quota", "period")
        )
        quota, _, period = text.partition(" ")
        if quota.isdecimal() and period.isdecimal():  # No quota is "max", or -1.
            quotas.append(math.ceil(int(quota) / int(period)))
    return min(quotas, default=None)


def _room_in_groups() -> Iterator[int]:
    for group in _groups("memory"):
        for limit_file, use_file, prefix in _MEMORY_FILES:
            if (limit := _read(group / limit_file)).isdecimal():
                stat = dict(line.split() for line in _read(group / "memory.stat").splitlines())
                # Cached files count as use, but the kernel drops them before it kills.
                cached = sum(int(stat.get(f"{prefix}{x}_file", 0)) for x in ("active", "inactive"))
                yield int(limit) - max(int(_read(group / use_file) or 0) - cached, 0)


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's control group, and of each visible one above it."""
    memberships = (line.split(":", 2) for line in _read(_PROCESS / "cgroup").splitlines())
    paths = {name: Path(path) for _, names, path in memberships for name in names.split(",")}
    for mount in _read(_PROCESS / "mountinfo").splitlines():
        _, _, _, root, place, *_, kind, _, options = mount.split(" ")
        if kind == "cgroup2":
            path = paths.get("")
        elif kind == "cgroup" and controller in options.split(","):
            path = paths.get(controller)
        else:
            continue
        # A container's mount starts at its own group.
        inner = path.relative_to(root) if path and path.is_relative_to(root) else Path()
        yield from (place / group for group in (inner, *inner.parents))


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape").strip()
    except OSError:  # Not Linux, or a group without this controller.
        return ""
