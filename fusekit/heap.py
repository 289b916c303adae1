"""Keep the allocator from slowing down work that is done in tiles."""

from functools import cache

import numpy as np


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning each tile's temporaries to the system, only to fault them in again.

    That doubles the time of a tile. glibc keeps up to twice the largest block that it has freed,
    counting blocks of up to 32 MiB. This one is never touched, so it costs nothing.
    """
    np.empty(31 << 20, np.uint8)
