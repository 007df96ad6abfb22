"""`spacy crf-ner annotate`"""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from ._app import command, echo
from ._shared import (
    SOME_RECORDS_FAILED,
    AnyModel,
    BaseUrl,
    Concurrency,
    DocumentPer,
    Force,
    GpuId,
    Labels,
    Lang,
    PartSize,
    Scheduler,
    TextKey,
    Texts,
    Workers,
    language_model_options,
    name_other_files,
)


@command
def annotate(
    model: AnyModel,
    source: Texts,
    folder: Annotated[
        Path, Argument(metavar="OUT_FOLDER", help="Where the parts go.", file_okay=False)
    ],
    format_name: Annotated[
        Literal["jsonl", "spacy"], Option("--format", help="spacy writes DocBins.")
    ] = "jsonl",
    lang: Lang = "xx",
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    entities_key: Annotated[
        str, Option(help="The JSON field to put the entities in.")
    ] = "entities",
    part_size: PartSize = 10_000,
    workers: Workers = 1,
    gpu_id: GpuId = -1,
    scheduler: Scheduler = None,
    force: Force = False,
    base_url: BaseUrl = None,
    labels: Labels = None,
    concurrency: Concurrency = None,
) -> None:
    """Run a model over a corpus of any size, in parts. Run it again to resume.

    Records that cannot be read or processed go to OUT_FOLDER/failures.jsonl, and the exit status
    is then 3.
    """
    from ..workflow.annotate.run import annotate_corpus

    summary = annotate_corpus(
        model,
        source,
        folder,
        lang=lang,
        format=format_name,
        text_key=text_key,
        document_per=document_per,
        entities_key=entities_key,
        part_size=part_size,
        workers=workers,
        gpu_id=gpu_id,
        scheduler=scheduler,
        language_model=language_model_options(base_url, labels, concurrency),
        force=force,
        log=echo,
    )
    name_other_files(summary.other_files)
    echo(
        f"{folder}: {summary.records} records in {len(summary.parts)} parts "
        f"({summary.parts_written} written now), {summary.failures} failed"
    )
    if summary.failures:
        echo(
            f"The failures are listed in {summary.failures_path}. "
            "The same command tries them again.",
            err=True,
        )
        raise typer.Exit(SOME_RECORDS_FAILED)
