"""A plugin that breaks its contract is named, and harms no other result."""

import json
import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import pytest

import fusekit
from fusekit.errors import PluginError
from fusekit.fusion.apply import apply_fuser
from fusekit.image.frames import Frames
from fusekit.metric import metric
from scenes import load

GOOD_METHOD = """
class Guest(Fuser):
    name = "guest"

    def fuse(self, stack):
        return stack[0]
"""


def hook(kind, body):
    return f"\n@hookimpl\ndef register_{kind}():\n    {body}\n"


def scores_of(results, method="mean", metric="sd"):
    return {scene: results.scores[method, scene, metric].value for scene in results.scenes}


def true_deviations(brackets):
    """Return the sd of the mean of each bracket."""
    return {
        scene.name: pytest.approx(
            ((load(scene / "1.png") // 1.0 + load(scene / "2.png")) // 2).std(axis=(0, 1)).mean()
        )
        for scene in brackets.iterdir()
    }


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import absent", "No module named 'absent' (guest.py, line 9)"),
        ("def f(:", "SyntaxError"),
        ("print('Bye'); sys.exit(0)", "It called sys.exit(0) (guest.py, line 9)"),
        (hook("metrics", "raise KeyError('x')"), "KeyError: 'x' (guest.py, line 12)"),
        (hook("datasets", "sys.exit('No data')"), "It called sys.exit('No data')"),
        (hook("metric", "return []"), "unknown hook 'register_metric'"),
        (hook("suites", "return 3"), "register_suites must return a list, not 3"),
        (hook("metrics", "return [len]"), "where a function under @metric belongs"),
        (hook("datasets", "return [Dataset]"), "where an instance of Dataset belongs"),
        (hook("commands", "return [print]"), "where a click command belongs"),
    ],
)
def test_a_plugin_that_fails_to_load_offers_nothing(code, cause, install, cli, caplog):
    install(code + GOOD_METHOD.join("\n\n") + hook("methods", "return [Guest]"))

    result = cli("list", "--json")

    listed = {(row["kind"], row["name"]): row for row in json.loads(result.stdout)}
    assert "The plugin 'guest' (guest-package) is broken" in caplog.text
    assert cause in listed["plugins", "guest"]["error"]
    assert ("methods", "guest") not in listed
    assert ("methods", "mean") in listed


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("", "no function under @hookimpl"),
        (hook("methods", "return [Guest()]"), "where a Fuser class belongs"),
        ("del Guest.name" + hook("methods", "return [Guest]"), "has no name"),
        ("Guest.name = 'all'" + hook("methods", "return [Guest]"), "cannot be called 'all'"),
        ("Guest.tasks = 'focus'" + hook("methods", "return [Guest]"), "Use a tuple"),
    ],
)
def test_a_method_that_is_declared_wrongly_is_named(code, cause, install, cli, caplog):
    install(GOOD_METHOD + code)

    assert cli("list").exit_code == 0
    assert "'guest' (guest-package) is broken" in caplog.text
    assert cause in caplog.text


def test_all_skips_a_method_that_clashes_or_cannot_be_made(install, brackets, caplog):
    namesakes = "[type('Namesake', (Guest,), {'name': 'mertens'}), Unfinished, Guest]"
    unfinished = "class Unfinished(Fuser):\n    name = 'unfinished'"
    install(GOOD_METHOD + unfinished + hook("methods", f"return {namesakes}"))
    claims = fusekit.plugin_host.registry.installed().methods._claims
    for name in set(claims) - {"mertens", "mean", "guest", "unfinished"}:  # For speed.
        del claims[name]

    results = fusekit.run("all", brackets, metrics=["sd"])

    assert (list(results.methods), results.failures) == (["guest", "mean"], [])
    assert (
        "'mertens' is claimed by the plugins 'classic' (fusekit-imaging) and 'guest'" in caplog.text
    )
    assert "Skipped unfinished. The method unfinished is broken. TypeError" in caplog.text


