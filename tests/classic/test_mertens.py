import numpy as np
import pytest
import scipy.ndimage

import fusekit
from cases import CASES
from plain_pyramid import blend


def plain_weight(image, exponents):
    """The three measures, straight from the paper."""
    gray = image @ [0.298936021293775, 0.587043074451121, 0.114020904255103][: image.shape[2]]
    is_gray = image.shape[2] == 1
    contrast = np.abs(scipy.ndimage.laplace(image[..., 0] if is_gray else gray, mode="nearest"))
    saturation = 1 if is_gray else image.std(axis=2)
    exposure = np.exp(-((image - 0.5) ** 2).sum(axis=2) / (2 * 0.2**2))
    measures = contrast, saturation, exposure
    return np.prod(np.broadcast_arrays(*map(np.power, measures, exponents)), axis=0) + 1e-12


@pytest.mark.parametrize("case", ["exposure_gray", "exposure_triple"])
@pytest.mark.parametrize("exponents", [(1, 1, 1), (1, 1, 0), (0, 0, 1), (2, 1.5, 0.5)])
def test_exponents_and_gray_sources_follow_the_formulas(case, exponents):
    sources = CASES[case]()[0]
    images = [np.atleast_3d(source) / 255 for source in sources]
    expected = blend(images, [plain_weight(image, exponents) for image in images], levels=7)
    options = dict(zip(("contrast", "saturation", "exposure"), exponents, strict=True))

    fused = fusekit.fuse(sources, "mertens", **options)

    np.testing.assert_allclose(np.atleast_3d(fused), 255 * expected.clip(0, 1), atol=0.52)


def test_a_negative_exponent_is_refused():
    with pytest.raises(fusekit.InputError, match="contrast must be a number, at least 0"):
        fusekit.fuse([np.zeros((8, 8))] * 2, "mertens:contrast=-1")
