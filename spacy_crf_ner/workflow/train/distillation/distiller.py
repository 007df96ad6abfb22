"""From a teacher, raw text and any gold to a trained student."""

from collections import Counter
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc
from thinc.api import Config

from ....data import read_docs
from ....data.raw import describe_other_files, read_texts
from ....data.readers.spacy_docs import holds_only_docs
from ....languages import blank_pipeline
from ....outputs import output_folder
from ....runtime.annotation.entities import entities_of
from ....runtime.errors import InputError
from ....teachers import encoder_revision, find_teacher
from ....teachers.failures import mask_unlabelled
from ....teachers.language_model import find_language_model
from ....wording import counted
from ...annotate.run import Summary
from ...outside_tokens import count_words, no_outside_error
from ...presets import SPANS_KEY, check_downloads
from ...saving import save_pipeline
from ..folder import Folder, docbin_bytes, training_bytes
from ..gold import Text
from ..run_log import RunLog
from ..settings import Settings, TeacherSetup
from ..splits import Splits
from .encoder_teacher import EncoderTeacher
from .examples import character_doc, example_maker
from .labels import (
    LabelMap,
    gold_labels,
    inner_labels,
    label_mismatch,
    mask_other_labels,
    mask_ranges,
)
from .probe import RawText
from .pseudo_labels import PseudoLabels
from .student import Student
from .teacher_run import Profile, TeacherRun

# The share of the entities that a term list is assumed to find.
_TERM_LIST_COVERAGE = 0.5


class StudentRun(NamedTuple):
    step: Path  # its `model` is the student
    teacher: Path | None  # if the run trained it
    teacher_labels: set[str]  # after renaming
    teacher_speed: float  # tokens a second
    teacher_predictions: list[Doc]  # for each gold text that the student will be scored on
    missed_texts: int
    # With no gold dev data: passages with the teacher's labels, which the student has not seen.
    held_out: list[Text]
    labels_are_complete: bool  # False if the teacher marks only some of the entities