def test_a_clash_of_metrics_costs_a_suite_only_that_column(install, brackets, caplog):
    suite = fusekit.Suite(name="two", summary="", metrics=("en", "sd"))
    fusekit.run("mean", brackets, suite=suite, out="run")
    install(hook("metrics", "return [metric(name='en', better='lower')(lambda *_: 0)]"))

    results = fusekit.run(["mean", "dwt"], brackets, suite=suite, out="run")

    assert "metric 'en' is claimed by the plugins 'guest' (guest-package) and" in caplog.text
    assert scores_of(results) == true_deviations(brackets)
    assert results.scores["mean", "cup", "en"].value > 5  # The earlier score is kept.
    assert results.scores["dwt", "cup", "en"].status == "not_run"
    with pytest.raises(PluginError, match="metric 'en' is claimed"):
        fusekit.run("mean", brackets, metrics=["en"])


def test_a_clash_of_data_sets_or_commands_is_named(install, cli):
    install("""
        import click

        class Namesake(Dataset):
            name, scenes = "demo_focus", None

        @hookimpl
        def register_datasets():
            return [Namesake()]

        @hookimpl
        def register_commands():
            return [click.Command("score")]
    """)

    assert "data set 'demo_focus' is claimed by" in cli("run", "--method", "gfdf").stderr
    assert "command 'score' is claimed by" in cli("score").stderr
    assert "'datasets' (fusekit-imaging) and 'guest' (guest-package)" in cli("list").stderr
    assert not fusekit.run("mean", "demo_exposure", metrics=["sd"], limit=1).failures


def assign(array):
    array[...] = 0


def unlock(array):
    array.flags.writeable = True
    array.reshape(-1)[-1] = 0


def mirror_in_place(array):
    array.flags.writeable = True
    array[...] = np.flip(array, axis=-2).copy()


def through_torch(array):
    import torch

    with warnings.catch_warnings(action="ignore"):
        torch.from_numpy(array).zero_()


def through_opencv(array):
    import cv2

    plane = array.reshape(-1, array.shape[-1])
    cv2.GaussianBlur(plane, (5, 5), 2, dst=plane)


def through_numba(array):
    import numba

    numba.njit(assign)(array)


WRITES = {
    assign: "tried to write to a read-only array (test_faults.py, line",
    unlock: "changed its",
    mirror_in_place: "changed its",
    through_torch: "changed its",
    through_opencv: "tried to write to a read-only array",
    through_numba: "tried to write to a read-only array",
}
REFUSED_WRITES = {write: message for write, message in WRITES.items() if message != "changed its"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        *REFUSED_WRITES.items(),
        (lambda stack: stack[0, 1:], "returned shape (63, 72,"),
        (lambda stack: stack[0] * np.nan, "returned NaN"),
        (lambda stack: None, "returned None, not an array"),
        (lambda stack: [[0], [0, 0]], "is broken. ValueError"),
        (lambda stack: __import__("sys").exit(), "is broken. It called sys.exit()"),
    ],
)
def test_a_faulty_method_fails_alone(fault, message, brackets):
    def guest(stack):
        result = fault(stack)
        return stack[0] if fault in WRITES else result

    results = fusekit.run([guest, "mean"], brackets, metrics=["sd"])

    assert {results.scores["guest", scene, "sd"].status for scene in results.scenes} == {"failed"}
    assert all(f"guest {message}" in failure for failure in results.failures)
    assert scores_of(results) == true_deviations(brackets)


@pytest.mark.parametrize("write", [unlock, mirror_in_place, through_torch])
def test_a_method_that_gets_round_the_read_only_flag_changes_only_its_own_copy(write, brackets):
    def guest(stack):
        write(stack)
        return stack[0]

    results = fusekit.run([guest, "mean"], brackets, metrics=["sd"])

    assert scores_of(results) == true_deviations(brackets)


