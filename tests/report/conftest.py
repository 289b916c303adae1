import shutil

import numpy as np
import pytest

import fusekit
from fusekit.results.records import FusionRecord, Score
from fusekit.results.scores import Scores
from scenes import save_brackets


@pytest.fixture(scope="session")
def nasty():
    return "+<b>A&B_1% </script>#$^~\\{|]*"


@pytest.fixture(scope="session")
def _finished_run(tmp_path_factory, nasty):
    def black(stack):
        return 0 * stack[0]

    def picky(stack):
        return stack[1] if stack.shape[3] == 3 else 1 / 0

    folder = tmp_path_factory.mktemp("report")
    data = save_brackets(folder / "data")
    (data / "pilot").rename(data / "pilot <i>#1 100%")
    methods = {"mean": "mean", nasty: "dwt", "black": black, "picky": picky}
    fusekit.run(methods, data, metrics=["sd", "cc", "lif"], out=folder / "run")
    shutil.rmtree(data)
    return (folder / "run").rename(folder / "moved")


@pytest.fixture
def run(_finished_run, tmp_path):
    """A run folder that was moved, and whose data set is gone."""
    return shutil.copytree(_finished_run, tmp_path / "my run #1")


@pytest.fixture
def results_of():
    """Make the results of one metric, "q", from each method's scores."""

    def make(better="higher", **rows):
        scenes = {f"s{index}": {} for index in range(len(next(iter(rows.values()))))}
        methods = {name: {"method": name, "options": {}, "references": {}} for name in rows}
        metrics = {"q": {"better": better, "summary": "", "color": "channels", "references": {}}}
        scores, fusions = Scores(methods, scenes, metrics), {}
        for method, values in rows.items():
            for scene, value in zip(scenes, values, strict=True):
                status = "undefined" if np.isnan(value) else "ok"
                scores[method, scene, "q"] = Score(status, value)
                fusions[method, scene] = FusionRecord(1.0)
        facts = {"dataset": "made", "task": "focus", "suite": "up"}
        facts |= {"published": [], "commands": [], "references": {}}
        return fusekit.Results(None, facts, scenes, methods, metrics, fusions, scores)

    return make
