"""A run's scores, their means and the ranking."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from operator import neg, pos
from pathlib import Path
from statistics import fmean, median
from typing import TYPE_CHECKING, Any

from fusekit.errors import InputError
from fusekit.files import natural_order
from fusekit.results import layout
from fusekit.results.info import Info, MethodInfo, dataset_info, method_infos, metric_info
from fusekit.results.merge import merge
from fusekit.results.records import STATUSES, FusionRecord, Score, Status, abridged
from fusekit.results.scores import Scores
from fusekit.results.store import Store, read_store

if TYPE_CHECKING:
    import pandas

SCORE_COLUMNS = ("dataset", "scene", "method", "metric", "value", "status")
COSTS: dict[str, Callable[[Any], Any]] = {"higher": neg, "lower": pos, "zero": abs}
"""Turn scores, by their metric's direction, into numbers of which the lowest is best."""

_GAPS: dict[Status, str] = {"failed": "failed", "not_run": "not run", "undefined": "undefined"}


@dataclass(frozen=True, repr=False)
class Results:
    """Every method's scores on every scene of a run.

    Attributes
    ----------
    facts
        The data set, task and suite, and each command's versions and hardware.
    scenes, methods, metrics
        What is known about each, by name: input hashes, options, direction.
    fusions
        By method and scene.
    scores
        By method, scene and metric. None is absent: its status says why it has no value.
    elsewhere
        For runs that were merged, where each method's picture of a scene lies. The method None
        stands for the folder of the sources.

    Examples
    --------
    >>> _ = fusekit.run("mean", metrics=["sd"], limit=1, out="first")
    >>> Results.load("first").scores["mean", "astronaut", "sd"].status
    'ok'
    """

    folder: Path | None
    facts: dict[str, Any]
    scenes: dict[str, dict[str, Any]]
    methods: dict[str, dict[str, Any]]
    metrics: dict[str, dict[str, Any]]
    fusions: dict[tuple[str, str], FusionRecord]
    scores: Scores
    elsewhere: dict[tuple[str | None, str], Path] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *more: str | os.PathLike[str]) -> "Results":
        """Open a run folder, or merge several of one data set and suite. Nothing is written."""
        if more:
            return merge([cls.load(each) for each in (folder, *more)])
        if not layout.is_run_folder(folder := Path(folder).expanduser()):
            raise InputError(f"{folder} is not a run folder: it has no {layout.STORE}.")
        with read_store(folder / layout.STORE) as store:
            if not store.entries("metrics"):
                raise InputError(f"The run in {folder} has no scores yet. Repeat its command.")
            return cls.from_store(store, folder)

    @classmethod
    def from_store(cls, store: Store, folder: Path | None) -> "Results":
        scenes, methods, metrics = (
            {name: entry.about for name, entry in store.entries(kind).items()}
            for kind in ("scenes", "methods", "metrics")
        )
        fusions, scores = {}, Scores(methods, scenes, metrics)
        for scene in scenes:
            fused, scored = store.fusions(scene), store.scores(scene)
            for method in methods:
                absent = Score("not_run")
                if fusion := fused.get(method):
                    fusions[method, scene] = fusion
                    absent = Score("failed", error=fusion.error) if fusion.error else absent
                for metric in metrics:
                    scores[method, scene, metric] = scored.get((method, metric), absent)
        return cls(folder, store.facts, scenes, methods, metrics, fusions, scores)

    def __repr__(self) -> str:
        from fusekit.report.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from fusekit.report.display import as_html

        return as_html(self)

    def rows(self) -> Iterator[tuple[str, str, str, str, float, Status]]:
        """Yield each score as a row of ``scores.csv``."""
        for (method, scene, metric), score in self.scores.items():
            yield self.facts["dataset"], scene, method, metric, score.value, score.status

    def to_dataframe(self) -> "pandas.DataFrame":
        """Return every score, in the columns of ``scores.csv``. It needs pandas."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("A DataFrame needs pandas: pip install pandas") from error
        return pandas.DataFrame(self.rows(), columns=list(SCORE_COLUMNS))

    def to_latex(self, *beside: "Results", **style: Any) -> str:
        r"""Return the table of means as LaTeX, with runs on other data sets `beside` it.

        The keywords are ``caption``, ``label``, ``decimals``, ``columns``, ``wide`` and ``cite``,
        as in ``fusekit report``. `to_bibtex` has the works that it cites.

        Examples
        --------
        >>> r"\toprule" in fusekit.run("mean", metrics=["sd"], limit=1).to_latex()
        True
        """
        from fusekit.report.display import as_latex

        return as_latex(self, *beside, **style)

    def to_bibtex(self, *beside: "Results") -> str:
        """Return the BibTeX entries of the data sets, suites, methods and metrics."""
        from fusekit.report.display import as_bibtex

        return as_bibtex(self, *beside)

    @cached_property
    def dataset_info(self) -> Info:
        """The data set's printed name and citation keys."""
        return dataset_info(self.facts)

    @cached_property
    def method_info(self) -> dict[str, MethodInfo]:
        """Each method's printed name, citation keys, training and cost."""
        return method_infos(self.methods, self.facts["dataset"])

    @cached_property
    def metric_info(self) -> dict[str, Info]:
        """Each metric's printed name and citation keys."""
        return {name: metric_info(name, about) for name, about in self.metrics.items()}

    @property
    def order(self) -> list[str]:
        """The methods in the order in which they were named, or best first after ``all``."""
        is_chosen = all(about.get("named") for about in self.methods.values())
        return list(self.methods if is_chosen else self.mean_ranks)

    def picture(self, method: str, scene: str) -> Path | None:
        """Return the file that shows a fused image, if one was saved."""
        fusion = self.fusions.get((method, scene))
        if not (self.folder and fusion and not fusion.error):
            return None
        if (method, scene) in self.elsewhere:
            return self.elsewhere[method, scene]
        preview = layout.picture_path(self.folder, method, scene, layout.PREVIEWS)
        return preview if preview.exists() else layout.picture_path(self.folder, method, scene)

    def source_pictures(self, scene: str) -> dict[str, Path]:
        """Return the run's copies of a scene's sources and truth, by caption."""
        if not self.folder:
            return {}
        folder = self.elsewhere.get((None, scene)) or layout.sources_folder(self.folder, scene)
        paths = sorted(folder.glob("[!.]*"), key=lambda path: natural_order(path.name))
        return {
            "Ground truth" if path.stem == layout.TRUTH else f"Source {path.stem}": path
            for path in paths
        }

    @cached_property
    def summary(self) -> dict[str, dict[str, float]]:
        """Each method's mean of each metric, over the scenes to which the metric applies.

        It is NaN if any of those scores is missing, since means over different scenes do not
        compare.
        """
        applies = ~self.scores.having("not_applicable")
        return {
            method: {
                metric: _mean(self.scores.numbers[row, applies[row, :, column], column].tolist())
                for column, metric in enumerate(self.metrics)
            }
            for row, method in enumerate(self.methods)
        }

    @cached_property
    def ranks(self) -> dict[str, dict[str, float]]:
        """For each metric, the rank from 1 of each method that has a mean. Ties share theirs."""
        ranks = {}
        for metric, about in self.metrics.items():
            cost = COSTS[about["better"]]
            means = {method: row[metric] for method, row in self.summary.items()}
            costs = {method: cost(mean) for method, mean in means.items() if not math.isnan(mean)}
            ordered = sorted(costs.values())
            ranks[metric] = {
                method: ordered.index(own) + (ordered.count(own) + 1) / 2
                for method, own in costs.items()
            }
        return ranks

    @cached_property
    def ranked_by(self) -> list[str]:
        """The metrics that decide the rank: the suite's choice, of those that all methods have."""
        ranked = {method for ranks in self.ranks.values() for method in ranks}
        shared = [metric for metric, ranks in self.ranks.items() if set(ranks) == ranked]
        return [metric for metric in shared if self.metrics[metric].get("ranks", True)] or shared

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        """The methods, best first, by their mean rank on `ranked_by`, whose first breaks ties.

        Methods with no mean at all come last, with NaN.
        """
        columns = [self.ranks[metric] for metric in self.ranked_by]
        rows = {method: [ranks[method] for ranks in columns] for method in next(iter(columns), ())}
        keys = {method: (fmean(row), row[0]) for method, row in rows.items()}
        order = sorted(self.methods, key=lambda method: keys.get(method, (math.inf,)))
        return {method: keys.get(method, (math.nan,))[0] for method in order}

    def seconds(self, method: str) -> float:
        """Return the median time of a fusion."""
        records = (self.fusions.get((method, scene)) for scene in self.scenes)
        times = [record.seconds for record in records if record and record.seconds >= 0]
        return median(times) if times else math.nan

    @cached_property
    def failures(self) -> list[str]:
        """One message for each method and cause, with the scenes that it struck."""
        struck: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for (method, scene, metric), error in self.scores.errors.items():
            culprit = method if self.fusions[method, scene].error else f"{metric} of {method}"
            struck[culprit, error][scene] = None
        return [
            f"{culprit} failed on {abridged(list(scenes))}: {error}"
            for (culprit, error), scenes in struck.items()
        ]

    @cached_property
    def caveats(self) -> list[str]:
        """What was left out so that all methods could be scored alike."""
        caveats = []
        if shares := [each["area"]["share"] for each in self.scenes.values() if "area" in each]:
            caveats.append(
                "Every method is scored on the area that all results cover: "
                f"at least {math.floor(100 * min(shares))}% of each scene."
            )
        lacking = self.facts.get("left_out", {})
        if absent := [scene for scene in lacking if scene not in self.scenes]:
            whose = dict.fromkeys(label for scene in absent for label in lacking[scene])
            caveats.append(
                f"Left out for lack of a result of {' or '.join(whose)}: {abridged(absent)} "
                f"({len(absent)} of {len(absent) + len(self.scenes)} scenes)."
            )
        return caveats

    @cached_property
    def notes(self) -> list[str]:
        """The `caveats`, why means are absent, and which means cover only some of the scenes."""
        total, struck = len(self.scenes), defaultdict[str, dict[str, list[str]]](dict)
        tallies = {status: self.scores.having(status).sum(axis=1) for status in STATUSES}
        for row, method in enumerate(self.methods):
            for column, metric in enumerate(self.metrics):
                counts = {status: tally[row, column] for status, tally in tallies.items()}
                if gaps := [
                    f"{word} on {counts[gap]}" for gap, word in _GAPS.items() if counts[gap]
                ]:
                    remark = f"no mean: {', '.join(gaps)} of {total} scenes"
                elif counts["ok"] < total:
                    remark = f"applies to {counts['ok']} of {total} scenes"
                else:
                    continue
                struck[remark].setdefault(method, []).append(metric)
        notes = list(self.caveats)
        for remark, by_method in struck.items():
            for metrics in dict.fromkeys(map(tuple, by_method.values())):
                methods = [method for method, own in by_method.items() if tuple(own) == metrics]
                what = "Every metric" if len(metrics) == len(self.metrics) else ", ".join(metrics)
                whose = "" if len(methods) == len(self.methods) else f" of {', '.join(methods)}"
                notes.append(f"{what}{whose}: {remark}.")
        return notes


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else math.nan
