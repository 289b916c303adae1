from dataclasses import dataclass

import pytest

from fusekit import Fuser
from fusekit.fusion.fuse import Settings, fuse_stack
from fusekit.image.io.headers import Headers
from fusekit.image.reading import read_image
from fusekit.typing import Device


@pytest.mark.parametrize(("given", "expected"), [(None, "exposure"), ("focus", "focus")])
@pytest.mark.parametrize("as_arrays", [False, True])
def test_a_method_is_prepared_once_with_its_task_and_device(inputs, given, expected, as_arrays):
    seen = []

    @dataclass(frozen=True, kw_only=True)
    class Particular(Fuser):
        name = "particular"
        task: str | None = None
        device: Device = "auto"

        def prepare(self):
            seen.append((self.task, self.device))

        def fuse(self, stack):
            return stack[0]

    paths = sorted((inputs / "clean").iterdir())
    sources = list(map(read_image, paths)) if as_arrays else paths

    fuse_stack(Headers(sources), Settings(fuser=Particular(), task=given, device="cpu"))

    assert seen == [(expected, "cpu")]


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("words", [["--task", "exposure"], []])
def test_pmgi_takes_its_weights_from_the_stacks_task(inputs, fused, words):
    spelled_out = fused(inputs / "clean", "--method", "pmgi:task=exposure")

    assert (fused(inputs / "clean", "--method", "pmgi", *words) == spelled_out).all()


@pytest.mark.parametrize("command", ["run", "fuse"])
def test_the_help_mentions_methods_in_files(cli, command):
    assert "FILE.py:NAME" in cli(command, "--help").output
