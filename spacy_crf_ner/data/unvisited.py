"""Finding the texts of an unfinished project that nobody has opened.

doccano and brat store such a text exactly like one that has no entities, so there are only two
kinds of evidence. Work in order leaves runs of texts with no spans. Work in random order leaves
names unmarked that are annotated in other texts.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from .known_names import KnownNames
from .records import Record

# A run of empty texts that is less likely than this to occur by chance was passed over.
_SIGNIFICANCE = 0.001
# By format, the fewest empty texts at the end of a project that count as its unvisited rest.
_MIN_TRAILING_RUN = {"doccano": 1, "brat": 2}
# Of the texts that hold a known name, under 7% have no spans in seven finished public corpora.
_MAX_UNMARKED_SHARE = 0.1
# Work in random order is unlikely to stop so near its end.
_FEW_TEXTS = 2


def mark_unvisited(records: Sequence[Record]) -> None:
    """Set the status of those records to "pending"."""
    # In a file of predictions, a text with no spans is a prediction too.
    min_trailing_run = {record.format: 1 for record in records if record.status == "pending"}
    min_trailing_run |= _MIN_TRAILING_RUN
    projects: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        if record.format in min_trailing_run:
            projects[record.origin, record.format].append(record)
    for (_, format_name), project in projects.items():
        _mark_project(project, min_trailing_run[format_name])


def _mark_project(project: list[Record], min_trailing_run: int) -> None:
    # Only the member who imported the suggestions has them, and so can have deleted them.
    has_suggestions = any(record.status == "pending" and record.entities for record in project)

    def shows_no_work(record: Record) -> bool:
        if record.status == "confirmed" or (record.status == "edited" and has_suggestions):
            return False
        return record.status == "pending" or not (record.mentions() or record.strings)

    empty_count = sum(map(shows_no_work, project))
    runs = [list(run) for is_empty, run in groupby(project, shows_no_work) if is_empty]
    for run in runs:
        # The share of empty texts outside this run, with add-one smoothing.
        empty_rate = (empty_count - len(run) + 1) / (len(project) - len(run) + 2)
        is_trailing = run[-1] is project[-1] and len(run) >= min_trailing_run
        if is_trailing or len(project) * empty_rate ** len(run) < _SIGNIFICANCE:
            for record in run:
                record.status = "pending"

    scattered = [record for run in runs for record in run if record.status != "pending"]
    annotated = [record for record in project if record.entities and record.status != "pending"]
    if scattered and annotated and not _were_read(scattered, annotated):
        for record in scattered:
            record.status = "pending"


def _were_read(empty: list[Record], annotated: list[Record]) -> bool:
    """Whether the project shows that its texts with no spans have no entities. In doubt, no."""
    names = KnownNames(annotated)
    unmarked, marked = (sum(map(names.occur_in, texts)) for texts in (empty, annotated))
    if not unmarked and len(empty) <= _FEW_TEXTS:
        return True
    # With add-one smoothing, so that a project in which few names recur stays in doubt.
    return (unmarked + 1) / (unmarked + marked + 2) <= _MAX_UNMARKED_SHARE
