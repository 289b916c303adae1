"""Methods for multi-focus fusion."""

from fusekit.fuser import Fuser

METHODS: list[type[Fuser]] = []
