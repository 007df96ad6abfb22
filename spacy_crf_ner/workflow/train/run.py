"""The steps of `train`, with every cheap check before the first model is trained."""

import json
import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language

from ...atomic import atomic_output
from ...evaluation.data_check import check_data
from ...languages import blank_pipeline
from ...pipeline.loading import load_pipeline
from ...runtime.errors import InputError
from ..export import check_name, export
from ..presets import preset_config
from . import scores
from .assessment import assess
from .folder import Folder
from .gold import Text, labels_of, read_gold
from .groups import count_groups, grouped
from .held_out import Trial
from .job import prepare_jobs
from .overlap import kept_apart
from .recipe import fitted
from .splits import Splits, make_splits, smaller
from .teaching import Lesson, silence_unlabelled
from .workers import run_jobs

Log = Callable[[str], None]
_CURVE_QUARTERS = (1, 2)


class Training(NamedTuple):
    model: Path
    report: Path
    wheel: Path | None  # None for a model that a wheel cannot hold
    package: str  # the name that the wheel loads by
    scores: dict[str, Any]  # as in scores.json


def train(
    data: str | Path,
    output: str | Path,
    *,
    lang: str,
    dev: str | Path | None = None,
    test: str | Path | None = None,
    folds: int | None = None,
    preset: str = "default",
    text: str | Path | None = None,
    teacher: str | Path | None = None,
    curve: bool = False,
    steps: int | None = None,
    name: str | None = None,
    workers: int | None = None,
    gpu_id: int = -1,
    force: bool = False,
    log: Log = lambda line: None,
) -> Training:
    """Convert, check, split, train, calibrate, score, report and export. `log` is told of each."""
    _check_options(folds, text, teacher, curve, steps, workers)
    folder, numbers = Folder(Path(output)), count(1)
    folder.check(map(Path, filter(None, (data, dev, test, text, teacher))), force=force)
    name = check_name(_name_after(folder.path) if name is None else name)
    config, blank = preset_config(lang, preset), blank_pipeline(lang)
    spans_key = config["components"].get("crf_spans", {}).get("spans_key")
    lesson = None
    if text and teacher:
        lesson = Lesson(str(teacher), Path(text), folder, lang=lang, preset=preset, gpu_id=gpu_id)

    def begin(step: str) -> None:
        log(f"[{next(numbers)}/{5 + bool(lesson and lesson.fine_tunes)}] {step}")

    begin("Reading and checking")
    gold = [read_gold(Path(f), blank, spans_key, log) if f else [] for f in (data, dev, test)]
    _check(blank, gold[0], spans_key, log)

    begin("Splitting")
    if folds is None and (lesson or preset == "transformer"):
        folds = 0
    gold = kept_apart(gold[0], gold[1], gold[2], spans_key, log)
    gold = [grouped(texts, log) if texts else [] for texts in gold]
    splits = make_splits(*gold, folds=folds, spans_key=spans_key)
    _warn_of_unlearned_labels(splits, spans_key, log)
    if curve and min(count_groups(split.train) for split in splits.headline) < 4:
        raise InputError(f"{data}: too few documents for --curve.")
    quarters = _CURVE_QUARTERS if curve else ()
    parts = [[smaller(split, n, spans_key) for split in splits.headline] for n in quarters]
    config = fitted(config, splits, steps)
    calibrating = f", {len(splits.dev):,} dev documents calibrate it" if splits.dev else ""
    log(f"  The model learns from {len(splits.train):,} documents{calibrating}.")
    log(f"  The score will be from {scores.describe(splits)}.")
    if lesson and not lesson.fine_tunes:
        log(f"  Warning: if {teacher} was made from these documents, the score will be too high.")

    with folder.locked():
        others = [splits.folds, *parts]
        if lesson is None:
            final, jobs = prepare_jobs(folder, config, splits, others, spans_key)
            begin(f"Training {sum(map(len, jobs)) + 1} models" if any(jobs) else "Training")
            waiting = [final, *(job for group in jobs for job in group)]
            run_jobs(waiting, workers=workers, gpu_id=gpu_id, log=log)
        else:
            if lesson.fine_tunes:
                begin(f"Fine-tuning {teacher}")
                lesson.fine_tune(splits, spans_key, steps, log)
            begin("Teaching")
            final, jobs = lesson.teach(splits, steps, log), [[]]

        begin("Calibrating and scoring")
        nlp = load_pipeline(final / "model", gpu_id)
        if lesson is not None:
            silence_unlabelled(nlp, splits, log)
        trials = [
            [Trial(load_pipeline(job / "model", gpu_id), s) for job, s in zip(*pair, strict=True)]
            for pair in zip(jobs, others, strict=True)
        ]
        results, page = assess(nlp, splits, trials[0], trials[1:], log)

        begin("Saving and exporting")
        nlp.meta["name"] = name
        folder.clear()
        folder.write_corpus(config, splits)
        return _save(nlp, folder, results, page, log)


def _check_options(
    folds: int | None,
    text: object,
    teacher: object,
    curve: bool,
    steps: int | None,
    workers: int | None,
) -> None:
    if bool(text) != bool(teacher):
        raise InputError("--text and --teacher go together: the teacher labels that raw text.")
    if teacher and (folds or curve):
        raise InputError("--folds and --curve would teach several times. Leave them out.")
    if folds and folds < 2:
        raise InputError(f"--folds takes 2 or more, or 0 for a held-out split, not {folds}.")
    if any(number is not None and number < 1 for number in (steps, workers)):
        raise InputError("--steps and --workers must be at least 1.")


def _name_after(path: Path) -> str:
    return "_".join(re.findall("[a-z0-9]+", path.resolve().name.lower())) or "ner"


def _check(nlp: Language, texts: list[Text], spans_key: str | None, log: Log) -> None:
    result = check_data(nlp, [text.doc for text in texts], None, spans_key)
    if result.warnings and result.unknown_tokens:
        raise InputError(f"{result.warnings[0]} Then train with `spacy train`.")
    for title, advice, cases in result.findings:
        if cases:
            log(f"  {title}: {len(cases)}, such as {cases[0]}. {advice}")


def _warn_of_unlearned_labels(splits: Splits, spans_key: str | None, log: Log) -> None:
    learned = labels_of(splits.train, spans_key)
    if others := labels_of(splits.dev + splits.test, spans_key) - learned:
        log(
            f"  Warning: only the dev or test data has {', '.join(sorted(others))}. "
            f"The training data has {', '.join(sorted(learned))}."
        )


def _save(nlp: Language, folder: Folder, results: dict[str, Any], page: str, log: Log) -> Training:
    with atomic_output(folder.model) as draft:
        nlp.to_disk(draft)
    try:
        wheel = export(folder.model.absolute(), folder.path, name=nlp.meta["name"])
    except InputError as error:
        wheel = None
        log(f"  No wheel. {error}")
    results["wheel"] = wheel and wheel.name
    # The scores come last, since they mark the run as finished.
    for path, content in ((folder.report, page), (folder.scores, json.dumps(results, indent=2))):
        with atomic_output(path) as draft:
            draft.write_text(content + "\n", "utf-8", errors="backslashreplace")
    return Training(folder.model, folder.report, wheel, f"{nlp.lang}_{nlp.meta['name']}", results)
