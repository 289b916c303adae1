import numpy as np
import pytest
import scipy.ndimage

from fusekit.filters.planes import first_greatest, from_planes, to_planes
from fusekit.filters.tiles import fill_by_tiles, tiles


@pytest.mark.parametrize("shape", [(1, 1), (257, 3), (515, 700)])
@pytest.mark.parametrize("halo", [0, 1, 6])
def test_tiles_give_what_the_whole_image_gives(shape, halo):
    plane = np.random.default_rng(0).random(shape)

    def largest_nearby(window):
        return scipy.ndimage.maximum_filter(plane[window], 2 * halo + 1)

    result = fill_by_tiles(np.full(shape, np.nan), largest_nearby, halo)

    np.testing.assert_array_equal(result, largest_nearby(np.s_[:, :]))


def test_windows_start_at_multiples_of_the_halo():
    starts = {span.start for tile in tiles((1001, 777), halo=12) for span in tile.window}

    assert len(starts) > 3
    assert all(start % 12 == 0 for start in starts)


def test_planes_come_back_clipped_with_halves_rounded_up():
    planes = to_planes(np.array([[[0, 1, 2], [3, 254, 255]]], np.uint8))
    planes += np.array([-1, 0.5, 1.49])[:, None, None]

    np.testing.assert_array_equal(from_planes(planes, np.uint8), [[[0, 2, 3], [2, 255, 255]]])


def test_first_greatest_breaks_ties_as_argmax_does():
    planes = np.random.default_rng(0).integers(0, 3, (5, 20, 20)).astype(float)

    np.testing.assert_array_equal(first_greatest(planes), planes.argmax(axis=0))
