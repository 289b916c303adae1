"""Methods for multi-exposure fusion."""

from fusekit.fuser import Fuser

METHODS: list[type[Fuser]] = []
