"""The steps of `distil`, with every cheap check before the teacher's pass."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ...data import read_docs
from ...evaluation.data_check import refuse_spans_only, require_span_group
from ...outputs import check_entries_replaceable, locked, output_folder
from ...pipeline.loading import find_recogniser, load_pipeline
from ...runtime.annotation.entities import entities_of
from ...runtime.errors import InputError
from ...teachers import find_teacher
from ...teachers.saved_pipeline import protect_model
from ...training.coverage import check_coverage
from ..annotate.run import Summary, check_workers
from ..calibration import calibrate
from ..outside_tokens import count_words, no_outside_error
from ..presets import SPANS_KEY
from ..saving import save_pipeline
from .comparison import Score, hold_out, student_score, teacher_score
from .examples import scored_doc, taught_example, taught_span_example
from .labels import (
    LabelMap,
    gold_labels,
    inner_labels,
    mismatch,
    silence_other_labels,
    silence_stretches,
)
from .student import Student
from .taught_text import TaughtText
from .teaching import Profile, Teaching
from .trial import try_pipeline

_LIST_COVERAGE = 0.5
_FEW_ENTITIES = 100


class Distillation(NamedTuple):
    model: Path
    # On the gold dev data. With none, the teacher has no score and the student's is its agreement
    # with the teacher on held-out text.
    teacher_score: Score | None
    student_score: Score
    teacher_speed: float  # tokens a second
    student_speed: float
    temperature: float | None  # None if there was nothing to calibrate on
    passes: list[Summary]  # the teacher's, over the text and over any dev data


def distil(
    teacher: str,
    text: Path,
    output: Path,
    *,
    lang: str,
    train: Path | None = None,
    dev: Path | None = None,
    exclude: Collection[str] = (),
    preset: str = "default",
    spans_key: str | None = None,
    map: Mapping[str, str] | None = None,
    drop: Collection[str] = (),
    coverage: float | None = None,
    steps: int | None = None,
    answers: Path | None = None,
    text_key: str = "text",
    part_size: int = 1000,
    workers: int = 1,
    scheduler: str | None = None,
    gpu_id: int = -1,
    force: bool = False,
    log: Callable[[str], None] = lambda line: None,
) -> Distillation:
    """Write the student to `output / "model"`. `log` is told of each step.

    It is a `crf_spans` with `spans_key`, with that preset, or if the teacher writes a span group.
    """
    model, answers = output / "model", answers or output / "answers"
    check_coverage(coverage)
    check_workers(workers, gpu_id, scheduler)
    _protect_inputs(model, answers, teacher, text, train, dev)
    _check_output(output, force=force)
    label_map, student = LabelMap(map or {}, drop), Student(lang, preset, gpu_id, spans_key)
    gold, dev_docs = (_read_gold(student.nlp, path) for path in (train, dev))
    teaching = Teaching(
        find_teacher(teacher, lang, gpu_id),
        text,
        answers,
        text_key=text_key,
        part_size=part_size,
        workers=workers,
        scheduler=scheduler,
    )
    profile = teaching.profile(lang, gpu_id)
    if profile.spans_key and not student.spans_key:
        student = Student(lang, preset, gpu_id, _student_key(profile.spans_key, gold + dev_docs))
        gold, dev_docs = (_read_gold(student.nlp, path) for path in (train, dev))
    if key := student.spans_key:
        _check_span_teacher(teacher, profile, coverage, log)
        log(f'The student is a crf_spans, and writes doc.spans["{key}"]')
    elif coverage is None and profile.only_terms:
        coverage = _LIST_COVERAGE
        log(f"The teacher only matches terms, and is taken to find {coverage:.0%} of the entities")
    for path, docs in ((train, gold), (dev, dev_docs)):
        if path is not None:
            _check_gold(student, docs, path, log)
    annotated = gold_labels([*gold, *dev_docs], key)
    if profile.labels and (warning := mismatch(label_map.check(profile.labels), annotated)):
        log(warning)
    if profile.labels:
        _check_outside(gold, train, key, label_map.rename(profile.labels), coverage)

    passes = [teaching.answer_text()]
    taught = TaughtText(passes[0].parts, label_map)
    found = taught.teacher_labels()
    log(_pass_line(passes[0], found))
    if passes[0].failures:
        log(f"Warning: training goes on without the texts in {passes[0].failures_path}")
    if not set(found).difference(drop):
        hint = " With no header, a list's terms come first and its labels second."
        raise InputError(f"{text}: the teacher finds no entity in it.{hint * profile.only_terms}")
    spoken = label_map.check({*found, *(profile.labels or ())})
    if not profile.labels and (warning := mismatch(spoken, annotated)):
        log(warning)
    _check_outside(gold, train, key, spoken, coverage)
    if dev_docs:
        dev_answers, dev_pass = teaching.answer_dev([doc.text for doc in dev_docs])
        passes.append(dev_pass)
    teaching.dismiss()

    labels = label_map.rename(found) | gold_labels(gold, key)
    hidden = inner_labels(gold, key) if key and not profile.spans_key else {}
    if spoken - annotated:
        silence_other_labels([*gold, *dev_docs], annotated)
    taught.leave_out(doc.text for doc in (*gold, *dev_docs))
    taught.leave_out(exclude)  # Such as the texts of a test split.
    if dev_docs:
        reference = dev_docs
    else:
        reference = [scored_doc(student.nlp.vocab, answer, key) for answer in hold_out(taught)]
        silence_other_labels(reference, spoken)
        for doc in reference if hidden else ():
            within = [(s.start, s.end, hidden.get(s.label_, ())) for s in entities_of(doc, key)]
            silence_stretches(doc, within, spoken)
        log(f"Passages held out, to stand in for dev data: {len(reference):,}")
    if (count := sum(len(entities_of(doc, key)) for doc in reference)) < _FEW_ENTITIES:
        log(f"Warning: the student will be judged on only {count} entities.")
    if not any(passage.entities for passage in taught):
        raise InputError(
            f"{text}: no entity is left to learn from, once the texts that stand in the gold data, "
            "or are held out to score the student, are set aside. Give more text."
        )
    if key:
        to_example = partial(
            taught_span_example,
            spans_key=key,
            speaks_of=spoken,
            hidden=hidden,
            silent_on_some=bool(labels - spoken),
        )
    else:
        speaks_of = spoken if labels - spoken else None
        to_example = partial(taught_example, complete=coverage is None, speaks_of=speaks_of)
    student.train(
        taught,
        to_example,
        gold,
        labels=labels,
        coverage=coverage,
        from_terms=profile.only_terms,
        steps=steps,
        log=log,
    )

    # A list would call each new name a mistake.
    temperature = _calibrate(student.nlp, reference) if dev_docs or coverage is None else None
    with locked(output):
        _check_output(output, force=force)  # Again, since another run may have ended meanwhile.
        with output_folder(model, force=force) as draft:
            save_pipeline(student.nlp, draft)
    saved = load_pipeline(model, gpu_id)
    return Distillation(
        model,
        teacher_score([label_map(a) for a in dev_answers], dev_docs, key) if dev_docs else None,
        student_score(student.nlp, reference, key),
        profile.tokens_a_second,
        try_pipeline(saved, teaching.sample, lang).tokens_a_second,
        temperature,
        passes,
    )


def _protect_inputs(
    model: Path, answers: Path, teacher: str, text: Path, *gold: Path | None
) -> None:
    for folder in (model, answers):
        protect_model(folder, teacher)
        if folder.resolve().is_relative_to(text.resolve()):
            raise InputError(f"{folder}: this is inside the input. Write it somewhere else.")
    for path in filter(None, (Path(teacher), text, answers, *gold)):
        if path.resolve().is_relative_to(model.resolve()):
            raise InputError(f"{path}: this is inside {model}, which the student will replace.")


def _check_output(output: Path, *, force: bool) -> None:
    if (output / "model").exists() and (output / "scores.json").exists():
        raise InputError(f"{output}: it holds a run of `train`. Give another OUT.")
    check_entries_replaceable(output, ["model"], force=force)
    output.mkdir(parents=True, exist_ok=True)


def _check_outside(
    gold: list[Doc],
    path: Path | None,
    spans_key: str | None,
    teacher_labels: set[str],
    coverage: float | None,
) -> None:
    """Gold with no O is of use only where the teacher, or the coverage, limits its labels."""
    counts = count_words(gold, spans_key)
    if coverage is None:
        is_unlimited = counts.lacks_outside and not gold_labels(gold, spans_key) <= teacher_labels
    else:
        is_unlimited = counts.is_bare_names
    if is_unlimited:
        raise no_outside_error(path, counts)


def _read_gold(nlp: Language, path: Path | None) -> list[Doc]:
    return [] if path is None else [doc for doc in read_docs(path, nlp.vocab) if len(doc)]


def _check_gold(student: Student, docs: list[Doc], path: Path, log: Callable[[str], None]) -> None:
    if student.spans_key:
        require_span_group(docs, path, student.spans_key)
    else:
        refuse_spans_only(docs, path, [find_recogniser(student.nlp).cfg["incorrect_spans_key"]])
    if not any(entities_of(doc, student.spans_key) for doc in docs):
        raise InputError(f"{path}: it holds no entity. Raw text goes in TEXT.")
    if not (student.spans_key or any(token.ent_iob_ == "O" for doc in docs for token in doc)):
        log(
            f"Warning: {path} marks no token as outside an entity, so it says nothing against a "
            "false one, in training or in a score."
        )


def _student_key(teacher_key: str, gold: list[Doc]) -> str:
    """The teacher's, so that the student can stand in for it, unless the gold has the usual one."""
    keys = {key for doc in gold for key in doc.spans}
    usable = SPANS_KEY.fullmatch(teacher_key) and (teacher_key in keys or "sc" not in keys)
    return teacher_key if usable else "sc"


def _check_span_teacher(
    name: str, profile: Profile, coverage: float | None, log: Callable[[str], None]
) -> None:
    if profile.only_terms and not profile.spans_key:
        raise InputError(
            f"{name}: a term list marks only some of the entities, and crf_spans cannot learn from "
            "positives only. Leave out --preset spans and --spans-key, or give a trained teacher."
        )
    if coverage is not None:
        raise InputError("the student is a crf_spans, which takes no --coverage. Leave it out.")
    if profile.only_terms:
        log("Warning: the teacher has only rules. What they miss is taught as being no span.")


def _pass_line(summary: Summary, found: Counter[str]) -> str:
    counts = ", ".join(f"{label} {count:,}" for label, count in found.most_common())
    kept = len(summary.parts) - summary.parts_written
    return (
        f"The teacher has read {summary.records:,} texts ({kept} of {len(summary.parts)} parts "
        f"were on disk), and found: {counts or 'nothing'}"
    )


def _calibrate(nlp: Language, reference: list[Doc]) -> float | None:
    try:
        return calibrate(nlp, reference).temperature
    except InputError:  # The student finds nothing there. Its score says so, and it is still saved.
        return None
