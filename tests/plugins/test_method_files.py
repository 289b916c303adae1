"""``--method path/to/file.py:name``."""

import pickle
import subprocess
import sys
from functools import partial
from operator import itemgetter
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

import fusekit
from fusekit.options import file_and_name, parse_spec
from fusekit.plugin_host.methods import make_fuser
from scenes import load, read_csv

FLAT = [np.full((4, 6), level, np.uint8) for level in (40, 200)]
SCALED = """
    def scaled(stack, gain=1.0, *, frames=(0, 1), note=None):
        return gain * stack[list(frames)].mean(axis=0)
"""
CLASS = """
    from __future__ import annotations
    from dataclasses import dataclass
    from fusekit import Fuser
    from fusekit.options import PositiveInt

    @dataclass(frozen=True, kw_only=True)
    class Pick(Fuser):
        number: PositiveInt = 1

        def fuse(self, stack):
            return stack[self.number - 1]
"""


def level(method, **options):
    return fusekit.fuse(FLAT, method, **options)[0, 0]


@pytest.mark.parametrize(
    ("spec", "place", "options"),
    [
        ("a/b.py:f", ("a/b.py", "f"), {}),
        (r"C:\My work\b.py:f:n=1,m=2", (r"C:\My work\b.py", "f"), {"n": "1", "m": "2"}),
        ("C:/a/b.py:f:table=D:/c.py", ("C:/a/b.py", "f"), {"table": "D:/c.py"}),
        ("C:b.py:f", ("C:b.py", "f"), {}),
        ("lr=0.1,x/12:30/a.py.d/b.py:f", ("lr=0.1,x/12:30/a.py.d/b.py", "f"), {}),
        ("b.py:n=1", ("b.py", ""), {"n": "1"}),
        ("dwt:table=C:/b.py", None, {"table": "C:/b.py"}),
    ],
)
def test_a_path_is_told_from_a_name_and_from_options(spec, place, options):
    name, written = parse_spec(spec)

    assert (file_and_name(name), written) == (place, options)


def test_parameters_and_fields_are_options(write):
    write("my tries/é.py", CLASS + SCALED)

    assert level("my tries/é.py:scaled") == 120
    assert level("my tries/é.py:scaled:gain=0.5,frames=0,1,1,1") == 80
    assert level("my tries/é.py:scaled", gain=2) == 240
    assert level("my tries/é.py:Pick:number=2") == 200


def test_a_function_passed_as_an_object_has_its_options_and_attributes():
    def scaled(stack, gain=1.0):
        assert stack.shape[::3] == (2, 1)
        return gain * stack.mean(axis=0)

    scaled.tasks, scaled.luma_only, scaled.sources = ("focus",), True, "pair"
    sources = [np.full((4, 6, 3), level, np.uint8) for level in (40, 200, 80)]

    assert (fusekit.fuse(sources, scaled, gain=0.5) == ((40 + 200) / 4 + 80) / 4).all()
    assert fusekit.run([scaled, scaled], limit=1, metrics=["sd"]).facts["dataset"] == "demo_focus"


def awkward(stack, name="mine", limit=float("inf"), gain: int = 0.5, table=FLAT):
    return stack[1] * gain * len(name) / 4


@pytest.mark.parametrize(
    ("method", "expected"),
    [(awkward, 100), (partial(np.mean, axis=0), 120), (itemgetter(1), 200)],
)
def test_any_callable_is_a_method_and_can_be_sent_to_a_worker(method, expected):
    assert level(method) == level(pickle.loads(cloudpickle.dumps(make_fuser(method)))) == expected


def test_the_fuse_command_takes_a_file(write, brackets, cli):
    write("try.py", CLASS)

    result = cli("fuse", brackets / "cup", "--method", "try.py:Pick:number=2", "-o", "out.png")

    assert result.exit_code == 0
    np.testing.assert_array_equal(load("out.png"), load(brackets / "cup/2.png"))


def test_workers_run_files_with_the_same_names_each_as_its_own(write, brackets, cli):
    write("a/try.py", "def mean(stack):\n    from first import INDEX\n    return stack[INDEX]")
    write("a/first.py", "INDEX = 0")
    write("b/try.py", "def mean(stack, index: int):\n    return stack[index]")
    write("c/try.py", CLASS)
    frames = {"a/try.py:mean": 1, "b/try.py:mean:index=1": 2, "c/try.py:Pick:number=2": 2}
    methods = [f"--method={method}" for method in frames]

    result = cli("run", *methods, "--dataset", brackets, "--metric=sd", "--workers=2", "--out=run")

    assert result.exit_code == 0, result.output
    assert {row["method"] for row in read_csv(Path("run/summary.csv"))} == set(frames)
    results = fusekit.Results.load("run")
    for method, frame in frames.items():
        fused = load(results.picture(method, "cup"))
        np.testing.assert_array_equal(fused, load(brackets / f"cup/{frame}.png"))


