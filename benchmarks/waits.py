"""Time ``fusekit score`` of 24 MP, and the first run after an install, beside an earlier install.

python benchmarks/waits.py path/to/earlier/bin/fusekit
"""

import shlex
import sys
import tempfile
from pathlib import Path

import cv2

from bench import command_cost, report_missing
from fuse import save_bracket


def seconds_to_score(program: str, folder: Path) -> float:
    command_cost(f"{program} score small/001.jpg small/*", folder)  # Compiles the kernels.
    return command_cost(f"{program} score fused.jpg large/*", folder).seconds


def extra_seconds_of_first_run(program: str, folder: Path) -> float:
    command_cost(f"{program} run --method mean --limit 1 --out $(mktemp -d -p .)", folder)
    with tempfile.TemporaryDirectory() as kernels:
        run = f"NUMBA_CACHE_DIR={kernels} {program} run --method mertens --out $(mktemp -d -p .)"
        first, second = (command_cost(run, folder).seconds for _ in range(2))
    return first - second


def main(earlier: str) -> None:
    programs = shlex.quote(earlier), f"{shlex.quote(sys.executable)} -m fusekit"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_bracket(folder / "small", 3, tiles=1)
        save_bracket(folder / "large", 3, tiles=10)
        dark, _, bright = (cv2.imread(str(path)) for path in sorted(folder.glob("large/*")))
        cv2.imwrite(str(folder / "fused.jpg"), cv2.addWeighted(dark, 0.5, bright, 0.5, 0))
        print("| measure | earlier | now | ratio |\n| --- | --: | --: | --: |")
        for measure in (seconds_to_score, extra_seconds_of_first_run):
            before, now = (measure(program, folder) for program in programs)
            print(f"| {measure.__name__} | {before:.1f} | {now:.1f} | {before / now:.2f} |")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        report_missing("score and the first run", "the path of an earlier install's command")
