"""A sample of the raw text, and a short run of a pipeline on it: what it finds, and how fast."""

import math
import random
import time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language

from ....data.raw import Failure, Part, Record, input_digest, plan_input, read_records
from ....languages import blank_pipeline
from ....runtime.errors import InputError
from ....runtime.kernels.choice import warm_up
from ....teachers.entity_reader import EntityReader
from ...annotate.stream_runner import StreamRunner
from ..settings import TeacherSetup

_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 2000, 500_000
_MIN_TEXT_CHARACTERS = 2000
_SECONDS = 2.0


class RawText(NamedTuple):
    digest: str
    sample: list[Record]

    @classmethod
    def scan(cls, setup: TeacherSetup, *, outside: Path) -> "RawText":
        """Read it through once, and raise if it cannot be used. Nothing in `outside` is input."""
        parts, _ = plan_input(
            setup.text,
            outside=outside,
            part_size=setup.part_size,
            text_key=setup.text_key,
            document_per=setup.document_per,
        )
        return cls(input_digest(parts), _sample_texts(setup.text, parts, setup.text_key))


class Probe(NamedTuple):
    entities: int
    failures: list[Failure]
    tokens_a_second: float
    spans_key: str | None  # the group that it writes, if it finds more than `doc.ents` can hold


def _sample_texts(source: Path, parts: list[Part], text_key: str) -> list[Record]:
    """From all over the input, which may be sorted and begin with what is not typical of it."""
    count = sum(part.records for part in parts)
    longest = max(_MIN_TEXT_CHARACTERS, _SAMPLE_CHARACTERS // max(1, count))
    records, failure = [], None
    stride = max(1, math.ceil(count / _SAMPLE_TEXTS))
    for item in islice(read_records(parts, text_key), 0, None, stride):
        if isinstance(item, Failure):
            failure = failure or item
        elif text := item.text.strip()[:longest]:
            records.append(Record(item.file, item.line, text, {}, ""))
    if not records:
        cause = f"no text can be read. {failure}" if failure else "it holds no text."
        raise InputError(f"{source}: {cause}")
    # Stop now: pseudo-labels are keyed by the text, so mending it later would cost a second pass.
    if fault := next((s.fault for part in parts for s in part.segments if s.fault), None):
        raise InputError(str(fault))
    random.Random(0).shuffle(records)
    mean_length = sum(len(record.text) for record in records) / len(records)
    return records[: math.ceil(_SAMPLE_CHARACTERS / mean_length)]


def probe_pipeline(nlp: Language, sample: list[Record], lang: str) -> Probe:
    """It stops early once it has an entity and a timing. All speeds count the tokens of `lang`."""
    warm_up()
    runner, tokenizer = StreamRunner[int](nlp), blank_pipeline(lang).tokenizer

    reader = EntityReader(nlp)
    spans_key = reader.key

    def count_entities(records: list[Record]) -> list[int]:
        nonlocal spans_key
        docs = list(nlp.pipe(record.text for record in records))
        spans_key = spans_key or next(filter(None, map(reader.key_in, docs)), None)
        return [len(reader.spans(doc)) for doc in docs]

    entities, failures, tokens, seconds, size = 0, [], 0, 0.0, 1
    records = iter(sample)
    while not (entities and seconds > _SECONDS) and (batch := list(islice(records, size))):
        started = time.perf_counter()
        results = list(runner.run(batch, count_entities))
        if size == 2:  # Discard the first call's time, which includes starting up.
            tokens, seconds = 0, 0.0
        seconds += time.perf_counter() - started
        tokens += sum(len(tokenizer(record.text)) for record in batch)
        entities += sum(result for result in results if isinstance(result, int))
        failures += [result for result in results if isinstance(result, Failure)]
        size *= 2
    return Probe(entities, failures, tokens / seconds, spans_key)
