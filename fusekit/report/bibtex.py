"""The works that a paper's tables cite."""

from fusekit.report.table import one_line
from fusekit.results.results import Results


def to_bibtex(*runs: Results) -> str:
    """Cite the data sets, the suites, and every method and metric, each work once."""
    used = [each for run in runs for each in (*run.methods.items(), *run.metrics.items())]
    entries: dict[str, str] = {}
    for about in (*(run.facts for run in runs), *(about for _, about in used)):
        entries |= about["references"]
    keys = dict.fromkeys(
        f"% {one_line(name)}: {', '.join(about['references']) or 'none known'}"
        for name, about in used
    )
    # BibTeX would read an at sign as the start of an entry, even in a comment.
    return "\n\n".join(["\n".join(keys).replace("@", "(at)"), *entries.values()]) + "\n"
