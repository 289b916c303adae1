"""Find the BibTeX entries that plugins give for their methods, metrics, data sets and suites."""

import logging
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Literal

from fusekit.plugin_host.registry import installed

_ENTRY = re.compile(r"(?ms)^@\w+\s*\{\s*(?P<key>[^,\s]+)\s*,.*?^\}")
_KEYWORDS = re.compile(r"(?i)\s*\bkeywords\s*=\s*\{(?P<names>[^}]*)\},?")

log = logging.getLogger(__name__)


def references(kind: Literal["method", "metric", "dataset", "suite"], name: str) -> dict[str, str]:
    """Return, by key, the entries whose keywords include ``kind:name``."""
    files = map(_entries_by_keyword, installed().bibliographies)
    return {key: text for file in files for key, text in file.get(f"{kind}:{name}", {}).items()}


@cache
def _entries_by_keyword(path: Path) -> dict[str, dict[str, str]]:
    try:
        text = path.read_text("utf-8")
    except (OSError, UnicodeError) as error:
        log.warning("Cannot read a plugin's references from %s: %s", path, error)
        return {}
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in _ENTRY.finditer(text):
        for keywords in _KEYWORDS.findall(entry[0]):
            for keyword in keywords.split(","):
                found[keyword.strip()][entry["key"]] = _KEYWORDS.sub("", entry[0])
    return found
