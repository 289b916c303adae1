import numpy as np
import pytest
import scipy.ndimage

from fusekit.filters.morphology import Octagon, dilate, erode


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (47, 61)])
@pytest.mark.parametrize(("radius", "reach"), [(0, 0), (2, 4), (3, 3), (6, 10), (20, 30)])
def test_extremes_cover_the_footprint_inside_the_image(shape, radius, reach):
    plane = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    y, x = np.abs(np.mgrid[-radius : radius + 1, -radius : radius + 1])
    window = {"footprint": x + y <= reach, "mode": "constant"}

    lowest, highest = erode(plane, Octagon(radius, reach)), dilate(plane, Octagon(radius, reach))

    assert np.array_equal(lowest, scipy.ndimage.minimum_filter(plane, cval=np.inf, **window))
    assert np.array_equal(highest, scipy.ndimage.maximum_filter(plane, cval=-np.inf, **window))


def test_a_point_of_a_mask_grows_to_matlabs_disk_and_shrinks_back():
    point = np.pad([[True]], 25)

    disk = dilate(point, Octagon(19, 28))

    assert disk.dtype == bool
    assert disk.sum() == 1301  # The size of MATLAB's disk of radius 20.
    assert np.array_equal(erode(disk, Octagon(19, 28)), point)


@pytest.mark.parametrize("reach", [2, 7])
def test_an_impossible_octagon_is_refused(reach):
    with pytest.raises(ValueError, match="radius <= reach"):
        Octagon(3, reach)
