"""Training every model that a run needs: on gold alone, or as the student of a teacher."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language
from thinc.api import Config

from ...pipeline.loading import load_pipeline
from ..encoders import has_frozen_encoder
from .distillation.distiller import Distiller, StudentRun
from .distillation.labels import gold_labels, mask_other_labels
from .gold import Text, labels_of
from .held_out import HeldOutModel
from .job import prepare_job, run_jobs
from .run_log import RunLog
from .settings import Settings
from .splits import Splits, subsample
from .steps import Steps

_CURVE_QUARTERS = (1, 2)


class Models(NamedTuple):
    final: Language
    # It learned from `Splits.train`, and is `final` itself unless that was refitted on more.
    held_out: Language
    folds: Sequence[HeldOutModel] = ()
    # For each point of a learning curve below the whole data, the models of the scored splits.
    curve: Sequence[Sequence[HeldOutModel]] = ()
    student: StudentRun | None = None  # how the scored model was distilled, if it was
    # A teacher's labels for text that `held_out` has not seen, to calibrate on if no gold can.
    pseudo_dev: Sequence[Text] = ()
    teachers: "Models | None" = None  # if the run trained them itself


def train_on_gold(
    splits: Splits,
    config: Config,
    settings: Settings,
    steps: Steps,
    spans_key: str | None,
    log: RunLog,
) -> Models:
    sizes = _CURVE_QUARTERS if settings.curve else ()
    groups = [splits.folds, *([subsample(split, n) for split in splits.scored] for n in sizes)]
    prepare = partial(prepare_job, steps, config, labels=labels_of(splits.final, spans_key))
    held_out = prepare(splits.train)
    final = prepare(splits.final) if splits.refits else held_out
    group_jobs = [[prepare(split.train) for split in group] for group in groups]
    jobs = list(dict.fromkeys([final, held_out, *chain(*group_jobs)]))
    purpose = "calibrate it" if splits.test_is_given and not sizes else "measure the score"
    others = f", and {len(jobs) - 1} more to {purpose}" if len(jobs) > 1 else ""
    log.begin(f"Training the model{others}")
    # One process encodes each text once for all the models, on every core.
    workers = 1 if has_frozen_encoder(config) else settings.workers
    run_jobs(jobs, workers=workers, gpu_id=settings.gpu_id, log=log)

    folds, *curve = (
        [
            HeldOutModel(load_pipeline(job / "model", settings.gpu_id), split)
            for job, split in zip(its_jobs, group, strict=True)
        ]
        for its_jobs, group in zip(group_jobs, groups, strict=True)
    )
    nlp = load_pipeline(final / "model", settings.gpu_id)
    held_out_nlp = load_pipeline(held_out / "model", settings.gpu_id) if splits.refits else nlp
    return Models(nlp, held_out_nlp, folds, curve)


def train_students(
    splits: Splits, distiller: Distiller, settings: Settings, spans_key: str | None, log: RunLog
) -> Models:
    log.begin("Labelling the raw text with the teacher, and training a fast student on it")
    train = partial(distiller.train_student, spans_key=spans_key, log=log)
    scored = splits.scored[0].scored
    distiller.prepare(splits, spans_key, log)
    held_out = final = train(splits.train, dev=splits.dev, test=splits.test, scored=scored)
    if splits.refits:
        log(
            f"That student gives the score. The final one continues from it, with all "
            f"{len(splits.final):,} documents."
        )
        final = train(
            splits.final,
            dev=splits.dev if splits.dev_is_given else [],
            test=splits.test if splits.test_is_given else [],
            scored=scored if splits.scores_final_model else [],
            start_from=held_out,
        )

    judges = [text.doc for text in splits.dev + splits.test]
    annotated = gold_labels([*(text.doc for text in splits.train), *judges], spans_key)
    if judges and (others := sorted(final.teacher_labels - annotated)):
        mask_other_labels(judges, annotated)
        log.caveat(
            f"These labels are not scored, since only the teacher has them: {', '.join(others)}. "
            "`spacy crf-ner distil` can rename or drop a teacher's labels."
        )

    def load(final_path: Path, held_out_path: Path) -> Models:
        nlp = load_pipeline(final_path, settings.gpu_id)
        return Models(nlp, load_pipeline(held_out_path, settings.gpu_id) if splits.refits else nlp)

    return load(final.step / "model", held_out.step / "model")._replace(
        teachers=load(final.teacher, held_out.teacher)
        if final.teacher and held_out.teacher
        else None,
        student=final if splits.scores_final_model else held_out,
        # A term list's labels are incomplete: calibration would count each new name as a mistake.
        pseudo_dev=held_out.held_out if held_out.labels_are_complete else [],
    )
