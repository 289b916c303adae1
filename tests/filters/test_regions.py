import numpy as np
import pytest
import scipy.ndimage

from fusekit.filters import regions


def without_small(mask, min_size, connectivity):
    structure = scipy.ndimage.generate_binary_structure(2, connectivity // 4)
    labels, _ = scipy.ndimage.label(mask, structure)
    return mask & (np.bincount(labels.ravel()) >= min_size)[labels]


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("density", [0, 0.35, 0.6, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (83, 67)])
def test_cleaning_agrees_with_scipys_labels(shape, density, connectivity):
    mask = (np.random.default_rng(0).random(shape) < density).T
    mask.flags.writeable = False
    cleared = without_small(mask, 6, connectivity)

    assert np.array_equal(regions.remove_small_regions(mask, 6, connectivity), cleared)
    assert np.array_equal(
        regions.fill_small_holes(mask, 6, connectivity), ~without_small(~mask, 6, connectivity)
    )
    assert np.array_equal(
        regions.clean_regions(mask, 6, connectivity), ~without_small(~cleared, 6, connectivity)
    )


@pytest.mark.parametrize(("connectivity", "expected"), [(4, [0, 1, 1, 2]), (8, [0, 1, 3])])
def test_labels_come_with_their_sizes(connectivity, expected):
    mask = np.array([[1, 1, 0, 0, 1], [0, 0, 1, 0, 0]], bool)

    labels, sizes = regions.label_regions(mask, connectivity)

    assert sorted(sizes) == expected
    assert np.array_equal(np.bincount(labels[mask]), sizes)


@pytest.mark.parametrize(
    ("row", "expected"), [([1, 0, 0, 0, 1, 1], [0, 0, 0, 0, 1, 1]), ([0, 0], [0, 0])]
)
def test_only_the_largest_region_stays(row, expected):
    assert regions.largest_region(np.array([row], bool)).tolist() == [expected]