def test_another_mistake_in_a_kernel_is_not_taken_for_a_write():
    import numba

    with pytest.raises(numba.TypingError, match="readonly array"):
        fusekit.fuse([np.zeros((2, 2))] * 2, numba.njit(lambda stack: stack.absent))


@pytest.mark.parametrize("write", WRITES)
def test_a_streaming_method_cannot_change_the_callers_frames(write):
    @dataclass(frozen=True, kw_only=True)
    class Guest(fusekit.StreamingFuser):
        name, samples = "guest", None

        def fuse_frames(self, frames):
            write(frames[0])
            return frames[1]

    stack = np.random.default_rng(0).integers(1, 256, (2, 9, 7, 3), np.uint8)
    original = stack.copy()

    refusal = pytest.raises(PluginError, match="guest tried to write to a read-only array")
    with refusal if write in REFUSED_WRITES else nullcontext():
        apply_fuser(Guest(), Frames(2, (9, 7, 3), stack.dtype, stack.__getitem__))

    np.testing.assert_array_equal(stack, original)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda image: image, "must return two things"),
        (lambda image: (image, np.zeros((4, 4))), r"focus map of shape \(4, 4\), not \(4, 6\)"),
        (lambda image: (image, np.full((4, 6), 2)), "focus map from 2 to 2"),
        (lambda image: (image, np.full((4, 6), np.nan)), "focus map from nan"),
    ],
)
def test_a_faulty_focus_map_is_named(result, message):
    class Guest(fusekit.FocusMapFuser):
        name = "guest"

        def fuse_and_map(self, stack):
            return result(stack[0])

    with pytest.raises(PluginError, match=f"guest .*{message}"):
        fusekit.fuse([np.zeros((4, 6))] * 2, Guest)


@pytest.mark.parametrize("target", ["fused", "source"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        *WRITES.items(),
        (lambda pixels: pixels.mean(axis=0), "returned shape (72,), not one number"),
        (lambda pixels: None, "returned NoneType, not one number"),
        (lambda pixels: 1 / 0, "is broken. ZeroDivisionError"),
        (lambda pixels: __import__("sys").exit(), "is broken. It called sys.exit()"),
    ],
)
def test_a_faulty_metric_fails_alone(fault, message, target, brackets):
    @metric(better="lower")
    def guest(fused, sources):
        result = fault((fused if target == "fused" else sources[0]).pixels)
        return 0 if fault in WRITES else result

    methods = {"first": "mean", "mean": "mean"}
    results = fusekit.run(methods, brackets, metrics=[guest, "sd", "cc"])

    assert len(results.scores.errors) == 2 * 3
    assert all(f"The metric guest {message}" in failure for failure in results.failures)
    assert scores_of(results) == scores_of(results, "first") == true_deviations(brackets)
    alone = fusekit.run("mean", brackets, metrics=["cc"])
    assert scores_of(results, metric="cc") == scores_of(alone, metric="cc")


def test_a_metric_that_erred_once_scores_the_next_method_on_sound_sources(brackets):
    def peak(picture):
        return picture.pixels.max()

    @metric(better="lower")
    def guest(fused, sources):
        if not fused.pixels.any():
            through_torch(sources[1].pixels)
        return sources[1].cached(peak)

    results = fusekit.run([lambda stack: 0 * stack[0], "mean"], brackets, metrics=[guest])

    assert results.scores["<lambda>", "gray", "guest"].status == "failed"
    assert results.scores["mean", "gray", "guest"].value == load(brackets / "gray/2.png").max()


def test_an_installed_metric_is_guarded_in_the_score_command(install, brackets, cli):
    install("""
        @metric(better="lower")
        def guest(fused, sources):
            fused.pixels.flags.writeable = True
            fused.pixels[:] = 0
            return 0

        @hookimpl
        def register_metrics():
            return [guest]
    """)
    files = [brackets / "gray" / name for name in ("1.png", "1.png", "2.png")]

    result = cli("score", *files, "--metric", "guest", "--metric", "sd")

    assert (result.exit_code, result.stdout) == (1, "")
    assert "The metric guest changed its pictures" in result.stderr


