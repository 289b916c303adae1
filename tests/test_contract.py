"""What users may expect of every installed method."""

import numpy as np
import pytest

import fusekit
from fusekit.plugin_host.registry import installed
from fusekit.testing import CHECKS, ContractWarning, check_method

pytestmark = pytest.mark.filterwarnings("error::fusekit.testing.ContractWarning")

METHODS = installed().methods
OPTIONS = {
    "csr": {"max_iterations": 10},  # For speed.
    "ifcnn_mean": {"enhance": False},  # Its authors' last step moves every level, by design.
}


@pytest.fixture(params=sorted(METHODS))
def name(request):
    if METHODS[request.param].downloads:
        request.getfixturevalue("mirror")
    return request.param


@pytest.mark.parametrize("check", CHECKS)
def test_every_method_keeps_the_contract(name, check):
    check_method(name, check, **OPTIONS.get(name, {}))


@pytest.mark.usefixtures("mirror")
def test_a_method_that_moves_levels_by_design_passes_with_a_warning():
    with pytest.warns(ContractWarning, match="The level"):
        check_method("ifcnn_mean")


@pytest.mark.parametrize("size", [(1, 1), (3, 3), (2, 40)])
def test_tiny_images_are_fused_or_refused_by_size(name, size):
    sources = list(np.random.default_rng(0).integers(60, 200, (2, *size, 3), np.uint8))

    if min(size) < (side := METHODS[name].min_side):
        with pytest.raises(fusekit.InputError, match=f"at least {side}x{side}"):
            fusekit.fuse(sources, name)
    else:
        assert fusekit.fuse(sources, name, **OPTIONS.get(name, {})).mean() > 20
