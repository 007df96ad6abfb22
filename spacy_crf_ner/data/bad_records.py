"""Skipping a few unreadable records with a note, and refusing input that has many."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..runtime.errors import InputError
from .notes import Notes

_MAX_SHARE = 0.25
# This also bounds the time that is spent on a large file in the wrong format.
_MAX_COUNT = 1000


class BadRecords:
    """The errors of one file or folder. A record here may also be a sentence or a line."""

    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self.errors: list[InputError] = []
        self.good_count = 0

    @contextmanager
    def skip_on_error(self) -> Iterator[None]:
        """Wrap the reading of one record."""
        try:
            yield
        except InputError as error:
            self.skip(error)
        else:
            self.good_count += 1

    def skip(self, error: InputError) -> None:
        if self.notes.strict:
            raise error
        self.errors.append(error)
        self.notes.inform("bad record, sentence or line, skipped", str(error))
        self.refuse_if_more_than(_MAX_COUNT)

    def refuse_if_many(self, entity_count: int) -> None:
        """Call this after the last record, with the number of entities that were read."""
        allowed = _MAX_SHARE * (len(self.errors) + self.good_count)
        self.refuse_if_more_than(max(allowed, 1 if self.good_count > 1 else 0))
        # An unknown notation spoils only the records with entities, which may be a small share.
        self.refuse_if_more_than(entity_count)

    def refuse_if_more_than(self, allowed: float) -> None:
        if len(self.errors) > allowed:
            first, *others = self.errors
            summary = (
                f"\n{len(self.errors):,} records, sentences or lines are bad: too many to skip. "
                "Correct them, or name the format with `format=...` if it was mistaken."
            )
            raise InputError(f"{first}{summary if others else ''}")
