"""The one trainer. Its sources are gold and, optionally, a teacher with raw text."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language

from ...data.raw import DocumentPer
from ...languages import blank_pipeline
from ...model.devices import use_gpu
from ...outputs import locked, output_entries, remove_written
from ...runtime.errors import InputError
from ...teachers import LanguageModelOptions
from ...teachers.language_model import find_language_model
from ...wording import counted
from ..encoders import choose_encoder, has_frozen_encoder, prepare_encoder
from ..export import check_name, export
from ..plan import with_steps
from ..presets import preset_config
from ..saving import save_pipeline
from .assessment import assess
from .distillation.distiller import Distiller
from .distillation.probe import probe_pipeline
from .folder import Folder
from .gold import count_tokens, read_gold
from .models import train_on_gold, train_students
from .run_log import RunLog
from .settings import Settings, TeacherSetup, optional_path
from .splits import SMALL_TOKENS, make_splits

# A larger corpus gains less from the ready-made pipeline, and gets the smaller default model.
_HEAD_START_TOKENS = SMALL_TOKENS


class Training(NamedTuple):
    model: Path
    report: Path | None  # None only for a student whose held-out raw text has no entity
    wheel: Path | None  # None for a model that a wheel cannot hold
    package: str  # the name that the wheel loads by
    scores: dict[str, Any]  # as in scores.json
    teacher: Path | None  # the model's teacher, if the run trained it


def train(
    data: str | Path,
    output: str | Path,
    *,
    lang: str,
    dev: str | Path | None = None,
    test: str | Path | None = None,
    folds: int | None = None,
    preset: str | None = None,
    encoder: str | Path | None = None,
    spans_key: str | None = None,
    text: str | Path | None = None,
    raw_words: int | None = None,
    teacher: str | Path | None = None,
    base_url: str | None = None,
    labels: Sequence[str] | Mapping[str, str] | None = None,
    concurrency: int | None = None,
    text_key: str = "text",
    document_per: DocumentPer | None = None,
    curve: bool = False,
    steps: int | None = None,
    name: str | None = None,
    workers: int | None = None,
    gpu_id: int = -1,
    force: bool = False,
    log: Callable[[str], None] = lambda line: None,
) -> Training:
    """Train on annotated data, and write a model, its score, a report and a wheel to `output`."""
    language_model = LanguageModelOptions(base_url, labels, concurrency)
    find_language_model(teacher or "", lang, language_model)  # Refuses options that nothing uses.
    setup = None
    if text:
        setup = TeacherSetup(
            name=str(teacher or choose_encoder(lang, encoder)[0]),
            is_encoder=not teacher,
            raw_words=raw_words,
            text=Path(text),
            text_key=text_key,
            document_per=document_per,
            language_model=language_model,
        )
        if not teacher:  # The encoder is the teacher's, and the student is a fast model.
            if preset in (None, "encoder"):
                preset = "en_crf_web" if lang == "en" and not spans_key else "default"
            encoder = None
    elif teacher or raw_words:
        raise InputError("a teacher needs raw text to label. Give it as `text=...`.")
    elif encoder and preset in (None, "default"):
        preset = "encoder"
    settings = Settings(
        output=Path(output),
        lang=lang,
        data=Path(data),
        dev=optional_path(dev),
        test=optional_path(test),
        teacher=setup,
        split_gold=True,
        folds=folds,
        curve=curve,
        preset=preset or "default",
        head_start=lang == "en" and not (preset or spans_key or setup),
        encoder=encoder,
        spans_key=spans_key,
        steps=steps,
        name=name,
        workers=workers,
        gpu_id=gpu_id,
        force=force,
    )
    return run_trainer(settings, RunLog(log))


def run_trainer(settings: Settings, log: RunLog) -> Training:
    """Read, split, train, calibrate, score and save. Every cheap check comes before training."""
    folder = Folder(settings)
    folder.check()
    name = check_name(_name_after(folder.path) if settings.name is None else settings.name)
    use_gpu(settings.gpu_id)
    make_config = partial(preset_config, settings.lang, settings.preset, encoder=settings.encoder)
    config = make_config(settings.spans_key)
    spans_key = config["components"].get("crf_spans", {}).get("spans_key")

    log.begin("Reading and checking the data")
    distiller = settings.teacher and Distiller(settings, settings.teacher, folder, config)
    if distiller and not spans_key and (spans_key := distiller.teacher_spans_key()):
        config = make_config(spans_key)
    gold = read_gold(settings, blank_pipeline(settings.lang), spans_key, log)

    log.begin("Splitting the data")
    splits = make_splits(gold, settings, spans_key, log)
    tokens = count_tokens(splits.train)
    if settings.head_start and tokens <= _HEAD_START_TOKENS:
        config = preset_config(settings.lang, "en_crf_web")
        log("Training will start from the ready-made pipeline en_crf_web.")
        log('To train a smaller model from scratch instead, pass `preset="default"`.')
    fold_tokens = tokens if splits.folds and tokens <= SMALL_TOKENS else None
    config = with_steps(config, settings.steps, fold_tokens)
    if splits.final:
        log(f"The model will learn from {counted(len(splits.final), 'annotated document')}.")
    if splits.dev:
        log(f"Its confidence will be calibrated on {counted(len(splits.dev), 'dev document')}.")
    log(f"The score will come from {splits.describe_score()}.")
    if distiller and distiller.may_know_the_gold and splits.held_out:
        log.caveat("If the teacher was made from these documents, the score is too high.")
    prepare_encoder(config, log)

    with locked(folder.path):
        folder.check()  # Again, since another run may have finished meanwhile.
        if distiller:
            models = train_students(splits, distiller, settings, spans_key, log)
        else:
            models = train_on_gold(splits, config, settings, folder.steps, spans_key, log)

        log.begin("Calibrating and scoring")
        scores, page = assess(models, splits, log)
        if distiller:
            probe = probe_pipeline(models.final, distiller.raw_text.sample, settings.lang)
            scores["tokens_per_second"] = probe.tokens_a_second

        log.begin("Saving the results")
        scores["saved_teacher"], old_teacher = bool(folder.teacher), folder.obsolete_teacher()
        models.final.meta["name"] = name
        with output_entries(folder.path, force=settings.force, last=folder.scores.name) as staging:
            if settings.split_gold:
                folder.write_corpus(staging, config, splits)
            if models.teachers and folder.teacher:
                models.teachers.final.meta["name"] = f"{name}_teacher"
                save_pipeline(models.teachers.final, staging / folder.teacher.name)
            result = _save(models.final, folder, staging, scores, page, log)
        if old_teacher:
            remove_written(old_teacher)
        if settings.force:
            folder.steps.remove_unused(keep=[folder.answers])
        return result


def _name_after(path: Path) -> str:
    return "_".join(re.findall("[a-z0-9]+", path.resolve().name.lower())) or "ner"


def _save(
    nlp: Language,
    folder: Folder,
    staging: Path,
    scores: dict[str, Any],
    page: str | None,
    log: RunLog,
) -> Training:
    """Write the results in `staging`. The returned paths are where they will be in `folder`."""
    model = staging.absolute() / folder.model.name
    save_pipeline(nlp, model)
    wheel = None
    try:
        if not has_frozen_encoder(nlp.config):  # No wheel can hold it, as the docs and advice say.
            wheel = folder.path / export(model, staging, name=nlp.meta["name"]).name
    except InputError as error:
        log(f"No wheel was written. {error}".replace(str(model), str(folder.model)))
    scores["wheel"] = wheel and wheel.name
    for path, content in ((folder.report, page), (folder.scores, json.dumps(scores, indent=2))):
        if content:
            (staging / path.name).write_text(content + "\n", "utf-8", errors="backslashreplace")
    package = f"{nlp.lang}_{nlp.meta['name']}"
    report = folder.report if page else None
    return Training(folder.model, report, wheel, package, scores, folder.teacher)