def test_a_run_resumes_until_the_file_or_what_it_rests_on_is_edited(write, brackets, tmp_path):
    code = """
        from pathlib import Path
        import scaling

        def scaled(stack, extra=1.0):
            gain = float(Path("gain.txt").read_text())
            return stack[0] * 0 + {} * extra * gain * scaling.FACTOR
    """
    write("try.py", code.format(0.8))
    write("scaling.py", "from deeper.still import FACTOR")
    write("deeper/still.py", "FACTOR = 1")
    write("gain.txt", "1")

    def run(method="try.py:scaled"):
        results = fusekit.run({"mine": method}, brackets, metrics=["sd"], out="run")
        return load("run/fused/mine/gray.png").max(), results.fusions["mine", "gray"].seconds

    first = run()
    write("unrelated.py", "")
    assert first[0] == 204
    assert run() == run(f"{tmp_path}/try.py:scaled") == first  # The very time: it did not run.
    write("try.py", code.format(0.4))
    assert run()[0] == 102
    write("deeper/still.py", "FACTOR = 2")
    assert run()[0] == 204
    write("gain.txt", "0.25")
    assert run()[0] == 51
    assert run("try.py:scaled:extra=2")[0] == 102


def test_an_edit_that_is_undone_reaches_a_late_import(write):
    write("try.py", "def pick(stack):\n    from late import INDEX\n    return stack[INDEX]")

    for index, expected in [(0, 40), (1, 200), (0, 40)]:
        write("late.py", f"INDEX = {index}")
        assert level("try.py:pick") == expected


def test_a_cached_kernel_still_loads_after_a_neighbour_is_edited(write):
    write(
        "try.py",
        """
        import numba, settings

        @numba.njit(cache=True)
        def frame(stack, index):
            return stack[index].copy()

        def pick(stack):
            return frame(stack, settings.INDEX)
        """,
    )
    code = "import fusekit; print(fusekit.fuse([[[0.25]], [[0.5]]], 'try.py:pick').item())"

    for index, expected in enumerate([0.25, 0.5]):
        write("settings.py", f"INDEX = {index}")
        assert float(subprocess.check_output([sys.executable, "-B", "-c", code])) == expected


def test_a_function_does_not_borrow_the_credit_of_its_namesake(write, brackets):
    write("try.py", "def mertens(stack):\n    return stack[0]")

    about = fusekit.run(["try.py:mertens"], brackets, metrics=["sd"]).methods["try.py:mertens"]

    assert (about["method"], about["references"]) == (None, {})


@pytest.mark.parametrize("neighbour", ["model.py", "model/__init__.py", "model/net.py"])
def test_two_neighbours_of_one_name_are_refused_and_not_mixed_up(neighbour, write):
    for folder in "ab":
        write(f"{folder}/try.py", "import model\ndef first(stack):\n    return stack[0]")
        write(f"{folder}/{neighbour}", "")
    level("a/try.py:first")

    with pytest.raises(fusekit.InputError, match="imports model from its folder, but that name"):
        level("b/try.py:first")


def test_a_clone_beside_the_file_does_not_hide_the_installed_package(write):
    write("numpy/setup.py", "")
    write("try.py", "import numpy\ndef most(stack):\n    return numpy.max(stack, axis=0)")

    assert level("try.py:most") == 200


@pytest.mark.parametrize(
    ("code", "spec", "message"),
    [
        ("", "absent.py:f", "There is no file absent.py."),
        (CLASS + SCALED, "try.py", "needs a name: try.py:NAME. It defines Pick, scaled."),
        (SCALED, "try.py:scale", "has no 'scale'. It defines scaled."),
        (SCALED, "try.py:scaled:gian=2", "no option 'gian'. Its options are gain, frames, note."),
        (SCALED, "try.py:scaled:gain=high", "gain must be a number, not 'high'"),
        ("def f(stack, other): ...", "try.py:f", "f needs the option 'other'"),
        ("def f(): ...", "try.py:f", "must take the stack"),
        ("def f(stack, samples): ...", "try.py:f", "'samples', as Fuser has. Rename it."),
        ("def f(stack): ...\nf.tasks = 'focus'", "try.py:f", "has tasks='focus'. Use a tuple"),
        ("f = 3", "try.py:f", "try.py:f is neither a function nor a Fuser class"),
        ("import fusekit\nclass F(fusekit.Fuser): ...", "try.py:F", "F is broken. TypeError"),
        ("\ndef f(:", "try.py:f", "SyntaxError: invalid syntax (try.py, line 2)"),
        ("\nimport absent", "try.py:f", "No module named 'absent' (try.py, line 2)"),
        ("import sys\nsys.exit()", "try.py:f", "try.py is broken. It called sys.exit()"),
    ],
)
def test_a_mistake_is_named_before_any_work(code, spec, message, write, cli):
    write("try.py", code)

    result = cli("run", "--method", spec)

    assert result.exit_code == 1
    assert message in result.stderr
    assert not Path("runs").exists()
