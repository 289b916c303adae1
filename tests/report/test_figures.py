"""The panels with their insets, the difference maps and the curves."""

import math

import numpy as np
import pytest

import fusekit
from fusekit.report.figures.curves import draw_curves
from fusekit.report.figures.differences import draw_differences
from fusekit.report.figures.panels import draw_panels
from fusekit.report.figures.scenes import choose_scenes
from scenes import load, save


@pytest.fixture
def results(run):
    return fusekit.Results.load(run)


def panels(results, names=(), squares=()):
    return draw_panels(choose_scenes([results], names, squares), results.order)[0]


def words(figure):
    return [text.get_text().replace("\n", " ") for axes in figure.axes for text in axes.texts]


def pixels(axes):
    return [image.get_array() for image in axes.images]


def run_on(image, methods, folder):
    for name in "12":
        save(folder / f"data/scene/{name}.png", image)
    return fusekit.run(methods, folder / "data", metrics="sd", out=folder / "run")


def test_the_same_region_of_every_picture_is_magnified_below_it(results, run, nasty):
    figure = panels(results, ["cup"], [(50, 4, 10)])

    names = ["Source 1", "Source 2", "Mean", nasty, "black", "picky"]
    assert words(figure) == [f"({a}) {name}" for a, name in zip("abcdef", names, strict=True)]
    for axes in figure.axes:
        whole, inset = pixels(axes)
        np.testing.assert_array_equal(inset, whole[4:14, 45:65])
        picture, below = (image.get_window_extent() for image in axes.images)
        assert not picture.overlaps(below)
        assert below.width / below.height == pytest.approx(2)
    np.testing.assert_array_equal(pixels(figure.axes[2])[0], load(run / "fused/mean/cup.png"))


def test_scenes_have_their_own_insets_and_share_their_captions(results):
    figure = panels(results, ["data/gray", "cup"], [(0, 0, 8), (64, 56, 8)])

    boxes = [figure.axes[index].patches[0].get_bbox().bounds for index in (0, 6)]
    assert boxes == [(0, 0, 16, 8), (56, 56, 16, 8)]
    assert [each[:4] for each in words(figure)] == ["no r", *(f"({a}) " for a in "abcdef")]


def test_a_large_picture_is_shrunk_but_its_inset_is_not(tmp_path):
    stripes = np.tile(np.array([0, 200], np.uint8), (40, 3000))

    whole, inset = pixels(panels(run_on(stripes, "mean", tmp_path), squares=[(0, 0, 10)]).axes[0])

    assert 7 * 400 / 3 < whole.shape[1] < 3000
    assert (whole == 100).all()
    np.testing.assert_array_equal(inset, stripes[:10, :20])


def test_the_inset_goes_where_the_methods_differ(tmp_path):
    def speckled(stack):
        image = stack[0].copy()
        image[70:80:2, 20:30] = 1
        return image

    results = run_on(np.zeros((100, 150), np.uint8), ["mean", speckled], tmp_path)

    box = panels(results).axes[0].patches[0].get_bbox()

    assert box.contains(20, 70)
    assert box.contains(30, 79)


def test_difference_maps_subtract_the_chosen_picture_on_one_scale(results, run):
    mean, dark = (load(run / name) for name in ("fused/mean/cup.png", "sources/cup/1.png"))

    def maps(against):
        figure, _ = draw_differences(choose_scenes([results], ["cup"]), ["mean", "black"], against)
        return words(figure), [axes.images[0] for axes in figure.axes[1:-1]]

    captions, (of_mean, of_black) = maps("")
    assert captions == ["(a) Source 1", "(b) Mean", "(c) black"]
    np.testing.assert_allclose(of_mean.get_array(), abs(mean - 1.0 * dark).mean(axis=2), atol=1e-4)
    assert of_mean.get_clim() == of_black.get_clim()
    captions, (of_mean,) = maps("black")
    assert captions == ["(a) black", "(b) Mean"]
    np.testing.assert_allclose(of_mean.get_array(), mean.mean(axis=2), atol=1e-4)


def test_curves_show_each_score_and_break_at_a_gap(results_of):
    results = results_of(**{"a": [1.0, math.nan, 3.0], "_$b$": [4.0, 5.0, 6.0]})

    figure, _ = draw_curves([results], ["_$b$", "a"])

    a, b = figure.axes[0].lines
    np.testing.assert_array_equal(a.get_xydata(), [[1, 1], [2, math.nan], [3, 3]])
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["s0", "s1", "s2"]
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.get_texts()] == [r"_\$b\$", "a"]
    assert [line.get_color() for line in legend.get_lines()] == [b.get_color(), a.get_color()]
