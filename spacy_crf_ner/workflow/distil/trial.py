"""A short run of a pipeline on a sample: whether it finds anything, and how fast."""

import math
import random
import time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language

from ...data.raw.parts import Part, PartReader
from ...data.raw.texts import Failure, Record
from ...languages import blank_pipeline
from ...runtime.errors import InputError
from ...runtime.kernels.choice import warm_up
from ...teachers.findings import Findings
from ..annotate.stream_runner import StreamRunner

_TEXTS, _CHARACTERS = 2000, 500_000
_LEAST_OF_A_TEXT = 2000
_SECONDS = 2.0


class Trial(NamedTuple):
    entities: int
    failures: list[Failure]
    tokens_a_second: float
    spans_key: str | None  # the group that it writes, if it finds more than `doc.ents` can hold


def sample_texts(source: Path, parts: list[Part], text_key: str) -> list[Record]:
    """From all over the input, which may be sorted and begin with what is not typical of it."""
    count = sum(part.records for part in parts)
    longest = max(_LEAST_OF_A_TEXT, _CHARACTERS // max(1, count))
    records, failure = [], None
    with PartReader() as reader:
        items = (item for part in parts for item in reader.read(part, text_key))
        for item in islice(items, 0, None, max(1, math.ceil(count / _TEXTS))):
            if isinstance(item, Failure):
                failure = failure or item
            elif text := item.text.strip()[:longest]:
                records.append(Record(item.file, item.line, text, {}, ""))
    if not records:
        cause = f"no text can be read. {failure}" if failure else "it holds no text."
        raise InputError(f"{source}: {cause}")
    # The answers are named for the text, so mending a file later would cost a second pass.
    if fault := next((s.fault for part in parts for s in part.segments if s.fault), None):
        raise InputError(str(fault))
    random.Random(0).shuffle(records)
    mean_length = sum(len(record.text) for record in records) / len(records)
    return records[: math.ceil(_CHARACTERS / mean_length)]


def try_pipeline(nlp: Language, sample: list[Record], lang: str) -> Trial:
    """It stops early once it has an entity and a timing. All speeds count the tokens of `lang`."""
    warm_up()
    runner, tokenizer = StreamRunner[int](nlp), blank_pipeline(lang).tokenizer

    findings = Findings(nlp)
    spans_key = findings.key

    def count_entities(records: list[Record]) -> list[int]:
        nonlocal spans_key
        docs = list(nlp.pipe(record.text for record in records))
        spans_key = spans_key or next(filter(None, map(findings.key_in, docs)), None)
        return [len(findings.spans(doc)) for doc in docs]

    entities, failures, tokens, seconds, size = 0, [], 0, 0.0, 1
    records = iter(sample)
    while not (entities and seconds > _SECONDS) and (batch := list(islice(records, size))):
        started = time.perf_counter()
        results = list(runner.run(batch, count_entities))
        if size == 2:  # The first call pays for starting up.
            tokens, seconds = 0, 0.0
        seconds += time.perf_counter() - started
        tokens += sum(len(tokenizer(record.text)) for record in batch)
        entities += sum(result for result in results if isinstance(result, int))
        failures += [result for result in results if isinstance(result, Failure)]
        size *= 2
    return Trial(entities, failures, tokens / seconds, spans_key)
