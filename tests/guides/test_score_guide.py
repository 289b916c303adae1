import json
import re
from pathlib import Path

import fusekit
from guides import follow

GUIDE = Path(__file__).parents[2] / "docs/guides/score.md"


def test_every_command_gives_what_the_guide_says(tmp_path, cli):
    follow("guides/score.md", tmp_path)

    table = re.findall(r"(?m)^\| `(\w+)` \| ([\d.]+) \| ([\d.]+) \|", GUIDE.read_text("utf-8"))
    sources = sorted(tmp_path.glob("demo/sources/coffee/[12].png"))
    for column, method in enumerate(("mertens", "mean"), start=1):
        printed = cli("score", tmp_path / f"demo/fused/{method}/coffee.png", *sources, "--json")
        scores = json.loads(printed.stdout)
        assert len(scores) == len(table) + 6 == 10
        assert [f"{scores[row[0]]:.3f}" for row in table] == [row[column] for row in table]
    demo, theirs = (fusekit.Results.load(tmp_path / name).summary for name in ("demo", "theirs"))
    assert theirs["Theirs"] == demo["mertens"]
