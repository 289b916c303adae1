"""What is timed. Each subject builds its input, untimed, and returns a call or a command line."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import fusekit
from benchmarks.sweep.stacks import Point, frames_of, photograph, saved
from fusekit import simulate
from fusekit.image.reading import read_image
from fusekit.metric import as_pictures
from fusekit.picture import Color
from fusekit.plugin_host.registry import installed
from fusekit.testing import check_method

Work = Callable[[], object] | str

ONE = [Point()]
# 4 MP shows the growth of what is too slow for 24.
SIZES = [Point(megapixels) for megapixels in (0.1, 1, 4, 24)]
AXES = [*SIZES, Point(frames=9), Point(frames=50)]
GRID = [*AXES, Point(24, 9), Point(24, 50)]
SCENES = [Point(0.003, scenes=scenes) for scenes in (10, 100, 1000)]


class Subject(NamedTuple):
    """Something to time at several sizes, of which the first is the smallest."""

    group: str
    name: str
    points: Sequence[Point]
    build: Callable[[Point, Path], Work]

    @property
    def power_of_frames(self) -> int:
        """These two have, by their definition, a term for each pair of frames."""
        return 2 if self.name in ("ncie", "simulate.focus_stack") else 1


def subjects() -> Iterator[Subject]:
    defaults = [task.default_method for task in installed().tasks.values()]
    for name, method in sorted(installed().methods.items()):
        points = GRID if name in defaults else AXES
        yield Subject("methods", name, points, partial(_fuse, method.tasks[0], method=name))
    for name, metric in sorted(installed().metrics.items()):
        points = AXES if metric.sources == "any" else SIZES
        yield Subject("metrics", name, points, partial(_score, "focus", [name]))
    for task in installed().tasks:
        ids = installed().suites.find(task).metrics
        ids = [each for each in ids if installed().metrics[each].sources in ("any", "none")]
        yield Subject("functions", f"score, {task}", AXES, partial(_score, task, ids))
        yield Subject("commands", f"fuse, {task}", GRID, partial(_on_files, task, _FUSE))
    for name in ("qp", "qcb", "qcv"):  # These transform the whole plane at once.
        build = partial(_score, "focus", [name], color="side_by_side")
        yield Subject("functions", f"{name}, side by side", SIZES, build)
    for group, rows in _OTHERS.items():
        yield from (Subject(group, *row) for row in rows)


def _fuse(task: str, point: Point, _: Path, **options: Any) -> Work:
    return partial(fusekit.fuse, list(frames_of(task, point)), task=task, **options)


def _score(task: str, ids: list[str], point: Point, _: Path, color: Color = "channels") -> Work:
    frames, metrics = list(frames_of(task, point)), [installed().metrics[name] for name in ids]
    fused = frames[0] // 2 + frames[-1] // 2
    sources = frames[:1] if metrics[0].sources in ("truth", "map") else frames

    def score() -> list[float]:
        pictures = as_pictures(fused, sources)
        return [metric.score(*pictures, color) for metric in metrics]

    return score


def _read(point: Point, folder: Path) -> Work:
    return partial(read_image, saved(folder, "exposure", point) / "0.jpg")


def _bracket(point: Point, _: Path) -> Work:
    stops = [4 * frame / point.frames - 2 for frame in range(point.frames)]
    return partial(simulate.bracket, photograph(point.megapixels), stops, noise=0.01)


def _focus_stack(point: Point, _: Path) -> Work:
    image = photograph(point.megapixels)
    mattes = [simulate.random_matte(image.shape[:2], seed=n) for n in range(point.frames - 1)]
    depths = [6 * frame / len(mattes) for frame in range(point.frames)]
    layers = list(map(partial(simulate.Layer, image), depths, [*mattes, None]))
    return partial(simulate.focus_stack, layers, noise=0.01)


def _matte(point: Point, _: Path) -> Work:
    return partial(simulate.random_matte, photograph(point.megapixels).shape[:2])


def _run(point: Point, folder: Path) -> Callable[..., object]:
    saved(folder / "data", "exposure", point)
    return partial(fusekit.run, ["mertens", "mean"], folder / "data", out=folder / "run")


def _on_files(task: str, command: str, point: Point, folder: Path) -> Work:
    saved(folder / "data", task, point)
    return command


def _after_run(work: Callable[[Path], Work], point: Point, folder: Path) -> Work:
    _run(point, folder)(metrics=["sd", "en"])
    return work(folder / "run")


def _training(_: Point, folder: Path) -> Work:
    saved(folder / "data", "exposure", Point(scenes=40))
    return "train transmef --data data --steps 2"


_FUSE = "fuse data/scene0 -o out.tif"
_RUN = "run --method mertens --method mean"
_on_bracket = partial(partial, _on_files, "exposure")
_on_run = partial(partial, _after_run)

_OTHERS: dict[str, list[tuple[str, Sequence[Point], Callable[[Point, Path], Work]]]] = {
    "functions": [
        ("fuse, aligned", AXES, partial(_fuse, "exposure", align=True)),
        ("fuse, deghosted", AXES, partial(_fuse, "exposure", deghost=True)),
        ("read_image", SIZES, _read),
        ("simulate.bracket", AXES, _bracket),
        ("simulate.focus_stack", AXES, _focus_stack),
        ("simulate.random_matte", SIZES, _matte),
        ("testing.check_method", ONE, lambda *_: partial(check_method, "mertens")),
    ],
    "commands": [
        ("score", AXES, _on_bracket("score data/scene0/0.jpg data/scene0")),
        ("run", AXES, _on_bracket(f"{_RUN} --dataset data")),
        ("report", AXES, _on_run(lambda _: "report run")),
        ("run, demo set", ONE, lambda *_: "run --method transmef"),
        ("plugin check", ONE, lambda *_: "plugin check mertens"),
        ("plugin new", ONE, lambda *_: "plugin new mine"),
        ("train, two steps", ONE, _training),
        ("list", ONE, lambda *_: "list"),
        ("--help", ONE, lambda *_: "--help"),
    ],
    "scenes": [
        ("fusekit.run", SCENES, _run),
        ("Results.load", SCENES, _on_run(lambda run: partial(fusekit.Results.load, run))),
        ("fusekit.compare", SCENES, _on_run(lambda run: partial(fusekit.compare, run, run))),
        ("fusekit compare", SCENES, _on_run(lambda _: "compare run run")),
        ("fusekit report", SCENES, _on_run(lambda _: "report run")),
        ("fusekit fuse --batch", SCENES, _on_bracket("fuse --batch data -o out")),
    ],
}
