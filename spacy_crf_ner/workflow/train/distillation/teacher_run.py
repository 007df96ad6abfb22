"""Running a teacher over raw text, and keeping its pseudo-labels on disk."""

import json
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ....atomic import atomic_output
from ....outputs import locked
from ....runtime.errors import InputError
from ....teachers import LanguageModel, Teacher, declared_labels, finds_only_terms
from ....teachers.pseudo_labels import UNKNOWN, LabelledText, PseudoLabelLines, read_pseudo_labels
from ...annotate.run import Summary, run_job
from ...annotate.worker import Job, load_once
from ..run_log import RunLog
from ..settings import TeacherSetup
from .probe import RawText, probe_pipeline


class Profile(NamedTuple):
    """What a short run on a sample showed. It is cached, so a second student loads no teacher."""

    labels: list[str] | None  # None if the teacher does not declare them
    only_terms: bool
    tokens_a_second: float
    spans_key: str | None = None  # None if it sets only `doc.ents`


class TeacherRun:
    """Its output folder is named by a digest of the teacher and the text, so it is never stale."""

    def __init__(
        self,
        teacher: Teacher,
        raw_text: RawText,
        setup: TeacherSetup,
        answers: Path,
        lang: str,
        gpu_id: int,
    ) -> None:
        self._teacher, self._sample, self._setup = teacher, raw_text.sample, setup
        self._answers, self._lang, self._gpu_id = answers.absolute(), lang, gpu_id
        self.key = self._key_for(f"{raw_text.digest} {setup.text_key}")
        self.missed_texts = 0

    def profile(self) -> Profile:
        if isinstance(self._teacher, LanguageModel):  # No request may precede the estimate.
            return Profile(self._teacher.labels, False, self._teacher.tokens_a_second())
        path = self._answers / self.key / f"teacher-{'gpu' if self._gpu_id >= 0 else 'cpu'}.json"
        try:
            return Profile(**json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            pass
        nlp = load_once(self._teacher).nlp
        probe, only_terms = probe_pipeline(nlp, self._sample, self._lang), finds_only_terms(nlp)
        if len(probe.failures) == len(self._sample):
            raise InputError(f"the teacher fails on every text that it tried. {probe.failures[0]}")
        # A term list is exempt: its terms may be rare, and its whole pass takes little time.
        if not (probe.entities or only_terms):
            raise InputError(
                f"{self._setup.text}: the teacher finds no entity in {len(self._sample)} texts "
                "from all over it. Does it set doc.ents or doc.spans, and is it made for this "
                "language?"
            )
        profile = Profile(declared_labels(nlp), only_terms, probe.tokens_a_second, probe.spans_key)
        with atomic_output(path) as draft:
            draft.write_text(json.dumps(profile._asdict()), "utf-8")
        return profile

    def forget_unlabelled(self, scored: Sequence[str]) -> None:
        """Drop the saved files in which a reply was unusable, so that the teacher is asked again.

        The usable replies are cached, and are not paid for twice.
        """
        for key in (self.key, self._key_for(_as_lines(scored))):
            for part in (self._answers / key).glob("part-*"):
                with locked(part.parent), suppress(ValueError, TypeError, KeyError):  # If damaged.
                    if any(labelled.unlabelled for labelled in read_pseudo_labels(part)):
                        part.unlink()

    def label_raw_text(self) -> Summary:
        return self._run(self._setup.text, self.key, self._setup.text_key)

    def label_texts(self, texts: Sequence[str], log: RunLog) -> list[LabelledText]:
        """The labels of each text. One that the teacher fails on is unlabelled."""
        if not texts:
            return []
        lines = _as_lines(texts)
        key = self._key_for(lines)
        source = self._answers / f"{key}-dev.jsonl"
        with atomic_output(source) as draft:
            draft.write_text(lines, "utf-8")
        summary = self._run(source, key, "text")
        if summary.failures:
            log.caveat(
                f"The teacher failed on {summary.failures:,} of the texts that it is scored on, "
                f"and its score leaves them out. They are listed in {summary.failures_path}"
            )
        found = {
            labelled.text: labelled
            for part in summary.parts
            for labelled in read_pseudo_labels(part)
        }
        if partly := sum(bool(labelled.unlabelled) for labelled in found.values()):
            log.caveat(
                f"The teacher's own score leaves out what it could not label, in {partly:,} texts."
            )
        return [found.get(t) or LabelledText(t, [], [(0, len(t), UNKNOWN)]) for t in texts]

    def unload(self) -> None:
        """Free the teacher's memory for the student."""
        load_once.cache_clear()

    def _run(self, source: Path, key: str, text_key: str) -> Summary:
        # The parts are a cache, so `force` simply has a damaged part written again.
        job = Job(
            self._teacher,
            PseudoLabelLines(),
            self._answers / key,
            text_key,
            self._gpu_id,
            force=True,
        )
        summary = run_job(
            job,
            source,
            {},
            part_size=self._setup.part_size,
            document_per=self._setup.document_per,
            workers=self._setup.workers,
            scheduler=self._setup.scheduler,
        )
        self.missed_texts += summary.failures
        return summary

    def _key_for(self, text_identity: str) -> str:
        identity = f"{self._teacher.digest} {self._setup.part_size} {text_identity}"
        return sha256(identity.encode()).hexdigest()[:16]


def _as_lines(texts: Sequence[str]) -> str:
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)