class Guest(fusekit.Dataset):
    name, task = "guest", "exposure"

    def __init__(self, make):
        self.make = make

    def scenes(self, limit=None):
        return self.make()


RAMP = np.arange(64, dtype=np.uint8).reshape(8, 8)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {}["x"], r"is broken. KeyError: 'x' \(test_faults.py"),
        (lambda: __import__("sys").exit(), "is broken. It called sys.exit"),
        (lambda: [(RAMP, RAMP)], "returned a tuple in place of a Scene"),
        (lambda: [fusekit.Scene(1, [RAMP, RAMP])], "calls a scene 1"),
        (lambda: [fusekit.Scene("a", "folder")], "must list the files or arrays of a"),
    ],
)
def test_a_faulty_data_set_is_named_before_any_work(make, message, tmp_path):
    with pytest.raises(PluginError, match=f"The data set guest {message}"):
        fusekit.run("mean", Guest(make), out="run")

    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (RAMP * np.nan, "source 2 holds NaN"),
        (RAMP[1:], "source 1 is 8x8 but source 2 is 8x7"),
        (np.stack([RAMP] * 3), "channels first"),
        ([[0], [0, 0]], "source 2 cannot be read as an array"),
        ("absent.png", "absent.png"),
    ],
)
def test_a_faulty_scene_fails_alone(source, message):
    scenes = [fusekit.Scene("bad", [RAMP, source]), fusekit.Scene("good", [RAMP, RAMP])]

    results = fusekit.run("mean", Guest(lambda: scenes), metrics=["sd"], out="run")

    (failure,) = results.failures
    assert failure.startswith("mean failed on bad")
    assert message in failure
    assert results.scores["mean", "good", "sd"].value == pytest.approx(RAMP.std())


def test_a_faulty_truth_costs_only_the_scores_that_need_it():
    scene = fusekit.Scene("ramp", [RAMP, RAMP])
    truths = {"nan": RAMP * np.nan, "small": RAMP[1:], "absent": "absent.png"}
    scenes = [replace(scene, name=name, truth=truth) for name, truth in truths.items()]

    results = fusekit.run("mean", Guest(lambda: scenes), metrics=["sd", "gt_psnr"], out="run")

    assert set(results.scores.errors) == {("mean", name, "gt_psnr") for name in truths}


def test_a_file_that_is_gone_does_not_erase_its_stored_scores(brackets, caplog):
    scenes = [fusekit.Scene("cup", [str(brackets / f"cup/{n}.png") for n in (1, 2)])]
    before = fusekit.run("mean", Guest(lambda: scenes), metrics=["sd"], out="run")
    (brackets / "cup/2.png").unlink()

    after = fusekit.run("mean", Guest(lambda: scenes), metrics=["sd"], out="run")

    assert "Cannot read the scene cup of guest" in caplog.text
    assert after.summary == before.summary


def test_a_suite_that_preprocesses_in_place_leaves_the_data_set_alone():
    def halve(image):
        image //= 2
        return image

    shared = RAMP.copy()
    suite = fusekit.Suite(name="half", summary="", metrics=("sd",), preprocess=halve)
    dataset = Guest(lambda: [fusekit.Scene(name, [shared, shared]) for name in "ab"])

    results = fusekit.run("mean", dataset, suite=suite)

    assert scores_of(results) == dict.fromkeys("ab", pytest.approx((RAMP // 2).std()))


@pytest.mark.parametrize("body", ["raise KeyError", "sys.exit()", "return 'a data set'"])
def test_a_faulty_reader_of_folders_leaves_the_folder_to_the_next(body, install, brackets, caplog):
    install(f"@hookimpl\ndef open_folder(folder):\n    {body}")

    results = fusekit.run("mean", brackets, metrics=["sd"])

    assert "'guest' (guest-package) is broken" in caplog.text
    assert scores_of(results) == true_deviations(brackets)
