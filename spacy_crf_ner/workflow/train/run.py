"""The steps of `train`, with every cheap check before the first model is trained."""

import json
import re
from collections.abc import Callable
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language

from ...evaluation.data_check import check_data
from ...languages import blank_pipeline
from ...outputs import locked, output_entries
from ...pipeline.loading import load_pipeline
from ...runtime.errors import InputError
from ..export import check_name, export
from ..outside_tokens import count_words, no_outside_error
from ..presets import preset_config
from ..saving import save_pipeline
from . import scores
from .assessment import assess
from .folder import Folder
from .gold import Text, labels_of, read_gold
from .groups import grouped
from .held_out import Trial
from .job import prepare_job
from .overlap import kept_apart
from .recipe import fitted
from .splits import Splits, count_groups, make_splits, smaller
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
    inputs = [Path(path) for path in (data, dev, test, text, teacher) if path]
    folder.check(inputs, force=force)
    name = check_name(_name_after(folder.path) if name is None else name)
    config, blank = preset_config(lang, preset), blank_pipeline(lang)
    spans_key = config["components"].get("crf_spans", {}).get("spans_key")
    lesson = None
    if text and teacher:
        lesson = Lesson(str(teacher), Path(text), folder, lang=lang, preset=preset, gpu_id=gpu_id)

    caveats: list[str] = []

    def begin(step: str) -> None:
        log(f"[{next(numbers)}/5] {step}")

    def add_caveat(caveat: str) -> None:
        caveats.append(caveat)
        log(f"  Warning: {caveat}")

    begin("Reading and checking")
    gold = []
    for path in (data, dev, test):
        texts, notes = read_gold(Path(path), blank, spans_key, log) if path else ([], [])
        gold.append(texts)
        caveats += notes
    _check(blank, gold[0], data, spans_key, log)
    if count_words((text.doc for text in gold[2]), spans_key).lacks_outside:
        add_caveat("The test data marks almost no word as O, so its precision means little.")

    begin("Splitting")
    if folds is None and (lesson or preset == "transformer"):
        folds = 0
    training, dev_texts, test_texts = kept_apart(gold[0], gold[1], gold[2], spans_key, add_caveat)
    # Groups decide the score only where it comes from a split of the training data.
    training = grouped(training, log, _ignore if test_texts else add_caveat)
    test_texts = grouped(test_texts, _ignore, _ignore) if test_texts else []
    splits = make_splits(training, dev_texts, test_texts, folds=folds, spans_key=spans_key)
    _note_unlearned_labels(splits, spans_key, add_caveat)
    if curve and min(count_groups(split.train) for split in splits.headline) < 4:
        raise InputError(f"{data}: too few documents for --curve.")
    quarters = _CURVE_QUARTERS if curve else ()
    parts = [[smaller(split, n) for split in splits.headline] for n in quarters]
    config = fitted(config, splits, steps)
    calibrating = f", {len(splits.dev):,} dev documents calibrate it" if splits.dev else ""
    log(f"  The model learns from {len(splits.final):,} documents{calibrating}.")
    log(f"  The score will be from {scores.describe(splits)}.")
    if lesson and not lesson.fine_tunes:
        add_caveat(f"If {teacher} was made from these documents, the score is too high.")

    with locked(folder.path):
        folder.check(inputs, force=force)  # Again, since another run may have ended meanwhile.
        others = [splits.folds, *parts]
        if lesson is None:
            labels = labels_of(splits.final, spans_key)
            prepare = partial(prepare_job, folder, config, labels=labels)
            held_out = final = prepare(splits.train)
            if splits.refits:
                final = prepare(splits.final)
            jobs = [[prepare(split.train) for split in group] for group in others]
            waiting = list(dict.fromkeys([final, held_out, *chain(*jobs)]))
            begin(f"Training {len(waiting)} models" if len(waiting) > 1 else "Training")
            run_jobs(waiting, workers=workers, gpu_id=gpu_id, log=log)
        else:
            begin("Teaching")
            (held_out, final), jobs = _teach(lesson, splits, spans_key, steps, log), [[]]

        begin("Calibrating and scoring")
        nlp = load_pipeline(final / "model", gpu_id)
        held_out_model = load_pipeline(held_out / "model", gpu_id) if splits.refits else nlp
        if lesson is not None:
            silence_unlabelled(nlp, splits, add_caveat)
        trials = [
            [Trial(load_pipeline(job / "model", gpu_id), s) for job, s in zip(*pair, strict=True)]
            for pair in zip(jobs, others, strict=True)
        ]
        results, page = assess(nlp, held_out_model, splits, trials[0], trials[1:], caveats, log)

        begin("Saving and exporting")
        nlp.meta["name"] = name
        with output_entries(folder.path, force=force, last=folder.scores.name) as staging:
            folder.write_corpus(staging, config, splits)
            result = _save(nlp, folder, staging, results, page, log)
        if force:
            folder.remove_unused_steps()
        return result


def _teach(
    lesson: Lesson, splits: Splits, spans_key: str | None, steps: int | None, log: Log
) -> tuple[Path, Path]:
    """The steps of the student that the held-out texts are kept from, and of the final one."""
    teacher = lesson.fine_tune(splits, splits.train, spans_key, steps, log)
    held_out = lesson.teach(teacher, splits.train, splits.dev, splits.test, steps, log)
    if not splits.refits:
        return held_out, held_out
    log(f"  Once more, for the final model, with all {len(splits.final):,} documents")
    teacher = lesson.fine_tune(splits, splits.final, spans_key, steps, log)
    dev = splits.dev if splits.dev_is_given else []
    test = splits.test if splits.test_is_given else []
    return held_out, lesson.teach(teacher, splits.final, dev, test, steps, log)


def _ignore(line: str) -> None:
    pass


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


def _check(
    nlp: Language, texts: list[Text], path: str | Path, spans_key: str | None, log: Log
) -> None:
    docs = [text.doc for text in texts]
    if (counts := count_words(docs, spans_key)).lacks_outside:
        raise no_outside_error(path, counts)
    result = check_data(nlp, docs, None, spans_key)
    for title, advice, cases in result.findings:
        if cases:
            log(f"  {title}: {len(cases)}, such as {cases[0]}. {advice}")


def _note_unlearned_labels(splits: Splits, spans_key: str | None, add_caveat: Log) -> None:
    learned = labels_of(splits.train, spans_key)
    if others := labels_of(splits.dev + splits.test, spans_key) - learned:
        add_caveat(
            f"Only the dev or test data has {', '.join(sorted(others))}. "
            f"The training data has {', '.join(sorted(learned))}."
        )


def _save(
    nlp: Language, folder: Folder, staging: Path, results: dict[str, Any], page: str, log: Log
) -> Training:
    """Write the results in `staging`. The returned paths are where they will be in `folder`."""
    model = staging.absolute() / folder.model.name
    save_pipeline(nlp, model)
    try:
        wheel = folder.path / export(model, staging, name=nlp.meta["name"]).name
    except InputError as error:
        wheel = None
        log(f"  No wheel. {error}".replace(str(model), str(folder.model)))
    results["wheel"] = wheel and wheel.name
    for path, content in ((folder.report, page), (folder.scores, json.dumps(results, indent=2))):
        (staging / path.name).write_text(content + "\n", "utf-8", errors="backslashreplace")
    return Training(folder.model, folder.report, wheel, f"{nlp.lang}_{nlp.meta['name']}", results)
