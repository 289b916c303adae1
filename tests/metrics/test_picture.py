import weakref
from unittest.mock import Mock

import numpy as np
import pytest
import scipy.fft

from cases import CASES
from fusekit import picture as picture_module
from fusekit.metric import as_pictures
from fusekit.picture import Picture
from fusekit_metrics import METRICS, score

NAMES = ["nmi", "qp", "qcb", "viff", "mef_ssim", "fmi"]


def test_pixels_are_read_only_and_the_array_passed_stays_writable():
    array = np.zeros((2, 2), np.uint8)

    with pytest.raises(ValueError, match="read-only"):
        Picture(array, "black").pixels[0, 0] = 1
    assert array.flags.writeable


def test_a_feature_is_computed_once_for_each_argument():
    picture, feature = Picture(np.eye(2), "eye"), Mock(side_effect=lambda _, number: -number)

    values = [picture.cached(feature, number) for number in (1, 2, 1, 2)]

    assert values == [-1, -2, -1, -2]
    assert feature.call_count == 2


def test_a_picture_and_those_derived_from_it_share_one_bounded_memo(monkeypatch):
    monkeypatch.setattr(picture_module, "MEMO_BYTES", 1000)
    picture = Picture(np.eye(2), "eye")
    derived = picture.derive(np.eye(2))

    def large(_):
        return (np.zeros(600, np.uint8),)

    assert picture.cached(large) is picture.cached(large)
    assert derived.cached(large) is not derived.cached(large)


def test_scores_do_not_depend_on_what_the_memo_can_hold(monkeypatch):
    sources, fused = CASES["exposure_color_odd"]()
    expected = score(fused, sources, NAMES)
    monkeypatch.setattr(picture_module, "MEMO_BYTES", 0)

    assert score(fused, sources, NAMES) == expected


def test_sources_keep_no_fused_picture_alive():
    arrays, result = CASES["exposure_gray"]()
    fused, sources = as_pictures(result, arrays)
    for metric in METRICS.values():
        if metric.sources != "truth" and metric.min_side <= min(result.shape):
            metric.score(fused, sources)
    reference = weakref.ref(fused)

    del fused

    assert reference() is None


def test_a_further_method_does_not_transform_the_sources_again(monkeypatch):
    arrays, result = CASES["exposure_gray"]()
    fused, sources = as_pictures(result, arrays)
    METRICS["qp"].score(fused, sources)
    monkeypatch.setattr(scipy.fft, "fft2", transform := Mock(wraps=scipy.fft.fft2))

    METRICS["qp"].score(Picture(~result, "another result"), sources)

    assert transform.call_count == 1
