import numpy as np
import pytest
from scipy import ndimage, optimize, sparse

from fusekit_originals.refine.poisson import FIRM, Limits, integrate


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

    found = integrate(*arrays, pull)

    np.testing.assert_allclose(found, expected, atol=0.002)


def test_limits_bend_the_whole_plane_and_do_not_just_cut_it_off():
    arrays, pull, (low, high) = problem((14, 17)), 0.001, (0.42, 0.58)
    matrix, targets = as_least_squares(*arrays, pull)

    def cost_and_gradient(plane):
        errors, excess = matrix @ plane - targets, plane - plane.clip(low, high)
        return errors @ errors + FIRM * excess @ excess, 2 * (errors @ matrix + FIRM * excess)

    best = optimize.minimize(cost_and_gradient, arrays[2].ravel(), jac=True, method="CG").x
    cut_off = np.linalg.lstsq(matrix, targets)[0].clip(low, high)
    limits = Limits(np.full_like(arrays[2], low), np.full_like(arrays[2], high), FIRM)

    found = integrate(*arrays, pull, [limits]).ravel()

    assert np.abs(found - best).mean() < np.abs(cut_off - best).mean() / 5


def test_a_soft_floor_gives_way_as_far_as_its_strength_says():
    # With no slopes, pull * (y - 0.2)**2 + 3 * pull * (y - 0.6)**2 is least at 0.5.
    ones, pull = np.ones((12, 15), np.float32), 0.002
    floor = Limits(0.6 * ones, ones, strength=3 * pull)

    found = integrate(np.zeros((2, 12, 15), np.float32), ones, 0.2 * ones, pull, [floor])

    np.testing.assert_allclose(found, 0.5, atol=0.001)
