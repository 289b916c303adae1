"""Each check of the contract fails for a method with the fault that it is there to find."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest

import fusekit
from fusekit.testing import CHECKS, ContractError, ContractWarning, check_method


def average(stack):
    return stack.mean(axis=0)


def inverts_color(stack):
    return average(stack) if stack.shape[3] == 1 else 1 - average(stack)


def needs_color(stack):
    return average(stack[..., [0, 1, 2]])


def needs_even_sides(stack):
    return average(stack)[: stack.shape[1] // 2 * 2]


def takes_at_most_eight(stack):
    return np.tensordot(np.ones(8)[: len(stack)] / len(stack), stack, axes=1)


@dataclass(frozen=True, kw_only=True)
class AssumesEightBits(fusekit.Fuser):
    name = "eight_bits"
    samples = None

    def fuse(self, stack):
        return average(stack).astype(np.uint8)


def reads_the_third_row(stack):
    return average(stack) + 0 * stack[0, 2]


def stretches(stack):
    with np.errstate(invalid="ignore"):
        return (average(stack) - stack.min()) / np.ptp(stack)


def shows_the_difference(stack):
    return np.ptp(stack, axis=0)


def scribbles(stack):
    stack.flags.writeable = True
    stack[0, 1, 0] = 0
    return average(stack)


@dataclass(frozen=True, kw_only=True)
class ScribblesOnFiles(fusekit.StreamingFuser):
    name = "scribbles_on_files"

    def fuse(self, stack):
        return average(stack)

    def fuse_frames(self, frames):
        first = frames[0]
        first.flags.writeable = True
        first += frames[1]
        return first / 2


def dithers(stack):
    return average(stack) + np.random.default_rng().normal(0, 0.002, stack.shape[1:])


def drifts(stack, calls=itertools.count()):  # noqa: B008
    return average(stack) + next(calls) / 255


FAULTS = [
    ("color", inverts_color, "RGB uint8: .* does not show the scene"),
    ("color", needs_even_sides, r"53x45 RGB uint8: .* returned shape \(44, 53, 3\)"),
    ("gray", needs_color, r"gray uint8: IndexError.*test_checks.py, line \d+"),
    ("long_stacks", takes_at_most_eight, "On 12 exposure frames"),
    ("dtypes", AssumesEightBits, "uint16: The result is .* levels from that of uint8"),
    ("tiny_sizes", reads_the_third_row, "1x1 RGB uint8: IndexError"),
    ("tiny_sizes", lambda stack: 0 * stack[0], "black"),
    ("flat_frames", stretches, "NaN"),
    ("identical_frames", shows_the_difference, "does not show the scene"),
    ("sources_unchanged", scribbles, "scribbles changed its sources"),
    ("sources_unchanged", ScribblesOnFiles, "scribbles_on_files changed its sources"),
    ("repeatable", dithers, "differ the second time"),
    ("repeatable", drifts, "differ the second time"),
]


@pytest.mark.parametrize(("check", "method", "message"), FAULTS)
def test_a_check_finds_its_fault(check, method, message):
    with pytest.raises(ContractError, match=f"fails '{check}'.*{message}"):
        check_method(method, check)


def test_every_check_is_shown_to_fail_here():
    assert {check for check, *_ in FAULTS} | {"flat_levels", "light_import"} == set(CHECKS)


def test_a_change_of_level_is_a_warning():
    with pytest.warns(ContractWarning, match="The level 0 became 5"):
        check_method(lambda stack: average(stack) + 5 / 255, "flat_levels")


@pytest.mark.parametrize(
    ("statement", "heavy"),
    [("import cv2", "cv2"), ("from scipy import ndimage", "scipy.ndimage"), ("import scipy", "")],
)
def test_a_heavy_import_at_listing_is_found(statement, heavy, install, cli):
    install(f"""
        {statement}

        class Guest(Fuser):
            name = "guest"

            def fuse(self, stack):
                return stack.mean(axis=0)

        @hookimpl
        def register_methods():
            return [Guest]
    """)

    result = cli("plugin", "check", "guest")

    *others, line = result.stdout.splitlines()
    assert all(each.startswith("ok") for each in others)
    assert (result.exit_code, line.split()[0]) == ((1, "failed") if heavy else (0, "ok"))
    assert heavy in line


def test_a_built_in_method_is_not_trusted_by_the_checks(monkeypatch):
    monkeypatch.setattr("fusekit.fusion.apply.is_built_in", lambda _: True)

    with pytest.raises(ContractError, match="changed its sources"):
        check_method(ScribblesOnFiles, "sources_unchanged")


def test_a_method_is_tried_only_on_the_sizes_and_tasks_that_it_declares(write, cli):
    write(
        "large.py",
        """
        def large(stack):
            assert min(stack.shape[1:3]) >= 400
            assert stack[0].mean() > stack[1].mean() - 0.01  # A bracket starts darker.
            return stack.mean(axis=0)

        large.min_side, large.tasks = 400, ("focus",)
        """,
    )

    result = cli("plugin", "check", "large.py:large")

    assert result.exit_code == 0, result.output
    assert result.stdout.splitlines()[-1].startswith("skipped  light_import")


def test_an_unknown_check_is_refused():
    with pytest.raises(fusekit.InputError, match="no check 'grey'"):
        check_method(average, "grey")
