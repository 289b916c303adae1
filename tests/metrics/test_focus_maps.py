import numpy as np
import pytest

import fusekit
from fusekit_metrics.focus_maps import boundary_rmse, map_accuracy
from scenes import load

TRUE_MAP = np.tile(np.where(np.arange(50) < 20, 255, 0), (10, 1)).astype(np.uint8)


def test_map_accuracy_is_the_share_of_right_pixels():
    assert map_accuracy(np.roll(TRUE_MAP, 5, axis=1), [TRUE_MAP]) == pytest.approx(1 - 10 / 50)


def test_boundary_error_counts_eight_pixels_on_each_side():
    truth = np.zeros((10, 50), np.uint8)
    fused = truth.copy()
    fused[:, [11, 28]] = 200
    fused[:, [12, 27]] = 8

    assert boundary_rmse(fused, [truth, TRUE_MAP]) == pytest.approx(np.sqrt(2 * 8**2 / 16))


def test_a_run_scores_and_saves_the_maps_of_methods_that_make_them(tmp_path):
    fusekit.run(["gfdf", "mean"], "demo_focus", metrics=["boundary_rmse"], limit=1, out=tmp_path)

    results = fusekit.run("gfdf", "demo_focus", metrics=["map_accuracy"], limit=1, out=tmp_path)

    assert 0.85 < results.summary["gfdf"]["map_accuracy"] < 1
    assert results.scores["mean", "astronaut", "map_accuracy"].status == "not_applicable"
    assert set(np.unique(load(tmp_path / "maps/gfdf/astronaut.png"))) == {0, 255}
