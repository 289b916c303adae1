"""The Task interface."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fusekit.errors import InputError
from fusekit.image.arrays import Image
from fusekit.image.color import ChromaRule, fuse_chroma
from fusekit.image.io.pages import Shot


class Evidence(NamedTuple):
    """What a stack shows of its task. Each sequence has an item for every source.

    Attributes
    ----------
    labels
        Its path or number.
    brightnesses
        Its mean luma, in 0..1.
    frames, thumbnails
        Its H×W×C pixels, read when asked for: all of them, and at most 768 a side.
    shots
        What its EXIF says: ``time``, ``seconds``, ``f_number``, ``iso`` and ``bias``, or None each.
    is_z_stack
        Whether a microscope's file says that its slices go through focus.
    """

    labels: Sequence[str]
    brightnesses: Sequence[float]
    frames: Sequence[Image]
    thumbnails: Sequence[Image]
    shots: Sequence[Shot]
    is_z_stack: bool = False


@dataclass(frozen=True, kw_only=True)
class Task:
    """A kind of fusion. Methods, data sets and suites refer to it by its `name`.

    Attributes
    ----------
    default_method, default_suite, demo_dataset
        The names of what is used where the user names none.
    stack_name
        What messages call one stack, such as "a focus stack".
    roles
        A word for each source, in the order that methods get them. Without roles, a stack has any
        number of frames, in the order given.
    bracketed
        Whether the frames differ in exposure. They are then aligned from dark to bright, and can
        be deghosted.
    evenly_lit
        Whether the frames should be equally bright. ``fuse`` then evens out any flicker.
    chroma
        Fuses the K×H×W×2 Cb and Cr, centred on 0, for a method that is ``luma_only``.
    balance
        Brings the sources of ``fuse``, in the order of their roles, to levels that can be fused.
        Like the other corrections, it applies to files, and to arrays on request.
    recognise
        Says how sure it is, from 0 to 1, that a stack is of this task. The surest task wins.
        Without it, the task is never guessed.
    trial_stack
        Makes so many sources of an 8-bit scene, for ``plugin check``. The default is copies.

    Examples
    --------
    >>> names = {"default_method": "mean", "default_suite": "scans", "demo_dataset": "phantoms"}
    >>> medical = Task(name="medical", summary="Two scans.", roles=("mri", "pet"), **names)
    >>> medical.role_order(["head/1_PET.png", "head/2_MRI.png"])
    [1, 0]
    """

    name: str
    summary: str
    default_method: str
    default_suite: str
    demo_dataset: str
    stack_name: str = ""
    roles: tuple[str, ...] = ()
    bracketed: bool = False
    evenly_lit: bool = False
    chroma: ChromaRule = fuse_chroma
    balance: Callable[[Sequence[Image]], Sequence[Image]] | None = None
    recognise: Callable[[Evidence], float] | None = None
    trial_stack: Callable[[Image, int], Sequence[Image]] | None = None

    def role_order(self, labels: Sequence[str], thumbnails: Sequence[Image] = ()) -> list[int]:
        """Order the sources by the roles that their paths name, or as given if they name none.

        ``fuse`` also passes the `thumbnails` of files, for a subclass that can tell roles by them.
        """
        given = list(range(len(labels)))
        if not self.roles:
            return given
        wanted = f"The task {self.name} takes one source each for {', '.join(self.roles)}"
        if len(labels) != len(self.roles):
            raise InputError(f"{wanted}, but got {len(labels)}.")
        places: dict[int, int] = {}
        for place, role in enumerate(self.roles):
            # A word that every path holds, as a parent folder's does, tells nothing.
            word = re.compile(rf"(?<![^\W\d_]){re.escape(role)}(?![^\W\d_])", re.IGNORECASE)
            counts = [len(word.findall(label)) for label in labels]
            if counts.count(max(counts)) == 1:
                places[place] = counts.index(max(counts))
        others = [index for index in given if index not in places.values()]
        if len(others) + len(places) != len(labels):
            raise InputError(f"{wanted}, but one of {', '.join(labels)} names two. Rename it.")
        return [places[place] if place in places else others.pop(0) for place in given]
