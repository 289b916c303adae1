"""Names for the arrays and the settings that all of fusekit passes around."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
"""float32 or float64. Filters return the type that they are given."""

Plane: TypeAlias = NDArray[Any]
"""One H×W channel."""

FocusMap: TypeAlias = NDArray[Any]
"""H×W integers: at each pixel, the index of the source that is sharp there."""

Device: TypeAlias = Literal["auto", "cpu", "cuda", "mps"]
Precision: TypeAlias = Literal["float32", "float16", "bfloat16"]
