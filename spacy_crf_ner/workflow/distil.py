"""`distil`: the way into the trainer for a teacher with raw text, where gold is optional."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..data.raw import DocumentPer
from ..teachers import LanguageModelOptions
from .train.run import run_trainer
from .train.run_log import RunLog
from .train.settings import Settings, TeacherSetup, optional_path


class Score(NamedTuple):
    """From 0 to 1."""

    precision: float
    recall: float
    f1: float


class Distillation(NamedTuple):
    model: Path
    report: Path | None
    wheel: Path | None
    package: str
    scores: dict[str, Any]
    teacher: Path | None  # the pipeline that was trained on a plain encoder, if one was named
    # On the gold dev data. With none, the teacher has no score and the student's is its agreement
    # with the teacher on held-out text.
    teacher_score: Score | None
    student_score: Score
    teacher_speed: float  # tokens a second
    student_speed: float
    temperature: float | None  # None if there was too little to calibrate on


def distil(
    teacher: str | Path,
    text: str | Path,
    output: str | Path,
    *,
    lang: str,
    train: str | Path | None = None,
    dev: str | Path | None = None,
    exclude: Collection[str] = (),
    preset: str = "default",
    spans_key: str | None = None,
    map: Mapping[str, str] | None = None,
    drop: Collection[str] = (),
    coverage: float | None = None,
    steps: int | None = None,
    name: str | None = None,
    answers: str | Path | None = None,
    raw_words: int | None = None,
    text_key: str = "text",
    document_per: DocumentPer | None = None,
    part_size: int = 1000,
    workers: int = 1,
    scheduler: str | None = None,
    base_url: str | None = None,
    labels: Sequence[str] | Mapping[str, str] | None = None,
    concurrency: int | None = None,
    gpu_id: int = -1,
    force: bool = False,
    log: Callable[[str], None] = lambda line: None,
) -> Distillation:
    """Train a student on the teacher's labels, and write it with its report and wheel to `output`.

    It is a `crf_spans` with `spans_key`, with that preset, or if the teacher writes a span group.
    """
    setup = TeacherSetup(
        name=str(teacher),
        text=Path(text),
        raw_words=raw_words,
        text_key=text_key,
        document_per=document_per,
        exclude=exclude,
        map=dict(map or {}),
        drop=drop,
        coverage=coverage,
        answers=Path(answers or Path(output, "answers")),
        part_size=part_size,
        workers=workers,
        scheduler=scheduler,
        language_model=LanguageModelOptions(base_url, labels, concurrency),
    )
    settings = Settings(
        output=Path(output),
        lang=lang,
        data=optional_path(train),
        dev=optional_path(dev),
        teacher=setup,
        split_gold=False,
        preset=preset,
        spans_key=spans_key,
        steps=steps,
        name=name,
        gpu_id=gpu_id,
        force=force,
    )
    result = run_trainer(settings, RunLog(log))
    scores, teacher_score = result.scores, result.scores["teacher"]["score"]
    return Distillation(
        *result,
        teacher_score=teacher_score and Score(*(teacher_score[key] for key in "prf")),
        student_score=Score(*(scores[f"ents_{key}"] for key in "prf")),
        teacher_speed=scores["teacher"]["tokens_per_second"],
        student_speed=scores["tokens_per_second"],
        temperature=scores["calibration"] and scores["calibration"]["temperature"],
    )
