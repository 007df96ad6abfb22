"""`spacy crf-ner distil`"""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from ._app import command, echo
from ._results import result_lines, score_lines
from ._shared import (
    MODEL_PANEL,
    RAW_TEXT_HELP,
    SOME_RECORDS_FAILED,
    TEACHER_HELP,
    BaseUrl,
    Concurrency,
    DocumentPer,
    Force,
    GpuId,
    Labels,
    PackageName,
    PartSize,
    RawWords,
    RequiredLang,
    Scheduler,
    Steps,
    TextKey,
    Workers,
    parse_label_map,
    parse_labels,
    refuse_model,
)

_TEACHER = "Teacher"


@command
def distil(
    teacher: Annotated[str, Argument(metavar="TEACHER", help=TEACHER_HELP)],
    text: Annotated[Path, Argument(metavar="TEXT", help=RAW_TEXT_HELP, callback=refuse_model)],
    output: Annotated[
        Path,
        Argument(
            metavar="OUT",
            help="The folder for the model, wheel, report and scores.",
            file_okay=False,
        ),
    ],
    lang: RequiredLang,
    train: Annotated[Path | None, Option(help="Annotated data to learn from too.")] = None,
    dev: Annotated[
        Path | None,
        Option(
            help="Annotated data to calibrate and score on. Without it, the score shows only how "
            "well the student agrees with the teacher."
        ),
    ] = None,
    name: PackageName = None,
    force: Force = False,
    renamed: Annotated[
        list[str] | None,
        Option(
            "--map",
            metavar="FROM=TO",
            help="Rename one of the teacher's labels. You can repeat this option.",
            rich_help_panel=_TEACHER,
        ),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL",
            help="Ignore one of the teacher's labels. You can repeat this option.",
            rich_help_panel=_TEACHER,
        ),
    ] = None,
    coverage: Annotated[
        float | None,
        Option(
            help="If the teacher misses many entities, as a term list does, about what share of "
            "them it finds. The student then learns to find others too.",
            show_default="0.5 for a term list",
            rich_help_panel=_TEACHER,
        ),
    ] = None,
    answers: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Where to keep the text that the teacher has labelled. Runs that share this "
            "folder label the text only once.",
            show_default="OUT/answers",
            file_okay=False,
            rich_help_panel=_TEACHER,
        ),
    ] = None,
    preset: Annotated[
        Literal["default", "vectors", "pretrained", "transformer", "spans"],
        Option(
            metavar="NAME",
            help="The kind of student: default, vectors, pretrained, transformer or spans. "
            "`train --help` describes them.",
            rich_help_panel=MODEL_PANEL,
        ),
    ] = "default",
    spans_key: Annotated[
        str | None,
        Option(
            metavar="KEY",
            help="Learn entities that nest or overlap. They go in this group of doc.spans.",
            show_default="the teacher's group, if it writes one",
            rich_help_panel=MODEL_PANEL,
        ),
    ] = None,
    steps: Steps = None,
    raw_words: RawWords = None,
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    part_size: PartSize = 1000,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    gpu_id: GpuId = -1,
    base_url: BaseUrl = None,
    labels: Labels = None,
    concurrency: Concurrency = None,
) -> None:
    """Train a fast model on raw text that another model, or a term list, labels.

    That other model is the teacher, and the fast one is its student. You need no annotated data.
    If the run is stopped, the same command resumes it.

    Example: python -m spacy crf-ner distil terms.csv texts.txt out --lang en
    """
    from ..workflow.distil import distil

    result = distil(
        teacher,
        text,
        output,
        lang=lang,
        train=train,
        dev=dev,
        preset=preset,
        spans_key=spans_key,
        map=parse_label_map(renamed),
        drop=drop or (),
        coverage=coverage,
        steps=steps,
        name=name,
        answers=answers,
        raw_words=raw_words,
        text_key=text_key,
        document_per=document_per,
        part_size=part_size,
        workers=workers,
        scheduler=scheduler,
        gpu_id=gpu_id,
        base_url=base_url,
        labels=parse_labels(labels),
        concurrency=concurrency,
        force=force,
        log=echo,
    )
    echo("\n".join(["", *score_lines(result.scores)]))
    if result.scores["ents_gold"] and not result.student_score.recall:
        echo("Warning: the student finds none of the entities. Give it more text or more --steps.")
    echo("\n".join(["", *result_lines(result)]))
    if result.scores["teacher"]["missed_texts"]:
        raise typer.Exit(SOME_RECORDS_FAILED)
