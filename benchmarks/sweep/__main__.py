"""Time every command, method, metric and public function against the size of its input.

    python -m benchmarks.sweep                      # everything, from the repository's root
    python -m benchmarks.sweep methods commands     # or metrics, functions, scenes
    python -m benchmarks.sweep gfdf --cap 120       # one row

Prints CPU time on one thread and peak memory. Fails if a case does, or outgrows its input.
"""

import argparse
import os
from itertools import groupby
from operator import attrgetter

from benchmarks.sweep.growth import superlinear
from benchmarks.sweep.measuring import Caps, measure
from benchmarks.sweep.subjects import Subject, subjects


def print_table(group: str, members: list[Subject], caps: Caps) -> list[str]:
    """Measure and print a row at a time, and return the faults."""
    points = dict.fromkeys(point for subject in members for point in subject.points)
    columns, faults = ["first use", "cold", *points], []
    print(f"\n| {group} |", *(f"{column} |" for column in columns))
    print("| --- |", *["--: |"] * len(columns))
    for subject in members:
        figures = measure(subject, caps)
        print(
            f"| {subject.name} |", *(f"{figures.get(each, '')} |" for each in columns), flush=True
        )
        found = [f"failed on {case}" for case, taken in figures.items() if taken == "FAILED"]
        for point in subject.points:
            found += superlinear(figures, point, subject.power_of_frames)
        faults += [f"{subject.name}: {fault}" for fault in found]
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("picks", nargs="*", metavar="GROUP|ROW")
    parser.add_argument("--cap", type=int, default=30, help="CPU seconds for one case")
    parser.add_argument("--memory", type=float, default=9, help="gigabytes for one case")
    parser.add_argument("--largest", type=float, default=24, help="megapixels")
    arguments = parser.parse_args()
    picks, known = set(arguments.picks), sorted(subjects(), key=attrgetter("group"))
    if unknown := picks - {word for each in known for word in each[:2]}:
        parser.error(f"There is no group or row '{min(unknown)}'.")
    os.environ.update(OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

    chosen = [
        each._replace(points=[at for at in each.points if at.megapixels <= arguments.largest])
        for each in known
        if not picks or picks & set(each[:2])
    ]
    caps, faults = Caps(arguments.cap, arguments.memory), []
    for group, members in groupby(chosen, attrgetter("group")):
        faults += print_table(group, list(members), caps)
    print("", *faults or ["Nothing that was measured outgrows its input."], sep="\n")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
