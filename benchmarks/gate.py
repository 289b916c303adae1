"""Run the benchmarks, and fail if a speed ratio has fallen well below its recorded value.

    python benchmarks/gate.py                       # every script in this folder
    python benchmarks/gate.py startup fuse:board    # one script, and one part of another
    python benchmarks/gate.py --record              # write what is measured to recorded.json

Keep the machine quiet.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import LOG_VARIABLE, Ratio

SHARE_OF_RECORD = 0.75
# The other parts of these scripts have no peer, and take many minutes.
GATED_PARTS = {
    "fuse": ["bracket", "board"],
    "harness": ["short_run"],
    "metrics": ["speed"],
    "refine": ["speed"],
}

Record = dict[str, float]


def measure(script: Path, parts: Sequence[str]) -> tuple[list[Ratio], bool]:
    """Return a script's ratios, and whether it ended well. Each sets its own thread counts."""
    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "ratios.jsonl")).touch()
        settings = {LOG_VARIABLE: str(log)}
        done = subprocess.run([sys.executable, script, *parts], env=os.environ | settings)
        ratios = [Ratio(*json.loads(line)) for line in log.read_text("utf-8").splitlines()]
    return ratios, done.returncode == 0


def verdict(ratio: Ratio, recorded: float | None) -> str:
    if ratio.lacking:
        return f"not measured: needs {ratio.lacking}"
    if not ratio.speed_up >= ratio.target:
        return f"FAILED: the target is {ratio.target:.3g}"
    if recorded is None:
        return "FAILED: not recorded yet"
    if ratio.speed_up < SHARE_OF_RECORD * recorded:
        return f"FAILED: {ratio.speed_up / recorded:.0%} of the record"
    return "ok"


def check(script: Path, parts: list[str], record: Record, rewrite: bool) -> Iterator[list[str]]:
    """Run a script and yield its rows of the table. With `rewrite`, update its record first."""
    ratios, ended_well = measure(script, parts or GATED_PARTS.get(script.stem, []))
    is_whole = ended_well and not parts
    vanished = sorted(record.keys() - {ratio.name for ratio in ratios}) if is_whole else []
    for ratio in ratios:
        before = record.get(ratio.name)
        if rewrite and not ratio.lacking:
            record[ratio.name] = float(f"{ratio.speed_up:.3g}")
        figures = [f"{value:.3g}" if value else "" for value in (ratio.speed_up, before)]
        yield [ratio.name, *figures, verdict(ratio, record.get(ratio.name))]
    for name in vanished:
        yield [name, "", f"{record[name]:.3g}", "dropped" if rewrite else "FAILED: not reported"]
        if rewrite:
            del record[name]
    if not (ended_well and ratios):
        yield ["", "", "", f"FAILED: the script {'gave no ratio' if ended_well else 'failed'}"]


def main(words: Sequence[str] | None = None, folder: Path = Path(__file__).parent) -> int:
    scripts = sorted({path.stem for path in folder.glob("[!_]*.py")} - {"bench", "gate"})
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("picks", nargs="*", metavar="SCRIPT[:PART...]", help=", ".join(scripts))
    parser.add_argument("--record", action="store_true", help="accept what is measured")
    arguments = parser.parse_args(words)
    file = folder / "recorded.json"
    records: dict[str, Record] = json.loads(file.read_text("utf-8"))
    picks = [pick.split(":") for pick in arguments.picks or sorted({*scripts, *records})]
    if unknown := {name for name, *_ in picks} - set(scripts):
        parser.error(f"There is no script {min(unknown)}.py. There are: {', '.join(scripts)}.")

    rows = []
    for name, *parts in picks:
        print(f"\n## {name}\n", flush=True)
        started, record = time.perf_counter(), records.setdefault(name, {})
        rows += [
            [name, *row] for row in check(folder / f"{name}.py", parts, record, arguments.record)
        ]
        print(f"\n{name} took {time.perf_counter() - started:.0f} s.")
        if arguments.record:
            file.write_text(json.dumps(records, indent=2, ensure_ascii=False) + "\n", "utf-8")

    print("\n| script | ratio | times as fast | recorded | verdict |")
    print("| --- | --- | --: | --: | --- |", *(f"| {' | '.join(row)} |" for row in rows), sep="\n")
    held, failed, unmeasured = (
        sum(row[-1].startswith(start) for row in rows) for start in ("ok", "FAILED", "not measured")
    )
    print(f"\n{held} held, {failed} failed, {unmeasured} not measured.")
    return 0 if held and not failed else 1


if __name__ == "__main__":
    raise SystemExit(main())
