"""The Dataset interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from fusekit.image.arrays import Image

ImageSource: TypeAlias = Path | Image
"""An image, or the file that holds it."""


@dataclass(frozen=True, eq=False)
class Scene:
    """The sources that are fused into one image, and what is known of the right result.

    Attributes
    ----------
    truth
        The ideal fused image.
    focus_map
        Which source is sharp where: a picture that runs from white for the first source to black
        for the last, or a labelme file.

    Examples
    --------
    >>> hall = Scene("hall", [Path("dark.png"), Path("bright.png")], truth=Path("ideal.png"))
    """

    name: str
    sources: Sequence[ImageSource]
    truth: ImageSource | None = None
    focus_map: ImageSource | None = None


class Dataset(ABC):
    """A named collection of scenes. Creating one must be cheap: `scenes` does the work.

    Attributes
    ----------
    name
        What users pass as ``--dataset``.
    title
        The name that a paper prints, if that is another.
    task
        None where the data set cannot tell, as for a user's folder.
    summary
        One line for ``fusekit list``.

    Examples
    --------
    >>> class Ramps(Dataset):
    ...     name, task = "ramps", "exposure"
    ...     def scenes(self, limit=None):
    ...         return [Scene("ramp", [np.eye(8) / 4, np.eye(8)])]
    >>> list(fusekit.run("mean", Ramps(), metrics=["sd"]).scenes)
    ['ramp']
    """

    name: str
    title: str = ""
    task: str | None = None
    summary: str = ""

    @abstractmethod
    def scenes(self, limit: int | None = None) -> Sequence[Scene]:
        """Return the first `limit` scenes, or all, in a fixed order. Fetch only what they need."""
