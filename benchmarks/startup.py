"""Time the commands that do no work beside ``python -c "import numpy"``, as whole processes."""

import shlex
import sys
import sysconfig
import tempfile
from pathlib import Path

from bench import command_cost, report

MOST_OF_NUMPY = 4
ROUNDS = 10


def main() -> None:
    program = Path(sysconfig.get_path("scripts"), "fusekit")
    commands = {
        "import numpy": [sys.executable, "-c", "import numpy"],
        "fusekit --help": [str(program), "--help"],
        "fusekit list": [str(program), "list"],
    }
    with tempfile.TemporaryDirectory() as folder:
        rounds = [
            [command_cost(shlex.join(words), Path(folder)).seconds for words in commands.values()]
            for _ in range(ROUNDS)
        ]
    times = dict(zip(commands, map(min, zip(*rounds, strict=True)), strict=True))
    numpy = times.pop("import numpy")
    print("| command | ms | import numpy, ms | ratio | target |\n| --- | --: | --: | --: | --: |")
    for name, ours in times.items():
        figures = f"{ours * 1e3:.0f} | {numpy * 1e3:.0f} | {ours / numpy:.2f}"
        print(f"| `{name}` | {figures} | {MOST_OF_NUMPY} |")
        report(f"{name} against import numpy", ours, numpy, target=1 / MOST_OF_NUMPY)


if __name__ == "__main__":
    main()
