"""What makes a comparison less than equal, as marks in a table and notes below it."""

from collections.abc import Sequence

from fusekit.report.datasets import dataset_titles
from fusekit.report.table import Cell, Note, Row, listed
from fusekit.results.results import Results

RANKS, RETRAINED, TRAINED_HERE, CUT_DOWN = "*", "†", "‡", "§"


def method_row(runs: Sequence[Results], method: str, cells: Sequence[Cell]) -> Row:
    infos = [run.method_info[method] for run in runs if method in run.methods]
    marks = RETRAINED if any(info.retrained for info in infos) else ""
    marks += TRAINED_HERE if any(info.trained_here for info in infos) else ""
    return Row(method, infos[0].title, cells, marks, infos[0].citations)


def dataset_mark(results: Results) -> str:
    return CUT_DOWN if results.caveats else ""


def fairness_notes(runs: Sequence[Results]) -> list[Note]:
    """Explain the marks that `method_row` and `dataset_mark` give."""
    trained, cut_down = [], []
    for run, title in zip(runs, dataset_titles(runs), strict=True):
        if whose := [info.title for info in run.method_info.values() if info.trained_here]:
            trained.append(f"{title} ({', '.join(whose)})" if runs[1:] else title)
        if run.caveats:
            text = " ".join(run.caveats)
            cut_down.append(Note(f"{title}: {text}" if runs[1:] else text, CUT_DOWN))
    notes = []
    if any(info.retrained for run in runs for info in run.method_info.values()):
        notes.append(
            Note("With weights retrained for this implementation, not the authors' own.", RETRAINED)
        )
    if trained:
        text = f"Trained on scenes of {listed(trained)}, which favours its scores there."
        notes.append(Note(text, TRAINED_HERE))
    return notes + cut_down
