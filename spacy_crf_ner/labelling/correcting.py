"""Correcting an annotated corpus, with its likeliest label errors first."""

import random
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import chain, islice, pairwise

from ..data.grouping import stable_hash
from ..data.readers.label_answers import ACCEPT, Line
from ..data.records import Record
from ..runtime.errors import InputError
from .answers import Answer, Entity, overlap, timestamp, to_entities, to_spans
from .imported import (
    ImportProgress,
    corpus_digest,
    import_corpus,
    passage_bounds,
    passage_key,
    passage_records,
    training_sample,
)
from .learner import Learner
from .passages import Passage
from .predictions import Disagreement
from .session import Found, Json, Session, unknown_passage
from .settings import Settings
from .teacher import LoadedTeacher

# A model has learned the errors in its own training data, so each fold is checked by another.
_FOLDS = 3
# With fewer documents than this, the folds are made of passages.
_MIN_DOCUMENTS = 15
# For each of those models. The encoder needs less text, and takes longer to read it.
_TRAINING_CHARACTERS, _ENCODER_TRAINING_CHARACTERS = 500_000, 100_000
_BLOCK_PASSAGES = 200
# These are checked by a quicker model, so that there is something to review at once.
_PREVIEW_PASSAGES = 2000
# A language model checks a few passages at a time, and pauses while enough await review.
_LANGUAGE_MODEL_BLOCK, _LANGUAGE_MODEL_AHEAD = 8, 10
# After this many corrections the models are trained again, and the corpus is checked again.
_CORRECTIONS_A_PASS = 25
# The page says how many of this many latest passages needed a change.
_RECENT = 20

Checker = Callable[[list[Record]], list[list[Disagreement]]]


