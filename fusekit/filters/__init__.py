"""Filters, pyramids and tiles, for every plugin.

Five functions have a longer name here, since their own is also that of their module.
"""

from fusekit.filters.blend import blend as pyramid_blend
from fusekit.filters.borders import Border
from fusekit.filters.box import box_mean, box_sum, patch_sums, spread
from fusekit.filters.contrast import contrast as laplacian_contrast
from fusekit.filters.gaussian import gaussian as gaussian_blur
from fusekit.filters.gaussian import gaussian_gradient, gaussian_taps, separable_filter
from fusekit.filters.gray import GRAY_WEIGHTS, gray8, unit_gray
from fusekit.filters.gray import gray as to_gray
from fusekit.filters.guided import guided_filter
from fusekit.filters.histograms import matching_levels
from fusekit.filters.morphology import Octagon, dilate, erode
from fusekit.filters.planes import channel_dot, channel_sum, first_greatest, from_planes, to_planes
from fusekit.filters.pyramid import add_expanded, halve, halved_shape, over_rows, reduce
from fusekit.filters.regions import (
    Mask,
    clean_regions,
    fill_small_holes,
    label_regions,
    largest_region,
    remove_small_regions,
)
from fusekit.filters.seams import feathered_blend, mix
from fusekit.filters.tiles import Region, Tile, equal_tiles, fill_by_tiles, valid_tiles, with_halo
from fusekit.filters.tiles import tiles as halo_tiles

__all__ = [
    "GRAY_WEIGHTS",
    "Border",
    "Mask",
    "Octagon",
    "Region",
    "Tile",
    "add_expanded",
    "box_mean",
    "box_sum",
    "channel_dot",
    "channel_sum",
    "clean_regions",
    "dilate",
    "equal_tiles",
    "erode",
    "feathered_blend",
    "fill_by_tiles",
    "fill_small_holes",
    "first_greatest",
    "from_planes",
    "gaussian_blur",
    "gaussian_gradient",
    "gaussian_taps",
    "gray8",
    "guided_filter",
    "halo_tiles",
    "halve",
    "halved_shape",
    "label_regions",
    "laplacian_contrast",
    "largest_region",
    "matching_levels",
    "mix",
    "over_rows",
    "patch_sums",
    "pyramid_blend",
    "reduce",
    "remove_small_regions",
    "separable_filter",
    "spread",
    "to_gray",
    "to_planes",
    "unit_gray",
    "valid_tiles",
    "with_halo",
]
