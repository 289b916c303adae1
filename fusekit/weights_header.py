"""What the trainer wrote about a weights file, read without its tensors and without torch."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fusekit.errors import InputError


def read_header(path: Path) -> dict[str, Any]:
    """Return the header of a safetensors file. It is empty if fusekit did not write the file."""
    import safetensors

    try:
        with safetensors.safe_open(path, "numpy") as file:
            return dict(json.loads((file.metadata() or {}).get("fusekit", "{}")))
    except (OSError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"Cannot read the weights {path}: {error}") from error


def benchmarks_behind(options: Iterable[object]) -> tuple[str, ...]:
    """Return the data sets that went into any weights file among these values of options."""
    names: set[str] = set()
    for value in options:
        if isinstance(value, Path | str):
            with suppress(InputError):  # It names something else, or its method will report it.
                names.update(read_header(Path(value)).get("trained_on", ()))
    return tuple(sorted(names))
