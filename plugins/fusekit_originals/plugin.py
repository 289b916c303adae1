"""Entry point of this project's own methods."""

from fusekit.fuser import Fuser
from fusekit.hookspecs import hookimpl
from fusekit_originals.refine import Refine


@hookimpl
def register_methods() -> list[type[Fuser]]:
    return [Refine]
