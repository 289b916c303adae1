"""A run's scores, their means and the ranking."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, median
from typing import Any

from fusekit.harness.records import FusionRecord, Score, Status
from fusekit.harness.store import Store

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
    """

    folder: Path | None
    facts: dict[str, Any]
    scenes: dict[str, dict[str, Any]]
    methods: dict[str, dict[str, Any]]
    metrics: dict[str, dict[str, Any]]
    fusions: dict[tuple[str, str], FusionRecord]
    scores: dict[tuple[str, str, str], Score]

    @classmethod
    def from_store(cls, store: Store, folder: Path | None) -> "Results":
        scenes, methods, metrics = (
            {name: entry.about for name, entry in store.entries(kind).items()}
            for kind in ("scenes", "methods", "metrics")
        )
        fusions, scores = {}, {}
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
        from fusekit.report.terminal import table_text

        return table_text(self)

    @cached_property
    def summary(self) -> dict[str, dict[str, float]]:
        """Each method's mean of each metric, over the scenes to which the metric applies.

        It is NaN if any of those scores is missing, since means over different scenes do not
        compare.
        """
        return {m: {metric: self._mean(m, metric) for metric in self.metrics} for m in self.methods}

    @cached_property
    def ranks(self) -> dict[str, dict[str, float]]:
        """For each metric, the rank from 1 of each method that has a mean. Ties share theirs."""
        ranks = {}
        for metric, about in self.metrics.items():
            cost = {"higher": float.__neg__, "lower": float, "zero": abs}[about["better"]]
            means = {method: row[metric] for method, row in self.summary.items()}
            costs = {method: cost(mean) for method, mean in means.items() if not math.isnan(mean)}
            ordered = sorted(costs.values())
            ranks[metric] = {
                method: ordered.index(own) + (ordered.count(own) + 1) / 2
                for method, own in costs.items()
            }
        return ranks

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        """The methods, best first, by their mean rank on the metrics that all of them have.

        Methods with no mean at all come last, with NaN.
        """
        ranked = {method for ranks in self.ranks.values() for method in ranks}
        shared = [ranks for ranks in self.ranks.values() if set(ranks) == ranked]
        means = {m: fmean(ranks[m] for ranks in shared) for m in ranked if shared}
        order = sorted(self.methods, key=lambda method: means.get(method, math.inf))
        return {method: means.get(method, math.nan) for method in order}

    def seconds(self, method: str) -> float:
        """Return the median time of a fusion, which the first one's warm-up does not move."""
        records = (self.fusions.get((method, scene)) for scene in self.scenes)
        times = [record.seconds for record in records if record and not record.error]
        return median(times) if times else math.nan

    @cached_property
    def failures(self) -> list[str]:
        """One message for each method and cause, with the scenes that it struck."""
        struck: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for (method, scene, metric), score in self.scores.items():
            if score.status == "failed":
                culprit = method if self.fusions[method, scene].error else f"{metric} of {method}"
                struck[culprit, score.error][scene] = None
        return [
            f"{culprit} failed on {_some(list(scenes))}: {error}"
            for (culprit, error), scenes in struck.items()
        ]

    @cached_property
    def notes(self) -> list[str]:
        """Why means are absent, and which means cover only some of the scenes."""
        total, struck = len(self.scenes), defaultdict[str, dict[str, list[str]]](dict)
        for method in self.methods:
            for metric in self.metrics:
                counts = Counter(self.scores[method, scene, metric].status for scene in self.scenes)
                if gaps := [
                    f"{word} on {counts[gap]}" for gap, word in _GAPS.items() if counts[gap]
                ]:
                    remark = f"no mean: {', '.join(gaps)} of {total} scenes"
                elif counts["ok"] < total:
                    remark = f"applies to {counts['ok']} of {total} scenes"
                else:
                    continue
                struck[remark].setdefault(method, []).append(metric)
        notes = []
        for remark, by_method in struck.items():
            for metrics in dict.fromkeys(map(tuple, by_method.values())):
                methods = [method for method, own in by_method.items() if tuple(own) == metrics]
                what = "Every metric" if len(metrics) == len(self.metrics) else ", ".join(metrics)
                whose = "" if len(methods) == len(self.methods) else f" of {', '.join(methods)}"
                notes.append(f"{what}{whose}: {remark}.")
        return notes

    def _mean(self, method: str, metric: str) -> float:
        scores = (self.scores[method, scene, metric] for scene in self.scenes)
        values = [score.value for score in scores if score.status != "not_applicable"]
        return sum(values) / len(values) if values else math.nan


def _some(names: list[str]) -> str:
    return (
        ", ".join(names)
        if len(names) <= 12
        else f"{', '.join(names[:10])} and {len(names) - 10} more"
    )
