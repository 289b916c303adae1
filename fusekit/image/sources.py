"""Load all the sources of one scene into memory, on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass

from fusekit.image.arrays import Image, without_channel_axis
from fusekit.image.headers import Headers, SourceList
from fusekit.image.levels import FULL_WHITE, rescale, white_of
from fusekit.image.survey import brightness, middle_out
from fusekit.image.transparency import backdrop, patched
from fusekit.threads import thread_map


@dataclass(frozen=True, eq=False)
class Sources:
    """Images of one shape and dtype, each spanning that type's whole range.

    Attributes
    ----------
    white
        The level that stood for white in 16-bit files. A 12-bit camera leaves it at 4095.
    """

    images: Sequence[Image]
    labels: Sequence[str]
    profile: bytes | None = None
    white: int = FULL_WHITE

    def to_file_scale(self, image: Image) -> Image:
        """Put a result on the scale of the files that the sources came from."""
        return rescale(image, FULL_WHITE, self.white)

    def from_file_scale(self, image: Image) -> Image:
        """Undo `to_file_scale`. An image that exceeds the sources' white is left as it is."""
        return image if image.max() > self.white else rescale(image, self.white, FULL_WHITE)


def load_sources(sources: SourceList) -> Sources:
    """Load arrays, files, folders of files and the pages of TIFF files, in the order given."""
    headers = Headers(sources)
    layers = thread_map(headers.decode, range(len(headers)))
    white = white_of(headers.pages, (layer.pixels.max() for layer in layers))
    layers = [layer._replace(pixels=rescale(layer.pixels, white, FULL_WHITE)) for layer in layers]
    images = [layer.pixels for layer in layers]
    if any(layer.alpha is not None for layer in layers):
        behind = backdrop(layers[index] for index in middle_out(list(map(brightness, images))))
        images = [patched(layer, behind) for layer in layers]
    return Sources(list(map(without_channel_axis, images)), headers.labels, headers.profile, white)
