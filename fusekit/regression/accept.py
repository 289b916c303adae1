"""Make a run's scores the ones that later runs are held against."""

from collections.abc import Mapping
from pathlib import Path

from fusekit.errors import InputError
from fusekit.regression.compare import compare, with_names_of
from fusekit.regression.comparison import Comparison
from fusekit.regression.scores_file import as_results, read_scores
from fusekit.report.data import write_scores
from fusekit.report.export import text_file
from fusekit.results import layout
from fusekit.results.results import Results


def accept(
    path: Path, new: Results, tolerance: float, method_tolerances: Mapping[str, float]
) -> Comparison | None:
    """Write the new scores to a file, and return how they differ from those it held, if any.

    Scores within the tolerance keep their digits, so that the file's diff shows only the change.
    A method whose weights cannot be fetched keeps its rows.
    """
    if path.suffix.lower() != ".csv" or layout.is_run_folder(path.parent):
        raise InputError(f"Accepted scores go to a .csv file outside any run folder, not {path}.")
    if (new.scores.having("failed") | new.scores.having("not_run")).any():
        raise InputError("The new run has failed or unfinished jobs, so it cannot be accepted.")
    scores, comparison = dict(new.scores), None
    if path.exists():
        old = with_names_of(new, read_scores(path))
        comparison = compare(
            old, new, tolerance=tolerance, method_tolerances=method_tolerances, allow_skips=True
        )
        moved = {move[:3] for move in comparison.moves}
        for key, before in old.scores.items():
            is_same = key in scores and key not in moved and scores[key].status == before.status
            is_kept = key[0] in comparison.skipped and key[1] in new.scenes
            if is_same or (is_kept and key[2] in new.metrics):
                scores[key] = before
    by_method = dict(sorted(scores.items(), key=lambda item: item[0][0]))
    with text_file(path) as file:
        write_scores(as_results(new.facts["dataset"], by_method), file)
    return comparison
