"""What a filter sees beyond the edge of an image."""

from typing import Literal, TypeAlias

from fusekit.typing import Floats

__all__ = ["Border", "Floats", "opencv_border"]

Border: TypeAlias = Literal["zero", "replicate", "symmetric", "mirror"]
"""Left of ``a b c``, these give ``0 0``, ``a a``, ``b a`` and ``c b``."""


def opencv_border(border: Border) -> int:
    import cv2

    return {
        "zero": cv2.BORDER_CONSTANT,
        "replicate": cv2.BORDER_REPLICATE,
        "symmetric": cv2.BORDER_REFLECT,
        "mirror": cv2.BORDER_REFLECT_101,
    }[border]
