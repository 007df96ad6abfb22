"""A teacher that the run trains itself: the encoder preset, on the gold."""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from thinc.api import Config

from ....atomic import atomic_output
from ....data.raw import Failure, describe_other_files, plan_input, read_records
from ....data.text_index import text_key
from ....languages import blank_pipeline
from ....model.devices import torch_device
from ....progress import track
from ....runtime.errors import InputError
from ...encoders import prepare_encoder
from ...plan import with_steps
from ...presets import has_head_start, preset_config
from ..folder import Folder
from ..gold import Text, count_tokens, labels_of
from ..job import prepare_job, run_jobs
from ..run_log import RunLog
from ..settings import Settings, TeacherSetup
from ..splits import Splits
from .selection import select_passages

# How many words of the raw text it labels, unless the user says.
_CPU_WORDS, _GPU_WORDS = 200_000, 2_000_000
# Its labels are the cost, but at the preset's 20 epochs the student would take longer still.
_EPOCHS, _HEAD_START_EPOCHS = 10, 6
# Small parts, so that a kill loses under a minute.
_PART_SIZE = 100
# For the estimate: the tokens that training reads in a second, on one core of a laptop.
_TRAINING_SPEED = 7000
_TIMED_PASSAGES = 4


class EncoderTeacher:
    def __init__(
        self, settings: Settings, setup: TeacherSetup, folder: Folder, student: Config
    ) -> None:
        if not settings.data:
            raise InputError(
                f"{setup.name}: this encoder has no head for token classification, so it labels "
                "nothing yet. Give annotated data to train one on, as `train=...`."
            )
        self._settings, self._setup, self._folder = settings, setup, folder
        self.student_epochs = _HEAD_START_EPOCHS if has_head_start(student) else _EPOCHS
        self._config = preset_config(settings.lang, "encoder", encoder=setup.name)

    def choose_text(self, splits: Splits, spans_key: str | None, log: RunLog) -> TeacherSetup:
        """The setup for a pass over the most useful raw text. Says how long it will take."""
        setup, gpu_id = self._setup, self._settings.gpu_id
        wanted = setup.raw_words or (_GPU_WORDS if gpu_id >= 0 else _CPU_WORDS)
        gold = [text.doc for text in splits.train]
        chosen = select_passages(self._raw_texts(splits, log), gold, spans_key, wanted)
        if not chosen.passages:
            raise InputError(f"{setup.text}: it has no text but that of the annotated data.")
        words = f"{chosen.words:,} of the {chosen.all_words:,} words of raw text"
        if chosen.words >= wanted:
            log(f"The teacher will label the most useful {words}.")
            log("To label more, which takes longer, raise `raw_words=...`.")
        elif chosen.words < chosen.all_words:
            log(f"The teacher will label {words}. The rest would add nothing new.")
        else:
            log(f"The teacher will label all {chosen.words:,} words of raw text.")
        self._log_estimate(chosen.passages, chosen.words + count_tokens(splits.final), log)

        lines = "".join(json.dumps({"text": passage}) + "\n" for passage in chosen.passages)
        path = self._folder.answers / f"{sha256(lines.encode()).hexdigest()[:16]}-chosen.jsonl"
        with atomic_output(path) as draft:
            draft.write_text(lines, "utf-8")
        part_size = min(setup.part_size, _PART_SIZE)
        return replace(setup, text=path, text_key="text", document_per=None, part_size=part_size)

    def train(self, gold: list[Text], spans_key: str | None, log: RunLog) -> Path:
        """Returns the folder of the trained pipeline."""
        settings = self._settings
        log(f"Training the teacher on {len(gold):,} annotated documents")
        config = preset_config(settings.lang, "encoder", spans_key, encoder=self._setup.name)
        config = with_steps(config, settings.steps)
        step = prepare_job(self._folder.steps, config, gold, labels=labels_of(gold, spans_key))
        run_jobs([step], workers=1, gpu_id=settings.gpu_id, log=log)
        return step / "model"

    def _raw_texts(self, splits: Splits, log: RunLog) -> Iterator[str]:
        """Those that are not annotated already."""
        setup, first_failure, failures = self._setup, None, 0
        annotated = {text_key(text.doc.text) for text in splits.final + splits.dev + splits.test}
        parts, other_files = plan_input(
            setup.text,
            outside=self._folder.answers,
            text_key=setup.text_key,
            document_per=setup.document_per,
        )
        items, total = read_records(parts, setup.text_key), sum(part.records for part in parts)
        for item in track(items, "Choosing text for the teacher", "texts", total):
            if isinstance(item, Failure):
                first_failure, failures = first_failure or item, failures + 1
            elif text_key(item.text) not in annotated:
                yield item.text
        if failures:
            log.caveat(f"{failures:,} raw texts cannot be read, such as {first_failure}")
        if other_files:
            log.caveat(describe_other_files(other_files))

    def _log_estimate(self, passages: list[str], words: int, log: RunLog) -> None:
        encoder = prepare_encoder(self._config, log)
        assert encoder is not None
        docs = list(blank_pipeline(self._settings.lang).pipe(passages[:_TIMED_PASSAGES]))
        device = torch_device(self._settings.gpu_id)
        encoder.encode(docs[:1], device)  # The first call loads it.
        started = time.perf_counter()
        encoder.encode(docs, device)
        encoding = words * (time.perf_counter() - started) / sum(map(len, docs))
        training = 1.25 * max(self.student_epochs * words, 300_000) / _TRAINING_SPEED
        minutes = [math.ceil(seconds / 60) for seconds in (encoding + 60, training)]
        log(
            f"This will take about {sum(minutes)} minutes: {minutes[0]} for the teacher and "
            f"{minutes[1]} for the student."
        )
