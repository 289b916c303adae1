"""What the methods share that choose among the sources in each channel on its own."""

from dataclasses import dataclass
from typing import ClassVar

from fusekit.fuser import Fuser


@dataclass(frozen=True, kw_only=True)
class ChannelwiseFuser(Fuser):
    """Fuse each channel on its own, but only the luma of an infrared-visible pair.

    Red from a gray source, with green from a coloured one, would be a colour that neither has.
    """

    tasks: ClassVar[tuple[str, ...]] = ("exposure", "focus", "infrared")
    task: str | None = None

    @property
    def luma_only(self) -> bool:  # type: ignore[override]
        return self.task == "infrared"
