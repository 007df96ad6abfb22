"""Which records `convert` writes to the training, dev and test files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .grouping import group_texts
from .notes import Notes
from .records import Record
from .splitting import find_leakage, holdout_split
from .text_index import text_key


@dataclass(frozen=True)
class HeldOut:
    """A dev or test set: the annotated file `source`, or else a fraction of the main input."""

    path: Path
    fraction: float = 0.0
    source: Path | None = None


def split_documents(
    documents: Sequence[list[Record]],
    held_out: Sequence[HeldOut],
    given: Mapping[HeldOut, list[Record]],
    seed: int,
    notes: Notes,
) -> list[list[Record]]:
    """The training records, and those of each held-out set. `given` has those with a source.

    A document is one record, or one record for each sentence.
    """
    wanted = [one for one in held_out if one not in given]
    parts: list[list[Record]] = [[] for _ in range(len(wanted) + 1)]
    part_of = {}
    if wanted:
        grouping = group_texts([" ".join(r.text for r in records) for records in documents])
        for caveat in grouping.caveats:
            notes.inform("caveat for scores on this split", caveat)
        indices = holdout_split(grouping.groups, [one.fraction for one in wanted], seed)
        part_of = {index: part for part, members in enumerate(indices) for index in members}
    first_part: dict[str, int] = {}
    for index, records in enumerate(documents):
        for record in records:
            # A sentence that two documents share follows its first occurrence.
            part = first_part.setdefault(text_key(record.text), part_of.get(index, -1))
            parts[part].append(record)

    found = {**given, **dict(zip(wanted, parts, strict=False))}
    sets = [parts[-1], *(found[one] for one in held_out)]
    for later in range(len(sets) - 1, 0, -1) if given else ():
        for earlier in range(later):
            name = held_out[later - 1].path.name
            sets[earlier], sets[later] = _without_leakage(sets[earlier], sets[later], name, notes)
    return sets


def _without_leakage(
    training: list[Record], scored: list[Record], name: str, notes: Notes
) -> tuple[list[Record], list[Record]]:
    leakage = find_leakage([r.text for r in training], [r.text for r in scored])
    for index in sorted(leakage.training):
        notes.warn(
            f"text that is in {name} too, wholly or in part, left out", training[index].where
        )
    for index in sorted(leakage.held_out):
        notes.warn(f"text that most others quote, left out of {name}", scored[index].where)
    return (
        [record for index, record in enumerate(training) if index not in leakage.training],
        [record for index, record in enumerate(scored) if index not in leakage.held_out],
    )
