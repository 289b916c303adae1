from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
from skimage import data

import fusekit
from fusekit.errors import PluginError
from fusekit.fusion.apply import apply_fuser
from fusekit.options import Between, parse_spec
from fusekit.plugin_host.methods import make_fuser

GRAY = np.full((6, 8), 100, np.uint8)


@dataclass(frozen=True, kw_only=True)
class LumaMean(fusekit.Fuser):
    name = "luma_mean"
    luma_only = True

    def fuse(self, stack):
        assert stack.shape[3] == 1
        return stack.mean(axis=0)


@dataclass(frozen=True, kw_only=True)
class Brighter(fusekit.FocusMapFuser):
    name = "brighter"
    sources = "pair"
    min_side = 1

    def fuse_and_map(self, stack):
        first, second = stack
        return np.maximum(first, second), second[..., 0] > first[..., 0]


@dataclass(frozen=True, kw_only=True)
class Tunable(LumaMean):
    name = "tunable"
    min_side = 7
    flag: bool = False
    count: Annotated[int, Between(1, 9)] = 1
    sigma: float | None = None
    rule: Literal["a", "b"] = "a"
    file: Path | None = None
    widths: tuple[int, ...] = (1,)


def test_a_luma_method_gets_colour_by_the_weighted_chroma_rule():
    sources = [data.coffee()[:60, :70], data.astronaut()[100:160, :70]]
    # The matrix of the JPEG standard.
    matrix = np.array(
        [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
    )
    ycc = np.stack(sources) @ matrix.T
    weights = np.abs(ycc) + 1e-9
    weights[..., 0] = 1
    expected = ((ycc * weights).sum(0) / weights.sum(0)) @ np.linalg.inv(matrix).T

    assert np.abs(fusekit.fuse(sources, LumaMean) - expected.clip(0, 255)).max() <= 0.501


def test_a_pair_method_gets_longer_stacks_and_their_focus_map():
    sources = list(np.random.default_rng(0).permutation(240).astype(np.uint8).reshape(5, 6, 8))

    image, focus_map = apply_fuser(Brighter(), sources)

    np.testing.assert_array_equal(image, np.max(sources, axis=0))
    np.testing.assert_array_equal(focus_map, np.argmax(sources, axis=0))


@pytest.mark.parametrize(
    ("other", "dtype", "shape", "value"),
    [
        (GRAY.astype(np.uint16) * 257, np.uint16, (6, 8), 25700),
        (GRAY / 255, np.float64, (6, 8), 100 / 255),
        (np.dstack([GRAY] * 3), np.uint8, (6, 8, 3), 100),
        ((GRAY.astype(np.uint16) * 257).astype(">u2"), np.uint16, (6, 8), 25700),
    ],
)
def test_the_result_has_the_deepest_dtype_and_any_colour(other, dtype, shape, value):
    fused = fusekit.fuse([GRAY, other], LumaMean)

    assert (fused.dtype, fused.shape) == (dtype, shape)
    np.testing.assert_allclose(fused, value, rtol=1e-6)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([GRAY, GRAY * 1.0], "source 2 holds floats from 100 to 100"),
        ([GRAY * np.nan, GRAY], "source 1 holds NaN"),
        ([np.stack([GRAY] * 3)] * 2, "channels first"),
        ([np.dstack([GRAY] * 4)] * 2, "alpha channel"),
        ([GRAY.astype(int)] * 2, "dtype int64"),
        ([GRAY, GRAY[1:]], "source 1 is 8x6 but source 2 is 8x5"),
        ([GRAY], "at least two"),
        (np.dstack([GRAY] * 3), "one image"),
        ([], "No source"),
    ],
)
def test_bad_sources_are_named(sources, message):
    with pytest.raises(fusekit.InputError, match=message):
        fusekit.fuse(sources, "mean")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda stack: stack[0, 1:], "shape"),
        (lambda stack: stack[0] * np.nan, "NaN"),
        (lambda stack: stack[0] * 255, "white must be 1"),
        (lambda stack: stack[0].astype(int), "int64"),
    ],
)
def test_a_result_that_breaks_the_contract_is_refused(function, message):
    with pytest.raises(PluginError, match=message):
        fusekit.fuse([GRAY, GRAY], function)


def test_options_are_parsed_by_their_hints():
    _, written = parse_spec("x:flag=Yes,count=3,sigma=none,rule=b,file=C:/a,b.pt,widths=4,8")

    assert make_fuser(Tunable, **written) == Tunable(
        flag=True, count=3, rule="b", file=Path("C:/a,b.pt"), widths=(4, 8)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flag": "maybe"}, "true or false"),
        ({"count": 10}, "at most 9"),
        ({"count": 1.5}, "a whole number"),
        ({"sigma": "nan"}, "a number or none"),
        ({"rule": "c"}, "one of a, b"),
        ({"colour": 1}, "no option 'colour'. Its options are flag, count"),
        ({}, "at least 7x7 pixels, but these are 8x6"),
    ],
)
def test_bad_options_and_sizes_are_named(options, message):
    with pytest.raises(fusekit.InputError, match=message):
        fusekit.fuse([GRAY, GRAY], Tunable, **options)
