"""One level of the 2-D wavelet transform, with symmetric borders.

PyWavelets does the work, except for the Haar wavelet: its sums and differences are several times
as fast written out, and exact.
"""

from collections.abc import Sequence

import numpy as np

from fusekit.image.arrays import Image
from fusekit.typing import Floats


def decompose(planes: Image, wavelet: str) -> tuple[Floats, Sequence[Floats]]:
    """Return the approximations of K×H×W planes and their three detail bands, in float64."""
    if wavelet != "haar":
        import pywt

        return pywt.dwt2(planes.astype(np.float64), wavelet, "symmetric")
    from fusekit_classic.general._haar_kernels import haar_split

    count, height, width = planes.shape
    bands = np.empty((4, count, (height + 1) // 2, (width + 1) // 2))
    haar_split(np.ascontiguousarray(planes, np.float64), bands)
    return bands[0], list(bands[1:])


def reconstruct(approximation: Floats, details: Sequence[Floats], wavelet: str) -> Floats:
    """Invert `decompose` for one plane. An odd side comes back one longer."""
    if wavelet != "haar":
        import pywt

        return pywt.idwt2((approximation, details), wavelet, "symmetric")
    from fusekit_classic.general._haar_kernels import haar_join

    bands = np.stack([approximation, *details], dtype=np.float64)
    plane = np.empty((2 * bands.shape[1], 2 * bands.shape[2]))
    haar_join(bands, plane)
    return plane
