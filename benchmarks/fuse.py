"""Measure ``fusekit fuse`` as a whole command, beside enfuse, align_image_stack and focusweave.

Peers are looked for on the PATH, and a missing one is named. The circuit board and MEFB are
read from the folder that FUSEKIT_MIRROR names.

    python benchmarks/fuse.py [bracket] [board] [alignment] [--repeats N]
"""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from bench import Cost, command_cost, report, report_missing
from fusekit import InputError
from fusekit.fusion.corrections.alignment import Alignment
from fusekit.fusion.corrections.motion import Rules
from fusekit.fusion.corrections.tracking import Matrix, moved
from fusekit.fusion.loading import load_sources
from fusekit.image.arrays import Image

BOARD = "PetteriAimonen/focus-stack/d8532c82b33ed2123c655c4d2482db55e2e0fc9e/examples/pcb"
MEFB = "xingchenzhang/MEFB/9e185bf88de280b12a2d9a2ff12d66e40bc1ff91/input"
FUSE = f"{shlex.quote(sys.executable)} -m fusekit fuse --overwrite"


class Table:
    """Runs commands in a folder, and prints a row of Markdown for each."""

    def __init__(self, folder: Path, repeats: int) -> None:
        self.folder, self._repeats = folder, repeats
        print("| input | command | wall s | CPU s | peak MiB |\n| --- | --- | --: | --: | --: |")

    def measure(self, stack: str, name: str, command: str) -> Cost:
        return self.measure_in_turns(stack, {name: command})[name]

    def measure_in_turns(self, stack: str, commands: Mapping[str, str]) -> dict[str, Cost]:
        """Return each command's fastest run. They take turns, since a machine's speed drifts.

        A turn has two runs. A virtual machine gives idle memory back to its host, and to fetch it
        again is a cost that depends on what ran before.
        """
        runs: dict[str, list[Cost]] = {name: [] for name in commands}
        for _ in range(self._repeats):
            for name, command in commands.items():
                runs[name] += [self.run(command) for _ in range(2 if len(commands) > 1 else 1)]
        costs = {name: min(each) for name, each in runs.items()}
        for name, cost in costs.items():
            figures = f"{cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.mebibytes:.0f}"
            print(f"| {stack} | {name} | {figures} |", flush=True)
        return costs

    def measure_peer(self, stack: str, programs: str, command: str) -> Cost | str:
        """Return what a peer's command took, or else which of its programs are not installed."""
        if absent := [each for each in programs.split(", ") if not shutil.which(each)]:
            return f"{' and '.join(absent)} on the PATH"
        return self.measure(stack, programs, command)

    def run(self, command: str) -> Cost:
        return command_cost(command, self.folder)


def compare(claim: str, ours: Cost, theirs: Cost | str) -> Iterator[str]:
    if isinstance(theirs, str):
        report_missing(claim, theirs)
        return
    report(claim, ours.seconds, theirs.seconds)
    speed, cpu, memory = np.divide(theirs, ours)
    yield (
        f"{claim}: {speed:.2f} times as fast ({cpu:.2f} in CPU time), "
        f"in {1 / memory:.2f} times the memory."
    )


def mirrored(path: str) -> Path | None:
    mirror = os.environ.get("FUSEKIT_MIRROR")
    return Path(mirror, path) if mirror and Path(mirror, path).is_dir() else None


def save_bracket(folder: Path, count: int, tiles: int) -> None:
    """Save JPEGs from -2 to +2 EV of a 600x400 photograph, tiled to keep its fine detail."""
    folder.mkdir()
    for number, stops in enumerate(np.linspace(-2, 2, count)):
        exposed = cv2.convertScaleAbs(data.coffee()[..., ::-1], alpha=2 ** (stops / 2.2))
        cv2.imwrite(str(folder / f"{number:03}.jpg"), np.tile(exposed, (tiles, tiles, 1)))


