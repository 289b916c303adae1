"""Write a run folder's tables and page."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from fusekit.files import atomic_path
from fusekit.report.data import to_csv, write_scores
from fusekit.report.page import to_html
from fusekit.results import layout
from fusekit.results.results import Results


def export(results: Results, folder: Path) -> None:
    with text_file(folder / layout.SCORES) as file:
        write_scores(results, file)
    with text_file(folder / layout.SUMMARY) as file:
        file.write(to_csv(results))
    with text_file(folder / layout.REPORT) as file:
        file.write(to_html(results, folder))


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file
