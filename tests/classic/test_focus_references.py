"""The multi-focus methods against their authors' programs.

The golden images are those programs' outputs in GNU Octave. The MFIFB images are MATLAB's.
"""

import pytest

import fusekit
from cases import CASES
from fusekit.image.reading import read_image
from scenes import psnr

MFIFB = "xingchenzhang/MFIFB/a3cc5104613c97c58e9c9f9da9fd075bd72c12f8"
PAIRS = ["aymaz_13", "temple", "newspaper"]

# MFIFB's name, and the least PSNR in dB on each pair. The first also holds for the golden cases.
# mwgf rounds inside an iteration. mst_sr and csr have other dictionaries than the authors', so
# their limits are only sanity checks, and test_sparse_coding.py tests their solvers.
LIMITS = {
    "bf": ("BFMF", 70, 70, 70),
    "brw": ("TF", 70, 70, 70),
    "cbf": ("CBF", 70, 70, 70),
    "csr": ("CSR", 41, None, 35),
    "dsift": ("DSIFT", 70, 70, 70),
    "gfdf": ("GFDF", 70, 70, 70),
    "mst_sr": ("MST_SR", 55, 35, 29),
    "mwgf": ("MWGF", 55, 55, 55),
}


@pytest.mark.parametrize("case", ["focus_gray_odd", "focus_color"])
@pytest.mark.parametrize("method", LIMITS)
def test_matches_the_authors_program_in_octave(method, case, golden):
    reference = read_image(golden / "methods" / method / f"{case}.png")

    fused = fusekit.fuse(CASES[case]()[0], method)

    assert psnr(fused, reference) >= LIMITS[method][1]


@pytest.mark.parametrize(
    ("method", "name", "pair", "limit"),
    [
        (method, name, pair, limit)
        for method, (name, *limits) in LIMITS.items()
        for pair, limit in zip(PAIRS, limits, strict=True)
        if limit
    ],
)
def test_matches_the_published_matlab_output(method, name, pair, limit, mirror):
    sources = [mirror / MFIFB / "input" / pair / f"{pair}_{side}.bmp" for side in "AB"]
    reference = read_image(mirror / MFIFB / "fused_images" / f"{pair}_{name}.bmp")

    assert psnr(fusekit.fuse(list(map(read_image, sources)), method), reference) >= limit