def bracket(table: Table) -> Iterator[str]:
    for count, tiles in ((3, 10), (12, 10), (5, 1)):
        save_bracket(table.folder / str(count), count, tiles)
    stated = "--task exposure --no-align --no-deghost --one-stack"
    # In turns, since a machine's speed drifts by more than the difference.
    turns = [
        [table.run(f"{FUSE} {words} -o out.jpg 3") for words in ("", stated)] for _ in range(9)
    ]
    plain, told = map(min, zip(*turns, strict=True))
    wall, cpu, _ = np.divide(plain, told) - 1
    yield f"Deciding for itself adds {wall:.0%} to the time, and {cpu:.0%} to the CPU time."
    fusers = {name: f"{FUSE} --method {name} -o out.jpg" for name in ("refine", "mertens", "fmmef")}
    for command in fusers.values():
        table.run(f"{command} 5")  # Compiles the kernels, which an installation does once.
    # Each keeps its default JPEG quality. enfuse's is the lower, and so the quicker to write.
    peers = {"enfuse": "enfuse -o out.jpg 3/*"} if shutil.which("enfuse") else {}
    commands = {f"fusekit, {method}": f"{command} 3" for method, command in fusers.items()}
    costs = table.measure_in_turns("3 × 24 MP", peers | commands)
    peer = costs["enfuse"] if peers else "enfuse on the PATH"
    for method, command in fusers.items():
        few = costs[f"fusekit, {method}"]
        many = table.measure("12 × 24 MP", f"fusekit, {method}", f"{command} 12")
        yield from compare(f"{method} against enfuse", few, peer)
        ratio = many.mebibytes / few.mebibytes
        yield f"{method} on twelve frames: {ratio:.2f} times the memory of three."


def board(table: Table) -> Iterator[str]:
    peers = {
        "align_image_stack, enfuse": "align_image_stack -m -a aligned board/* && enfuse "
        "--exposure-weight=0 --saturation-weight=0 --contrast-weight=1 --hard-mask "
        "-o out.jpg aligned*",
        "focusweave": "focusweave board --output out.jpg",
    }
    if not (frames := mirrored(BOARD)):
        for name in peers:
            report_missing(f"--align against {name}", "the circuit board in FUSEKIT_MIRROR")
        return
    shutil.copytree(frames, table.folder / "board")
    command = f"{FUSE} board --align -o out.jpg"
    table.run(command)
    if shutil.which("focusweave"):
        table.run("focusweave --help")
    ours = table.measure("circuit board", "fusekit --align", command)
    for name, peer in peers.items():
        theirs = table.measure_peer("circuit board", name, peer)
        yield from compare(f"--align against {name}", ours, theirs)


def alignment(_: Table) -> Iterator[str]:
    if not (scenes := mirrored(MEFB)):
        report_missing("the alignment's accuracy", "MEFB in FUSEKIT_MIRROR")
        return
    errors = np.array([recovery_error(scene) for scene in sorted(scenes.iterdir())])
    yield (
        f"MEFB moved by 1° and 7 px: {(errors <= 0.3).sum()} of {len(errors)} within 0.3 px at "
        f"every corner, {np.isnan(errors).sum()} refused, {(errors > 0.3).sum()} wrong. "
        f"Median {np.nanmedian(errors):.3f} px, largest {np.nanmax(errors):.3f} px."
    )


def recovery_error(scene: Path) -> float:
    """Move a pair's bright frame, and return how far off its worst corner is found, or NaN."""
    dark, bright = sorted(map(np.atleast_3d, load_sources(scene).images), key=np.mean)
    height, width, _ = dark.shape
    move = np.vstack([cv2.getRotationMatrix2D((width / 2, height / 2), 1, 1), [0, 0, 1]])
    move[:2, 2] += 5.6, -4.2
    style = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REFLECT}
    displaced = np.atleast_3d(cv2.warpAffine(bright, move[:2], (width, height), **style))
    corners = np.array([[0.0, width, 0, width], [0, 0, height, height]])
    try:
        expected, found = move @ motion_of(bright, dark), motion_of(displaced, dark)
    except InputError:
        return np.nan
    return float(np.hypot(*(moved(found, corners) - moved(expected, corners))).max())


def motion_of(frame: Image, reference: Image) -> Matrix:
    labels, rules = ["dark", "bright"], Rules(motion="similarity")
    found = Alignment([reference, frame], [0, 1], 0, frame.shape, labels, rules)
    return found.matrices[1] @ np.linalg.inv(found.matrices[0])


def main() -> None:
    parts = {part.__name__: part for part in (bracket, board, alignment)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=3, help="The fastest run counts.")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)}.")
    with tempfile.TemporaryDirectory() as folder:
        table = Table(Path(folder), arguments.repeats)
        findings = [line for name in arguments.parts for line in parts[name](table)]
    print("", *findings, sep="\n")


if __name__ == "__main__":
    main()
