import numpy as np
import pytest
from scipy import ndimage, optimize, sparse

from fusekit_originals.refine.poisson import integrate


def problem(shape):
    """Slopes that no plane has, under a stiffness that varies a hundredfold."""
    random = np.random.default_rng(0)
    slopes = random.normal(0.01, 0.03, (2, *shape))
    stiffness = ndimage.gaussian_filter(np.where(random.random(shape) < 0.2, 1, 0.01), 1)
    return [each.astype(np.float32) for each in (slopes, stiffness, random.random(shape))]


def as_least_squares(slopes, stiffness, anchor, pull):
    """Write the same problem with one row for each pair of neighbours, and one for each pixel."""
    index, pixels = np.arange(anchor.size).reshape(anchor.shape), sparse.eye(anchor.size).tocsr()
    rows, targets = [pull**0.5 * pixels], [pull**0.5 * anchor.ravel()]
    pairs = (np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])
    for slope, (here, there) in zip(slopes, pairs, strict=True):
        root = np.sqrt((stiffness[here] + stiffness[there]) / 2).ravel()
        if root.size:
            steps = pixels[index[there].ravel()] - pixels[index[here].ravel()]
            rows.append(sparse.diags(root.astype(float)) @ steps)
            targets.append(root * slope[here].ravel())
    return sparse.vstack(rows).toarray(), np.concatenate(targets)


@pytest.mark.parametrize("shape", [(1, 1), (1, 13), (9, 2), (16, 16), (19, 27)])
def test_it_finds_the_least_squares_solution(shape):
    arrays, pull = problem(shape), 1 / np.prod(shape).item()
    expected = np.linalg.lstsq(*as_least_squares(*arrays, pull))[0].reshape(shape)

    found = integrate(*arrays, pull, bounds=(np.float32(-9), np.float32(9)))

    np.testing.assert_allclose(found, expected, atol=0.002)


def test_bounds_bend_the_whole_plane_and_do_not_just_cut_it_off():
    arrays, pull, (low, high) = problem((14, 17)), 0.001, np.float32([0.42, 0.58])
    system = as_least_squares(*arrays, pull)
    bounded = optimize.lsq_linear(*system, (low, high), method="bvls").x
    cut_off = np.linalg.lstsq(*system)[0].clip(low, high)

    found = integrate(*arrays, pull, bounds=(low, high)).ravel()

    assert np.abs(found - bounded).mean() < np.abs(cut_off - bounded).mean() / 2
