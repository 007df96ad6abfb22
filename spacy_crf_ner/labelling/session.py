"""What labelling and correcting share: answers, their history, labels and background work."""

import re
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any, Self

from spacy.vocab import Vocab

from ..data.readers.label_answers import ACCEPT, UNDO
from ..outputs import check_replaceable, locked_file
from ..runtime.errors import InputError
from ..runtime.text.fine_tokenizer import AdaptiveTokenizer
from ..runtime.text.tokenizers import UNSPACED_LANGUAGES
from ..workflow.workers import BackgroundWorker
from .answers import Answer, Entity, check_label, parse_answer, to_spans
from .learner import Learner
from .settings import Settings
from .store import AnswerFile
from .teacher import LoadedTeacher, TeacherTraits

Json = dict[str, Any]
# A passage's key, text and entities.
Found = tuple[str, str, list[Entity]]

_RESULTS_A_PAGE = 50
_NUMBER_KEYS = 10


class ConflictError(Exception):
    """The passage has another answer than the one that the page last saw."""


class Session(ABC):
    """One run of `label`, as a context manager. Any thread may call its public methods.

    The input is read in the background. `ready` is set once that is done, and `finished` when the
    user stops the run or when it cannot go on, in which case `error` says why.
    """

    mode: str

    def __init__(self, settings: Settings, log: Callable[[str], None]) -> None:
        self.settings, self._log = settings, log
        self.ready, self.finished = threading.Event(), threading.Event()
        self.error: Exception | None = None
        self.preset: str | None = None  # the learner's, once it has loaded
        self._given_labels = list(dict.fromkeys(map(check_label, settings.labels)))
        self._store = AnswerFile(settings.output)
        self._answers: dict[str, Answer] = {}  # in the order of their first revisions
        self._label_counts: Counter[str] = Counter()
        self._notices: dict[str, str] = {}
        self._teacher_traits: TeacherTraits | None = None
        self._tokenizer = AdaptiveTokenizer(Vocab(), characters=settings.lang in UNSPACED_LANGUAGES)
        # It guards all of the session's state. `_changes` counts what background work waits for.
        self._lock = threading.Condition()
        self._changes = 0
        self._resources = ExitStack()
        build = partial(Learner, settings.lang, settings.preset, settings.encoder)
        self._learner = BackgroundWorker(build)
        self._teacher: BackgroundWorker[LoadedTeacher] | None = None
        if settings.teacher is not None:
            renamed = {old: check_label(new) for old, new in settings.renamed.items()}
            build_teacher = partial(LoadedTeacher, settings.teacher, renamed)
            self._teacher = BackgroundWorker(build_teacher)

    def __enter__(self) -> Self:
        check_replaceable(self.settings.output, force=True)
        self._store.check_format()
        self._resources.enter_context(locked_file(self.settings.output))
        self._resources.callback(self._learner.close)
        if self._teacher is not None:
            self._resources.callback(self._teacher.close)
        self._in_background(self._read_input)
        self._in_background(self._run_models)
        return self

    def __exit__(self, *_: object) -> None:
        with self._resources, self._lock:
            self.finished.set()
            self._lock.notify_all()
            if self.ready.is_set():
                try:
                    self._store.compact()
                except OSError as error:  # Every answer is saved, and is read as it is.
                    self._log(f"{self.settings.output} keeps its outdated lines: {error}")

    def wait_until_ready(self, seconds: float) -> None:
        """Return once the input is read, or after `seconds`. If it cannot be read, this raises."""
        with self._lock:
            self._lock.wait_for(lambda: self.ready.is_set() or self.error, seconds)
        if self.error:
            raise self.error

    def state(self) -> Json:
        """All that the page shows beside the passage."""
        about = {"mode": self.mode, "lang": self.settings.lang, "output": self.settings.output.name}
        if not self.ready.is_set():
            return {**about, "ready": False, **self._reading_progress()}
        with self._lock:
            answered = self._answered()
            accepted = [answer for answer in answered if answer.decision == ACCEPT]
            return {
                **about,
                "ready": True,
                "labels": [{"name": one, "count": self._label_counts[one]} for one in self.labels],
                "accepted": len(accepted),
                "skipped": len(answered) - len(accepted),
                "last": answered[-1].key if answered else None,
                "preset": self.preset,
                "notices": list(self._notices.values()),
                **self._progress(),
            }

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self._given_labels, *self._store.labels]))

    def next_passage(self) -> Json | None:
        """It stays the same until it is answered, so a reload and a second tab show it too."""
        if not self.ready.is_set():
            return None
        with self._lock:
            key = self._undone_key() or self._next_key()
            return self.passage(key) if key else None

    def passage(self, key: str) -> Json:
        with self._lock:
            view, answer = self._view(key), self._answers.get(key)
            keys = [one.key for one in self._answered()]
            position = keys.index(key) if key in keys else len(keys)
            words = (token for token in self._tokenizer(view["text"]) if not token.is_space)
            return {
                **view,
                "key": key,
                "words": [(word.idx, word.idx + len(word)) for word in words],
                "answer": answer.decision if answer else None,
                "revision": answer.revision if answer else 0,
                "labels": answer.labels if answer else None,
                "is_next": key == (self._undone_key() or self._next_key()),
                "number": position + 1,
                "previous": keys[position - 1] if position else None,
                "following": keys[position + 1] if position + 1 < len(keys) else None,
            }

    def answer(self, fields: Json) -> None:
        """Save an answer. The same one may come twice, as after a retry or from two tabs."""
        with self._lock:
            self._require_open()
            key = str(fields.get("key"))
            answer = parse_answer({**fields, "key": key}, self._view(key)["text"], self.labels)
            stored = self._answers.get(key)
            if stored and _says_the_same(answer, stored):
                return
            if answer.revision != (stored.revision if stored else 0) + 1:
                raise ConflictError(key)
            self._save(answer)
            self._signal_change()

    def add_label(self, name: object) -> str:
        """Returns the name as it is stored."""
        label = check_label(name)
        with self._lock:
            self._require_open()
            self._store.add_labels(dict.fromkeys([*self.labels, label]))
            self._signal_change()
        return label

    def search(self, query: str, label: str, *, everywhere: bool, offset: int = 0) -> Json:
        """Passages that hold `query`, and an entity with `label`. Either may be empty.

        By default these are the answered ones, the latest first.
        """
        pattern = re.compile(r"\s+".join(map(re.escape, query.split())), re.IGNORECASE)
        with self._lock:
            answered = [(one.key, one.text, one.entities) for one in reversed(self._answered())]
        matches = (
            (key, text, entities, match)
            for key, text, entities in (self._corpus(pattern) if everywhere else answered)
            if (match := pattern.search(text))
            and (not label or any(entity[2] == label for entity in entities))
        )
        results = [
            {
                "key": key,
                "text": text,
                "spans": to_spans(entities),
                "match": match.span(),
                "answer": self._answers[key].decision if key in self._answers else None,
            }
            for key, text, entities, match in islice(matches, offset, offset + _RESULTS_A_PAGE + 1)
        ]
        return {"results": results[:_RESULTS_A_PAGE], "more": len(results) > _RESULTS_A_PAGE}

    @abstractmethod
    def _prepare(self) -> None:
        """Read the input and the earlier answers."""

    @abstractmethod
    def _run_models(self) -> None:
        """The background work. It starts while `_prepare` is still running."""

    @abstractmethod
    def _next_key(self) -> str | None: ...

    @abstractmethod
    def _view(self, key: str) -> Json:
        """The passage's text, context, source and spans. It raises for an unknown key."""

    @abstractmethod
    def _save(self, answer: Answer) -> None:
        """Write it to the file, and only then change anything in memory."""

    @abstractmethod
    def _progress(self) -> Json:
        """This mode's part of the state."""

    def _reading_progress(self) -> Json:
        """The same, until the input is read."""
        return {}

    def _corpus(self, pattern: re.Pattern[str]) -> Iterable[Found]:
        """The passages that a search of the whole corpus must look at."""
        return ()

    def _answered(self) -> list[Answer]:
        return [answer for answer in self._answers.values() if answer.decision != UNDO]

    def _undone_key(self) -> str | None:
        return next((key for key, one in self._answers.items() if one.decision == UNDO), None)

    def _require_open(self) -> None:
        if self.finished.is_set() or not self.ready.is_set():
            raise OSError("the command is starting or has stopped")

    def _signal_change(self) -> None:
        self._changes += 1
        self._lock.notify_all()

    def _read_input(self) -> None:
        self._store.load()
        self._prepare()
        with self._lock:
            if not self.finished.is_set():
                self.ready.set()
            self._signal_change()

    def _wait_for_input(self) -> bool:
        """False if the run ended before the input was read."""
        with self._lock:
            self._lock.wait_for(lambda: self.ready.is_set() or self.finished.is_set())
        return self.ready.is_set()

    def _load_learner(self) -> None:
        self.preset, fallback_cause = self._learner.call(Learner.choice)
        if fallback_cause:
            self._log(f"The encoder cannot be loaded: {fallback_cause}")
            self._notify("encoder", "The encoder cannot be loaded, so the fast model is used.")

    def _load_teacher(
        self, teacher: BackgroundWorker[LoadedTeacher], sample: Sequence[str] = ()
    ) -> TeacherTraits:
        """If the teacher's labels become the user's, the commonest in `sample` get number keys."""
        traits = teacher.call(LoadedTeacher.traits, self.labels)
        offered = traits.labels or []
        if not self.labels and len(offered) > _NUMBER_KEYS:
            predictions = teacher.call(LoadedTeacher.predict, sample, offered)
            counts = Counter(label for one in predictions for *_, label in one.entities)
            offered = sorted(offered, key=lambda label: -counts[label])
        with self._lock:
            self._teacher_traits = traits
            if not self.labels:
                self._given_labels = offered
            self._explain_teacher_labels(offered)
        return traits

    def _explain_teacher_labels(self, offered: list[str]) -> None:
        lacking, sentences = self._labels_that_teacher_lacks(), []
        if lacking:
            sentences.append(f"The starting model cannot suggest {', '.join(lacking)}.")
        if unused := [label for label in offered if label not in self.labels]:
            subject = "It" if lacking else "The starting model"
            sentences.append(
                f"{subject} has labels that you do not use: {', '.join(unused)}. "
                "To rename one of them, pass `map=FROM=TO`."
            )
        if sentences:
            self._log(" ".join(sentences))
        if lacking and lacking == self.labels:
            self._notices["labels"] = f"{sentences[0]} The terminal says how to rename its labels."

    def _labels_that_teacher_lacks(self) -> list[str]:
        offered = self._teacher_traits and self._teacher_traits.labels
        return [label for label in self.labels if label not in offered] if offered else []

    def _notify(self, topic: str, message: str) -> None:
        """Show it on the page and in the terminal."""
        with self._lock:
            if self._notices.get(topic) != message:
                self._notices[topic] = message
                self._log(message)

    def _in_background(self, work: Callable[[], None]) -> None:
        """An error that `work` lets through ends the run."""

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                with self._lock:
                    if not self.finished.is_set():
                        self.error = error
                        self.finished.set()
                        self._signal_change()

        threading.Thread(target=guarded, daemon=True).start()

    def _repeat(self, step: Callable[[], bool], failure: str) -> None:
        """Call `step` for as long as it says that it did some work, and again after each change.

        Labelling goes on without a model, so an error is shown and does not end the run.
        """
        while not self.finished.is_set():
            seen, did_work = self._changes, False
            try:
                did_work = step()
                self._notices.pop(failure, None)
            except Exception as error:
                cause = error if isinstance(error, InputError | OSError) else repr(error)
                if not self.finished.is_set():
                    self._notify(failure, f"{failure}: {cause}")
            with self._lock:
                while not (did_work or self._changes != seen or self.finished.is_set()):
                    self._lock.wait()


def _says_the_same(new: Answer, stored: Answer) -> bool:
    if new.decision != ACCEPT:
        return new.decision == stored.decision
    same_labels = set(new.labels) == set(stored.labels)
    return stored.decision == ACCEPT and new.entities == stored.entities and same_labels


def unknown_passage() -> InputError:
    return InputError("This passage is not known. Reload the page.")