class CorrectingSession(Session):
    mode = "correct"

    def __init__(self, settings: Settings, log: Callable[[str], None]) -> None:
        super().__init__(settings, log)
        self._import: ImportProgress | None = None  # None if OUT holds the corpus already
        self._documents: list[str] = []  # the keys of the lines, shuffled
        self._passage_count = self._checked_count = 0
        self._has_overlaps = False
        self._changed: set[str] = set()
        self._changed_before_pass: int | None = None
        self._errors: dict[str, list[Disagreement]] = {}
        # For each unanswered passage with an error, the lowest probability of its gold.
        self._waiting: dict[str, float] = {}
        self._current: str | None = None
        self._is_checking = True

    def _prepare(self) -> None:
        texts, output = self.settings.texts, self.settings.output
        if not len(self._store):
            self._copy_corpus()
        digest, reviews = corpus_digest(texts), []
        for line in self._store:
            if "cuts" not in line or not line["key"].startswith(digest):
                raise InputError(
                    f"{output}: it was begun from other data than {texts} holds now. "
                    "Give another name."
                )
            self._documents.append(line["key"])
            self._passage_count += len(line["cuts"]) + 1
            entities = to_entities(line["spans"])
            self._label_counts.update(label for *_, label in entities)
            self._has_overlaps |= any(overlap(*pair) for pair in pairwise(entities))
            reviews += [(review, line) for review in line.get("reviews", ())]
        for review, line in sorted(reviews, key=lambda pair: pair[0]["time"]):
            self._remember(line, review)
        random.Random(0).shuffle(self._documents)

    def _copy_corpus(self) -> None:
        self._import = ImportProgress()
        lines = import_corpus(self.settings.texts, self.settings.lang, self._log, self._import)
        first = next(lines)  # This reads the whole input.
        with self._lock:  # A stop waits for the writing, which would otherwise leave its draft.
            if not self.finished.is_set():
                self._store.replace(chain([first], lines))

    def _run_models(self) -> None:
        previewed: set[str] = set()
        if self._teacher is None:
            self._load_learner()
            previewed = self._fit_preview()
        if not self._wait_for_input():
            return
        if self._teacher is not None:
            self._load_teacher(self._teacher)
        if previewed:
            # The model of the first fold checks these again, before any others.
            unseen = (passage for passage in self._passages({0}) if passage.text not in previewed)
            with suppress(InputError):  # Its process was killed, and the next call starts another.
                self._check(islice(unseen, _PREVIEW_PASSAGES), self._find_label_errors)
        self._repeat(self._check_corpus, "The corpus could not be checked")

    def _fit_preview(self) -> set[str]:
        """While a large corpus is being copied, train a first model on its start.

        Returns the texts that it has learned from, if there is such a model.
        """
        if self._import is not None and not self.ready.is_set():
            # The import reports bad input, and the start alone may not show how offsets count.
            with suppress(InputError):
                characters = self._training_characters() // 2
                return self._learner.call(Learner.fit_preview, self.settings.texts, characters)
        return set()

    def _reading_progress(self) -> Json:
        return asdict(self._import) if self._import else {}

    def _next_key(self) -> str | None:
        if self._current is None:
            self._current = min(self._waiting, key=self._waiting.__getitem__, default=None)
        return self._current

    def _find(self, key: str) -> tuple[Line, int, int]:
        """The line that holds a passage, and the passage's bounds."""
        line = self._store.get(key.rpartition(":")[0])
        for start, end in passage_bounds(line) if line else ():
            if line and passage_key(line, start) == key:
                return line, start, end
        raise unknown_passage()

    def _view(self, key: str) -> Json:
        line, start, end = self._find(key)
        passage = Passage(line["text"], start, end)
        return {
            "text": passage.text,
            "before": passage.context[0],
            "after": passage.context[1],
            "source": line.get("id", f"document {line['key'].rpartition('-')[2]}"),
            "spans": to_spans(_entities_in(line, start, end)),
            "proposals": [
                {"remove": to_spans(error.gold), "add": to_spans(error.predicted)}
                for error in self._errors.get(key, ())
            ],
            "reason": "error" if key in self._errors else None,
        }

    def _save(self, answer: Answer) -> None:
        line, start, end = self._find(answer.key)
        old = _entities_in(line, start, end)
        reviews = {review["start"]: review for review in line.get("reviews", ())}
        original = reviews[start]["original"] if start in reviews else to_spans(old, start)
        # Only an accepted answer changes the corpus. Any other puts back what was imported.
        new = answer.entities if answer.decision == ACCEPT else to_entities(original, -start)
        others = [span for span in line["spans"] if not start <= span["start"] < end]
        reviews[start] = {
            "start": start,
            "end": end,
            "answer": answer.decision,
            "labels": answer.labels,
            "original": original,
            "revision": answer.revision,
            "time": timestamp(),
        }
        line["spans"] = to_spans(to_entities([*others, *to_spans(new, start)]))
        line["reviews"] = list(reviews.values())
        self._store.append(line)
        self._remember(line, reviews[start])
        self._label_counts.subtract(label for *_, label in old)
        self._label_counts.update(label for *_, label in new)
        if answer.key == self._current:
            self._current = None

    def _remember(self, line: Line, review: Json) -> None:
        start, end, key = review["start"], review["end"], passage_key(line, review["start"])
        text, entities = line["text"][start:end], _entities_in(line, start, end)
        self._answers[key] = Answer(
            key, text, review["answer"], entities, review["labels"], review["revision"]
        )
        self._changed.discard(key)
        if entities != to_entities(review["original"], -start):
            self._changed.add(key)
        self._waiting.pop(key, None)

    def _progress(self) -> Json:
        recent = [one.key for one in self._answered() if one.decision == ACCEPT][-_RECENT:]
        return {
            "nested": self._has_overlaps,
            "documents": len(self._documents),
            "passages": self._passage_count,
            "checked": self._checked_count,
            "checking": self._is_checking,
            "teacher": self._teacher and "leads",
            "waiting": len(self._waiting),
            "changed": len(self._changed),
            "recent": [key in self._changed for key in recent],
        }

    def _corpus(self, pattern: re.Pattern[str]) -> Iterator[Found]:
        for line in self._store:
            for start, end in passage_bounds(line) if pattern.search(line["text"]) else ():
                text = line["text"][start:end]
                yield passage_key(line, start), text, _entities_in(line, start, end)

    def _check_corpus(self) -> bool:
        """One pass over the corpus, if there is a reason for one."""
        if self._changed_before_pass is not None:
            corrections = len(self._changed) - self._changed_before_pass
            if self._teacher is not None or corrections < _CORRECTIONS_A_PASS:
                return False
        changed, self._checked_count, self._is_checking = len(self._changed), 0, True
        try:
            if teacher := self._teacher:
                find = partial(teacher.call, LoadedTeacher.find_label_errors)
                self._check(
                    self._passages({*range(_FOLDS)}), lambda block: find(block, self.labels)
                )
            for fold in range(_FOLDS) if teacher is None else ():
                others = self._passages({*range(_FOLDS)} - {fold})
                training = training_sample(others, self._training_characters())
                if any(passage.entities for passage in training):
                    self._learner.call(Learner.fit, training)
                    self._check(self._passages({fold}), self._find_label_errors)
        finally:
            self._is_checking = False
        self._changed_before_pass = changed
        return True

    def _training_characters(self) -> int:
        return _ENCODER_TRAINING_CHARACTERS if self.preset == "encoder" else _TRAINING_CHARACTERS

    def _find_label_errors(self, passages: list[Record]) -> list[list[Disagreement]]:
        return self._learner.call(Learner.find_label_errors, passages)

    def _passages(self, folds: set[int]) -> Iterator[Record]:
        by_document = len(self._documents) >= _MIN_DOCUMENTS
        for number, key in enumerate(self._documents):
            if by_document and number % _FOLDS not in folds:
                continue
            with self._lock:
                line = self._store.get(key)
            for passage in passage_records(line) if line else ():
                is_in_fold = by_document or stable_hash(passage.text) % _FOLDS in folds
                if is_in_fold and passage.text.strip():
                    yield passage

    def _check(self, passages: Iterator[Record], find_errors: Checker) -> None:
        charges = self.settings.teacher_charges
        size = _LANGUAGE_MODEL_BLOCK if charges else _BLOCK_PASSAGES
        while (block := list(islice(passages, size))) and not self.finished.is_set():
            found = find_errors(block)
            with self._lock:
                for passage, errors in zip(block, found, strict=True):
                    self._note_errors(passage.where, errors)
                self._checked_count += len(block)
                while (
                    charges
                    and len(self._waiting) >= _LANGUAGE_MODEL_AHEAD
                    and not self.finished.is_set()
                ):
                    self._lock.wait()

    def _note_errors(self, key: str, errors: list[Disagreement]) -> None:
        if key == self._current or key in self._answers:
            return
        self._waiting.pop(key, None)
        self._errors.pop(key, None)
        if errors := sorted(one for one in errors if one.gold != one.predicted):
            self._errors[key] = errors
            self._waiting[key] = errors[0].probability


def _entities_in(line: Line, start: int, end: int) -> list[Entity]:
    """By the characters of the passage."""
    return to_entities((span for span in line["spans"] if start <= span["start"] < end), -start)
