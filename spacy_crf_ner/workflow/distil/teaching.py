"""The teacher's pass: a short trial, and then its answers for the raw text and the dev data."""

import json
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ...atomic import atomic_output
from ...data.raw.parts import input_digest, plan_parts
from ...data.raw.texts import find_files
from ...runtime.errors import InputError
from ...teachers import declared_labels, finds_only_terms
from ...teachers.answers import Answer, AnswerLines, read_answers
from ...teachers.saved_pipeline import Model
from ..annotate.run import Summary, run_job
from ..annotate.worker import Job, load_once
from .trial import sample_texts, try_pipeline


class Profile(NamedTuple):
    """What the trial found. It is kept, so that a second student asks the teacher nothing."""

    labels: list[str] | None  # None if the teacher does not say
    only_terms: bool
    tokens_a_second: float
    spans_key: str | None = None  # None if it sets only `doc.ents`


class Teaching:
    """Answers lie in a folder named for the teacher and the text, so a change reuses none."""

    def __init__(
        self,
        teacher: Model,
        text: Path,
        root: Path,
        *,
        text_key: str,
        part_size: int,
        workers: int,
        scheduler: str | None,
    ) -> None:
        self._teacher, self._text, self._root = teacher, text, root.absolute()
        self._text_key, self._part_size = text_key, part_size
        self._workers, self._scheduler = workers, scheduler
        parts = plan_parts(text, find_files(text, outside=root)[0], part_size)
        self._folder = self._folder_for(f"{input_digest(parts)} {text_key}")
        self.sample = sample_texts(text, parts, text_key)

    def profile(self, lang: str, gpu_id: int) -> Profile:
        path = self._folder / f"teacher-{'gpu' if gpu_id >= 0 else 'cpu'}.json"
        try:
            return Profile(**json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            pass
        nlp = load_once(self._teacher).nlp
        trial, only_terms = try_pipeline(nlp, self.sample, lang), finds_only_terms(nlp)
        if len(trial.failures) == len(self.sample):
            raise InputError(f"the teacher fails on every text that it tried. {trial.failures[0]}")
        # A list's terms may be rare, and it reads the whole text in little time.
        if not (trial.entities or only_terms):
            raise InputError(
                f"{self._text}: the teacher finds no entity in {len(self.sample)} texts from all "
                "over it. Does it set doc.ents or doc.spans, and is it made for this language?"
            )
        profile = Profile(declared_labels(nlp), only_terms, trial.tokens_a_second, trial.spans_key)
        with atomic_output(path) as draft:
            draft.write_text(json.dumps(profile._asdict()), "utf-8")
        return profile

    def answer_text(self) -> Summary:
        return self._run(self._text, self._folder, self._text_key)

    def answer_dev(self, texts: Sequence[str]) -> tuple[list[Answer], Summary]:
        """In order. Where the teacher fails on a text, it has found nothing."""
        lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
        folder = self._folder_for(lines)
        source = folder.with_name(f"{folder.name}-dev.jsonl")
        with atomic_output(source) as draft:
            draft.write_text(lines, "utf-8")
        summary = self._run(source, folder, "text")
        found = {answer.text: answer for part in summary.parts for answer in read_answers(part)}
        return [found.get(text, Answer(text, [], [])) for text in texts], summary

    def dismiss(self) -> None:
        """The student needs the memory."""
        load_once.cache_clear()

    def _run(self, source: Path, folder: Path, text_key: str) -> Summary:
        return run_job(
            # The answers are a cache, so a damaged part is simply asked for again.
            Job(self._teacher, AnswerLines(), folder, text_key, force=True),
            source,
            {},
            part_size=self._part_size,
            workers=self._workers,
            scheduler=self._scheduler,
        )

    def _folder_for(self, what: str) -> Path:
        key = sha256(f"{self._teacher.digest} {self._part_size} {what}".encode())
        return self._root / key.hexdigest()[:16]
