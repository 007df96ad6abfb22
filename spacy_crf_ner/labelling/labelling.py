"""Labelling raw text, with active learning."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..data.merging import drop_needless_label_marks
from ..data.near_duplicates import near_duplicate_pairs
from ..data.readers.label_answers import ACCEPT, SKIP, VERSION, VERSION_KEY, Line, parse_line
from ..data.records import Record
from ..runtime.errors import InputError
from ..workflow.workers import BackgroundWorker
from .answers import Answer, Entity, timestamp, to_entities, to_spans
from .learner import Learner
from .pool import POOL_SIZE, Candidate, Pool
from .raw_passages import RawPassages
from .running_score import Counts, count_matches, running_score
from .session import Json, Session, unknown_passage
from .settings import Settings
from .suggestions import Forecast, awaiting_teacher, is_teacher_better, suggest
from .teacher import LoadedTeacher, TeacherTraits

# The pool takes in this many passages before a round of scoring. Encoding them delays the round,
# so after a refit it takes in fewer.
_DRAW, _DRAW_AFTER_REFIT = 150, 60
# The next few passages get their suggestions before the rest of the pool is encoded.
_SCORED_FIRST = 40
# The learner starts once the accepted passages hold this many entities.
_FIRST_ENTITIES = 3
# The start must be quick, so its search for near-duplicates looks at only the latest answers.
_ANSWERS_AT_START = 500
# If the teacher has more labels than there are number keys, these show which are the commonest.
_LABEL_ORDER_PASSAGES = 60


class LabellingSession(Session):
    mode = "label"

    def __init__(self, settings: Settings, log: Callable[[str], None]) -> None:
        super().__init__(settings, log)
        self._forecasts: dict[str, Forecast] = {}
        # For each random passage that the learner was tested on. None unless it is accepted.
        self._test_counts: dict[str, Counts | None] = {}
        self._gold: dict[str, Record] = {}
        # The gold has a new version after each change, and the pool's scores are from one of them.
        self._gold_version, self._scored_version = 0, -1
        self._learned_from = 0
        self._is_refitting = False
        self._teacher_leads = settings.teacher is not None
        self._score: Json | None = None

    def _prepare(self) -> None:
        for line in self._store:
            if "cuts" in line:
                raise InputError(
                    f"{self.settings.output}: it holds a corrected corpus, and "
                    f"{self.settings.texts} is raw text. Give another name."
                )
            self._remember(line)
        self._update_score()
        self._passages = RawPassages(self.settings, self._log)
        self._pool = Pool(self._passages, self._answers)
        if not self._pool.draw(_DRAW) and not self._answers:
            raise InputError(f"{self.settings.texts}: it holds no text to label.")
        # Later this is left to the learner's process, which takes some seconds to start.
        candidates = self._pool.by_priority()
        known = [one.text for one in self._answers.values()][-_ANSWERS_AT_START:]
        pairs = near_duplicate_pairs([*known, *(one.passage.text for one in candidates)])
        _mark_near_duplicates(candidates, {later - len(known) for _, later in pairs})

    def _run_models(self) -> None:
        if not self._wait_for_input():
            return
        if self._teacher is not None:
            self._in_background(partial(self._run_teacher, self._teacher))
        self._load_learner()
        self._repeat(self._refit_and_rank, "The model could not be refitted")

    def _next_key(self) -> str | None:
        pool = self._pool
        if pool.current is None and (len(pool) or pool.draw(_DRAW)):
            pool.choose_next(prefer_taught=self._teacher_leads)
            self._signal_change()  # It may still need suggestions.
        return pool.current.key if pool.current else None

    def _view(self, key: str) -> Json:
        if line := self._store.get(key):
            before, after = line.get("context", ("", ""))
            spans = to_spans(to_entities(line["spans"]))
            if line["answer"] == SKIP:  # Nobody has checked those.
                spans = [{**span, "confidence": 0.0} for span in spans]
            source, text = line.get("id"), line["text"]
            return {
                "text": text,
                "before": before,
                "after": after,
                "source": source,
                "spans": spans,
            }
        if (candidate := self._pool.get(key)) is None:
            raise unknown_passage()
        passage, leads = candidate.passage, self._teacher_leads
        reason = "random" if candidate.is_random else "uncertain"
        return {
            "text": passage.text,
            "before": passage.context[0],
            "after": passage.context[1],
            "source": passage.id,
            "spans": _suggested(
                suggest(candidate, self.labels, self._teacher_traits if leads else None)
            ),
            "reason": reason if candidate.learner else None,
            "awaits_model": (candidate.teacher if leads else candidate.learner) is None,
        }

    def _save(self, answer: Answer) -> None:
        candidate = self._pool.get(answer.key)
        line = _first_line(candidate) if candidate else self._store.get(answer.key) or {}
        line |= {
            "spans": to_spans(answer.entities),
            "labels": answer.labels,
            "answer": answer.decision,
            "revision": answer.revision,
            "time": timestamp(),
        }
        self._store.append(line)
        self._remember(line)
        self._pool.remove(answer.key)
        if answer.key in self._test_counts:
            self._update_score()
        self._compare_models()

    def _remember(self, line: Line) -> None:
        key, entities = line["key"], to_entities(line["spans"])
        self._answers[key] = Answer(
            key, line["text"], line["answer"], entities, line["labels"], line.get("revision", 1)
        )
        forecast = self._forecasts[key] = Forecast.from_line(line)
        if forecast.is_random and forecast.learner is not None:
            counts = count_matches(entities, forecast.learner, line["labels"])
            self._test_counts[key] = counts if line["answer"] == ACCEPT else None
        if old := self._gold.pop(key, None):
            self._label_counts.subtract(span.label for span in old.entities)
        if line["answer"] == ACCEPT and (record := parse_line(line, key)):
            self._gold[key] = record
            self._label_counts.update(span.label for span in record.entities)
        self._gold_version += bool(old or key in self._gold)

    def _update_score(self) -> None:
        self._score = running_score([counts for counts in self._test_counts.values() if counts])

    def _compare_models(self) -> None:
        if self._teacher_traits is not None:
            answers = (one for one in reversed(self._answers.values()) if one.decision == ACCEPT)
            accepted = ((answer, self._forecasts[answer.key]) for answer in answers)
            self._teacher_leads = is_teacher_better(accepted, self._teacher_traits)

    def _progress(self) -> Json:
        teacher = None
        if self._teacher is not None:
            teacher = "leads" if self._teacher_leads else "overtaken"
        return {
            "score": self._score,
            "learned_from": self._learned_from,
            "refitting": self._is_refitting,
            "teacher": "loading" if teacher and not self._teacher_traits else teacher,
            "teacher_lacks": self._labels_that_teacher_lacks(),
            "unreadable": self._passages.failure_count,
        }

    def _refit_and_rank(self) -> bool:
        """Draw more passages, and score them. After new answers, refit and score the whole pool."""
        self._pool.read_ahead(2 * _DRAW)  # Outside the lock, or a click would wait for the disk.
        with self._lock:
            version, can_learn = self._gold_version, self._label_counts.total() >= _FIRST_ENTITIES
            is_stale = can_learn and version != self._scored_version
            has_room = len(self._pool) < (POOL_SIZE if can_learn else _DRAW) - _DRAW // 2
            drawn = self._pool.draw(_DRAW_AFTER_REFIT if is_stale else _DRAW if has_room else 0)
            unscored = [one for one in self._pool.upcoming() if is_stale or one.learner is None]
            if not (is_stale or drawn or (can_learn and unscored)):
                return False
            gold, self._is_refitting = list(self._gold.values()), is_stale
        try:
            if can_learn:
                gold = list(map(replace, gold))
                drop_needless_label_marks(gold)
                self._score_passages(unscored[:_SCORED_FIRST], gold)
                self._score_passages(unscored[_SCORED_FIRST:], gold)
            self._find_near_duplicates()
        finally:
            with self._lock:
                self._pool.trim()
                self._is_refitting = False
        with self._lock:
            if can_learn:
                self._scored_version, self._learned_from = version, len(gold)
            self._signal_change()
        return True

    def _score_passages(self, candidates: list[Candidate], gold: list[Record]) -> None:
        texts = [candidate.passage.text for candidate in candidates]
        predictions = self._learner.call(Learner.predict, gold, texts)
        with self._lock:
            for candidate, prediction in zip(candidates, predictions, strict=True):
                candidate.learner = prediction

    def _find_near_duplicates(self) -> None:
        with self._lock:
            known = [answer.text for answer in self._answers.values()]
            candidates = self._pool.by_priority()
        texts = [*known, *(candidate.passage.text for candidate in candidates)]
        repeats = self._learner.call(Learner.find_near_duplicates, texts)
        with self._lock:
            _mark_near_duplicates(candidates, {index - len(known) for index in repeats})

    def _run_teacher(self, teacher: BackgroundWorker[LoadedTeacher]) -> None:
        with self._lock:
            sample = [one.passage.text for one in self._pool.upcoming()[:_LABEL_ORDER_PASSAGES]]
        traits = self._load_teacher(teacher, sample)
        with self._lock:
            self._compare_models()
        self._repeat(partial(self._ask_teacher, teacher, traits), "The starting model failed")

    def _ask_teacher(self, teacher: BackgroundWorker[LoadedTeacher], traits: TeacherTraits) -> bool:
        with self._lock:
            waiting = awaiting_teacher(self._pool, traits, charges=self.settings.teacher_charges)
            if not (waiting and self._teacher_leads and self.labels):
                return False
        texts = [candidate.passage.text for candidate in waiting]
        predictions = teacher.call(LoadedTeacher.predict, texts, self.labels)
        with self._lock:
            for candidate, prediction in zip(waiting, predictions, strict=True):
                candidate.teacher = prediction
        return True


def _suggested(confidences: dict[Entity, float]) -> list[Json]:
    return [
        {"start": start, "end": end, "label": label, "confidence": confidence}
        for (start, end, label), confidence in sorted(confidences.items())
    ]


def _mark_near_duplicates(candidates: list[Candidate], indices: set[int]) -> None:
    for index, candidate in enumerate(candidates):
        candidate.is_near_duplicate = index in indices


def _first_line(candidate: Candidate) -> Line:
    """With the answer's own fields still empty."""
    passage = candidate.passage
    predictions = {"learner": candidate.learner, "teacher": candidate.teacher}
    return {
        VERSION_KEY: VERSION,
        "key": candidate.key,
        "text": passage.text,
        **dict.fromkeys(("spans", "labels", "answer", "revision", "time")),
        "id": passage.id,
        "offset": passage.start,
        "context": passage.context,
        "random": candidate.is_random,
        "predicted": {name: sorted(one.entities) for name, one in predictions.items() if one},
    }
