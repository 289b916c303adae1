"""The software and hardware behind a run's numbers."""

import platform
import re
from datetime import UTC, datetime
from importlib.metadata import distributions, requires
from pathlib import Path
from typing import Any

from fusekit.plugin_host.registry import installed
from fusekit.threads import thread_count


def environment() -> dict[str, Any]:
    return {"time": datetime.now(UTC).isoformat(timespec="seconds"), **machine()}


def machine() -> dict[str, Any]:
    needed = [line for line in requires("fusekit-imaging") or () if ";" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in needed]
    plugins = {plugin.distribution: plugin.version for plugin in installed().plugins}
    return {
        "system": platform.platform(),
        "processor": _processor(),
        "cores": thread_count(),
        "gpus": _linux_field("/proc/driver/nvidia/gpus", "*/information", "Model"),
        "versions": {"python": platform.python_version(), **plugins, **_versions(names)},
    }


def _versions(names: list[str]) -> dict[str, str]:
    found = {name: next(iter(distributions(name=name)), None) for name in names}
    return {name: each.version for name, each in found.items() if each}


def _processor() -> str:
    names = _linux_field("/proc", "cpuinfo", "model name")
    return names[0] if names else platform.processor() or platform.machine()


def _linux_field(folder: str, files: str, field: str) -> list[str]:
    texts = (path.read_text() for path in Path(folder).glob(files))
    return [value for text in texts for value in re.findall(rf"(?m)^{field}\s*:\s*(.*)$", text)]
