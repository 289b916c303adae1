"""The guided filter."""

import numpy as np

from fusekit.typing import Floats


def guided_filter(guide: Floats, plane: Floats, radius: int, epsilon: float) -> Floats:
    """Smooth a plane but for the edges of a gray guide. Windows are cut off at the image's edge.

    The result is not clipped. Sums are in float64, whatever the planes' type.

    References
    ----------
    K. He, J. Sun, X. Tang, "Guided image filtering", IEEE TPAMI 35(6), 2013.

    Examples
    --------
    >>> edge = np.array([[0.0, 0, 1, 1]])
    >>> guided_filter(edge, edge, radius=1, epsilon=1e-6).round(3)
    array([[0., 0., 1., 1.]])
    """
    from fusekit.filters._guided_kernels import guided_sweep

    if guide.ndim != 2 or guide.shape != plane.shape or radius < 0:  # The kernel checks no bounds.
        raise ValueError(f"Cannot guide {plane.shape} by {guide.shape} with radius {radius}.")
    out = np.empty(guide.shape, np.result_type(guide, plane, np.float32))
    guide, plane = (np.ascontiguousarray(array, out.dtype) for array in (guide, plane))
    guided_sweep(guide, plane, min(radius, max(out.shape)), float(epsilon), out)
    return out
