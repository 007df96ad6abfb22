"""`spacy crf-ner distil`"""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from ._app import command, echo
from ._results import loading_lines, score_lines
from ._shared import (
    SOME_RECORDS_FAILED,
    TEACHER_HELP,
    BaseUrl,
    Concurrency,
    DocumentPer,
    Force,
    GpuId,
    Labels,
    PartSize,
    RawWords,
    Scheduler,
    TextKey,
    Workers,
    parse_label_map,
    parse_labels,
)


@command
def distil(
    teacher: Annotated[str, Argument(metavar="TEACHER", help=TEACHER_HELP)],
    text: Annotated[
        Path, Argument(metavar="TEXT", help="Raw text, in any form that `annotate` reads.")
    ],
    output: Annotated[
        Path,
        Argument(
            metavar="OUT",
            help="The folder for the student, wheel, report and scores.",
            file_okay=False,
        ),
    ],
    lang: Annotated[str, Option("--lang", "-l", help="The language's code, or xx for any other.")],
    train: Annotated[Path | None, Option(help="Annotated data to learn from too.")] = None,
    dev: Annotated[Path | None, Option(help="Annotated data to calibrate and score on.")] = None,
    preset: Annotated[
        Literal["default", "vectors", "pretrained", "transformer", "spans"],
        Option(help="The student's, as for `init`."),
    ] = "default",
    spans_key: Annotated[
        str | None,
        Option(
            help="Make the student a crf_spans, which learns and writes this group of doc.spans.",
            show_default="the teacher's, if it writes one",
        ),
    ] = None,
    renamed: Annotated[
        list[str] | None,
        Option("--map", metavar="FROM=TO", help="Rename a label of the teacher. Repeatable."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="Do not learn this label of the teacher. Repeatable."),
    ] = None,
    coverage: Annotated[
        float | None,
        Option(
            help="For a teacher of positives only: about what share of the entities it finds.",
            show_default="0.5 for a term list",
        ),
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Training steps.", show_default="fitted to the text")
    ] = None,
    name: Annotated[
        str | None, Option(help="The wheel's package is LANG_NAME.", show_default="after OUT")
    ] = None,
    answers: Annotated[
        Path | None,
        Option(
            help="Where the teacher's answers are kept. Students may share it.",
            show_default="OUT/answers",
            file_okay=False,
        ),
    ] = None,
    raw_words: RawWords = None,
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    part_size: PartSize = 1000,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    gpu_id: GpuId = -1,
    force: Force = False,
    base_url: BaseUrl = None,
    labels: Labels = None,
    concurrency: Concurrency = None,
) -> None:
    """Label raw text with a teacher, and train a fast model on it. Run it again to resume."""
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
    if result.report:
        echo(f"Look through the mistakes in {result.report}.")
    echo("\n".join(loading_lines(result)))
    if result.scores["teacher"]["missed_texts"]:
        raise typer.Exit(SOME_RECORDS_FAILED)
