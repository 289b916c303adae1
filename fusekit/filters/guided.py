"""The guided filter."""

from fusekit.filters.borders import Floats
from fusekit.filters.box import box_mean


def guided_filter(guide: Floats, plane: Floats, radius: int, epsilon: float) -> Floats:
    """Smooth a plane but for the edges of a gray guide. Windows are cut off at the image's edge.

    The result is not clipped. An epsilon below about 1e-4 times white squared needs float64.

    References
    ----------
    K. He, J. Sun, X. Tang, "Guided image filtering", IEEE TPAMI 35(6), 2013.
    """
    guide_mean, plane_mean = box_mean(guide, radius), box_mean(plane, radius)
    covariance = box_mean(guide * plane, radius) - guide_mean * plane_mean
    variance = box_mean(guide * guide, radius) - guide_mean * guide_mean
    slope = covariance / (variance + epsilon)
    offset = plane_mean - slope * guide_mean
    return box_mean(slope, radius) * guide + box_mean(offset, radius)
