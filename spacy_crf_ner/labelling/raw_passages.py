"""The passages of raw text in a random order, with only a few megabytes of it in memory."""

import random
from collections.abc import Callable, Iterator

from ..data.raw import Failure, Part, describe_other_files, plan_input, read_records
from .passages import Passage, split_document
from .settings import Settings

# Documents that are read together. Small parts, so that a sample comes from all over the input.
_PART_SIZE = 10
_SAMPLE_BYTES = 2**21
_FAILURES_NAMED = 20


class RawPassages:
    """Each iteration is one pass over the input, in the same order."""

    def __init__(self, settings: Settings, log: Callable[[str], None]) -> None:
        self._text_key, self._log = settings.text_key, log
        self._failures: set[Failure] = set()
        self._parts, other_files = plan_input(
            settings.texts,
            outside=settings.output,
            part_size=_PART_SIZE,
            text_key=settings.text_key,
            document_per=settings.document_per,
        )
        if other_files:
            log(describe_other_files(other_files))
        random.Random(0).shuffle(self._parts)
        self.document_count = sum(part.records for part in self._parts)
        files = {segment.path for part in self._parts for segment in part.segments}
        size = sum(file.stat().st_size for file in files)
        self._sample_parts = max(1, _SAMPLE_BYTES * len(self._parts) // max(size, 1))

    @property
    def failure_count(self) -> int:
        """Of the records that have been read so far."""
        return len(self._failures)

    def __iter__(self) -> Iterator[Passage]:
        chooser = random.Random(0)
        for first in range(0, len(self._parts), self._sample_parts):
            passages = list(self._read(self._parts[first : first + self._sample_parts]))
            chooser.shuffle(passages)
            yield from passages

    def _read(self, parts: list[Part]) -> Iterator[Passage]:
        # In the input's order, since a compressed file can only be read forwards.
        for record in read_records(sorted(parts, key=lambda part: part.index), self._text_key):
            if isinstance(record, Failure):
                self._report(record)
            else:
                identifier = record.fields.get("id")
                if type(identifier) not in (str, int):
                    identifier = f"{record.file}:{record.line}"
                yield from split_document(record.text, identifier)

    def _report(self, failure: Failure) -> None:
        if failure not in self._failures and len(self._failures) < _FAILURES_NAMED:
            self._log(f"Not read: {failure}")
        self._failures.add(failure)