class Distiller:
    """Its constructor checks all that it can, since the teacher's pass may take hours."""

    def __init__(
        self, settings: Settings, setup: TeacherSetup, folder: Folder, student: Config
    ) -> None:
        self._settings, self._setup, self._folder = settings, setup, folder
        self._label_map = LabelMap(setup.map, setup.drop)
        self._language_model = find_language_model(setup.name, settings.lang, setup.language_model)
        self.raw_text = RawText.scan(setup, outside=folder.answers)
        check_downloads(student)
        self._pass_setup, self.encoder = setup, None
        if setup.is_encoder or (not self._language_model and encoder_revision(setup.name)):
            self.encoder = EncoderTeacher(settings, setup, folder, student)
            folder.teacher = folder.path / "teacher"
        elif setup.raw_words:
            raise InputError("`raw_words=...` is for an encoder. This teacher reads all the text.")
        self._profile = None if self.encoder else self._teacher_run(setup.name).profile()

    @property
    def may_know_the_gold(self) -> bool:
        """Whether the user may have made the teacher from this run's annotated data."""
        return not (self.encoder or self._language_model)

    def teacher_spans_key(self) -> str | None:
        """The group that a student of a span teacher writes. None for any other teacher.

        It is the teacher's, so that the student can replace it, unless the gold has only "sc".
        """
        if not (key := self._profile and self._profile.spans_key):
            return None
        vocab = blank_pipeline(self._settings.lang).vocab
        files = filter(holds_only_docs, filter(None, self._settings.gold_paths))
        in_gold = {name for file in files for doc in read_docs(file, vocab) for name in doc.spans}
        return key if SPANS_KEY.fullmatch(key) and (key in in_gold or "sc" not in in_gold) else "sc"

    def prepare(self, splits: Splits, spans_key: str | None, log: RunLog) -> None:
        """Fix what the teacher reads for all the run's students, so that it is paid for once."""
        if self.encoder:
            self._pass_setup = self.encoder.choose_text(splits, spans_key, log)
            self.raw_text = RawText.scan(self._pass_setup, outside=self._folder.model)
        if self._language_model is None:
            return
        setup, scored = self._setup, splits.scored[0].scored
        self._language_model = self._language_model.with_gold(
            [text.doc for text in splits.train],
            [text.doc for text in splits.dev + splits.test + scored],
            spans_key=spans_key,
            renamed=setup.map,
        )
        texts = read_texts(
            setup.text,
            outside=self._folder.answers,
            text_key=setup.text_key,
            document_per=setup.document_per,
        )
        self._language_model.log_estimate(chain(texts, (text.doc.text for text in scored)), log)
        self._teacher_run(setup.name).forget_unlabelled([text.doc.text for text in scored])

    def train_student(
        self,
        gold: list[Text],
        *,
        dev: list[Text],
        test: list[Text],
        scored: list[Text],
        spans_key: str | None,
        log: RunLog,
        start_from: StudentRun | None = None,
    ) -> StudentRun:
        """The student learns no text of `dev` or `test`. The teacher also predicts `scored`.

        With `start_from`, that student is trained on, which is far quicker than starting again.
        """
        own_teacher = self.encoder.train(gold, spans_key, log) if self.encoder else None
        teacher = self._teacher_run(str(own_teacher or self._setup.name))
        profile = teacher.profile()
        coverage = self._coverage(profile, spans_key, log)
        annotated = gold_labels([text.doc for text in gold + dev], spans_key)

        def check_labels(original_labels: set[str]) -> set[str]:
            labels = self._label_map.check(original_labels)
            if mismatch := label_mismatch(labels, annotated):
                log.caveat(mismatch)
            self._check_outside_tokens([text.doc for text in gold], spans_key, labels, coverage)
            return labels

        # The teacher's pass. One that declares its labels is checked before it, too.
        if profile.labels:
            check_labels(set(profile.labels))
        summary = teacher.label_raw_text()
        pseudo_labels = PseudoLabels(summary.parts, self._label_map)
        found = pseudo_labels.count_original_labels()
        unlabelled = pseudo_labels.count_partly_unlabelled() if self._language_model else 0
        if unlabelled:
            log.caveat(
                f"The teacher's replies leave {unlabelled:,} of {summary.records:,} texts wholly "
                "or partly unlabelled. The student does not learn from those words."
            )
        self._report_pass(summary, found, profile, log)
        teacher_labels = check_labels({*found, *(profile.labels or ())})
        predictions = map(
            self._label_map, teacher.label_texts([text.doc.text for text in scored], log)
        )
        teacher.unload()

        # The student's data. Its gold is read back from the step, since masking changes the Docs.
        earlier = start_from and start_from.step
        student = Student(self._settings, spans_key, earlier and earlier / "model")
        vocab = student.nlp.vocab
        excluded = [*(text.doc.text for text in dev + test), *self._setup.exclude]
        inputs = teacher.key, summary.failures, spans_key, sorted(annotated), bool(dev), excluded
        step = self._add_step(gold, *inputs, unlabelled, earlier and earlier.name)
        gold_docs = list(read_docs(step / "train.spacy", vocab))
        labels = self._label_map.rename(found) | gold_labels(gold_docs, spans_key)
        # A flat teacher says nothing about the labels that the gold nests inside its entities.
        nested = inner_labels(gold_docs, spans_key) if spans_key and not profile.spans_key else {}
        if teacher_labels - annotated:
            mask_other_labels(gold_docs, annotated)
        pseudo_labels.exclude([*(doc.text for doc in gold_docs), *excluded])
        held_out = []
        if not (dev or start_from):
            docs = [
                character_doc(vocab, labelled, spans_key) for labelled in pseudo_labels.hold_out()
            ]
            held_out = _as_dev_data(docs, spans_key, teacher_labels, nested)
            log(f"Passages held out of training, since there is no dev data: {len(held_out):,}")
        if not any(passage.entities for passage in pseudo_labels):
            raise InputError(
                f"{self._setup.text}: no entity is left to learn from, once the texts that are "
                "in the annotated data, or are held out to score the student, are removed. "
                "Give more text."
            )

        if (step / "model").exists():
            log("The student is reused from an earlier run.")
        else:
            student.train(
                pseudo_labels,
                example_maker(spans_key, teacher_labels, labels, nested, complete=coverage is None),
                gold_docs,
                labels=labels,
                coverage=coverage,
                from_terms=profile.only_terms,
                epochs=self.encoder.student_epochs if self.encoder else None,
                log=log,
            )
            with output_folder(step / "model", force=False) as draft:
                save_pipeline(student.nlp, draft)
        return StudentRun(
            step,
            own_teacher,
            teacher_labels,
            # A language model's speed is known only now, and an encoder's second pass is cached.
            start_from.teacher_speed if start_from else teacher.profile().tokens_a_second,
            [character_doc(vocab, labelled, spans_key) for labelled in predictions],
            teacher.missed_texts,
            held_out,
            labels_are_complete=coverage is None,
        )

    def _add_step(self, gold: list[Text], *inputs: object) -> Path:
        """The student's step, which is reused only with the same gold, `inputs` and options."""
        settings, setup = self._settings, self._setup
        content = training_bytes(gold) if settings.split_gold else docbin_bytes(gold)
        options = settings.lang, settings.preset, str(settings.encoder), settings.steps
        label_options = setup.map, sorted(setup.drop), setup.coverage
        return self._folder.steps.add({"train.spacy": content}, inputs, options, label_options)

    def _teacher_run(self, name: str) -> TeacherRun:
        lang, gpu_id = self._settings.lang, self._settings.gpu_id
        teacher = self._language_model or find_teacher(name, lang, gpu_id)
        setup, answers = self._pass_setup, self._folder.answers
        return TeacherRun(teacher, self.raw_text, setup, answers, lang, gpu_id)

    def _coverage(self, profile: Profile, spans_key: str | None, log: RunLog) -> float | None:
        """The share of the entities that the teacher marks, or None if it marks them all."""
        coverage = self._setup.coverage
        if not spans_key:
            if coverage is None and profile.only_terms:
                coverage = _TERM_LIST_COVERAGE
                log(
                    f"The teacher only matches terms, so it is assumed to find {coverage:.0%} of "
                    "the entities. The student learns to find others too."
                )
            return coverage
        if profile.only_terms and not profile.spans_key:
            raise InputError(
                f"{self._setup.name}: a term list marks only some of the entities, and a model of "
                'overlapping spans needs them all. Leave out `preset="spans"` and `spans_key=...`, '
                "or give a trained teacher."
            )
        if coverage is not None:
            raise InputError("a student of overlapping spans takes no `coverage=...`.")
        if profile.only_terms:
            log.caveat("The teacher has only rules, so the student learns to miss what they miss.")
        log(f'The student will find overlapping spans, and put them in doc.spans["{spans_key}"].')
        return None

    def _check_outside_tokens(
        self, gold: list[Doc], spans_key: str | None, labels: set[str], coverage: float | None
    ) -> None:
        """Gold with no O is usable only if the teacher's `labels`, or the coverage, supply some."""
        counts = count_words(gold, spans_key)
        if coverage is None:
            is_unusable = counts.lacks_outside and not gold_labels(gold, spans_key) <= labels
        else:
            is_unusable = counts.is_bare_names
        if is_unusable:
            raise no_outside_error(self._settings.data, counts)

    def _report_pass(
        self, summary: Summary, found: Counter[str], profile: Profile, log: RunLog
    ) -> None:
        counts = ", ".join(f"{label} {count:,}" for label, count in found.most_common())
        reused = "" if summary.parts_written else " in an earlier run"
        texts = counted(summary.records, "text")
        log(f"The teacher labelled {texts}{reused}, and found: {counts or 'nothing'}")
        if summary.failures:
            log.caveat(
                f"The teacher failed on {counted(summary.failures, 'text')}, which the student "
                "will not learn from. "
                f"They are listed in {summary.failures_path}"
            )
        if summary.other_files:
            log.caveat(describe_other_files(summary.other_files))
        if not set(found).difference(self._setup.drop):
            hint = " With no header, a list's terms come first and its labels second."
            raise InputError(
                f"{self._setup.text}: the teacher finds no entity in it."
                + (hint if profile.only_terms else "")
            )


def _as_dev_data(
    docs: list[Doc], spans_key: str | None, labels: set[str], nested: dict[str, set[str]]
) -> list[Text]:
    """The student is not judged on what the teacher could not have marked."""
    mask_other_labels(docs, labels)
    for doc in docs if nested else ():
        spans = entities_of(doc, spans_key)
        mask_ranges(doc, [(s.start, s.end, nested.get(s.label_, ())) for s in spans], labels)
    docs = [mask_unlabelled(doc, doc, spans_key) for doc in docs]
    return [Text(doc, f"held-out passage {n}", group=n) for n, doc in enumerate(docs, 1)]
