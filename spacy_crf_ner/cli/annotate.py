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
        Literal["jsonl", "spacy", "csv", "parquet", "redacted"],
        Option(
            "--format",
            help="jsonl adds the entities to each record. spacy writes DocBins. csv and parquet "
            "have a row for each entity. redacted replaces each name with its label.",
        ),
    ] = "jsonl",
    lang: Lang = "xx",
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    entities_key: Annotated[
        str, Option(help="The JSON field to put the entities in.")
    ] = "entities",
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD",
            help="For csv, parquet and redacted, which keep only the id: copy this field too, as "
            "it is. Repeatable.",
        ),
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="The labels to redact. For a language model, what to find, as PER,DRUG or "
            '"DRUG=a medicine, by any of its names". Repeatable.',
            show_default="all",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            help="Redact every span that is at least this likely to be an entity.",
            show_default="0.01",
        ),
    ] = None,
    part_size: PartSize = 10_000,
    workers: Workers = 1,
    gpu_id: GpuId = -1,
    scheduler: Scheduler = None,
    force: Force = False,
    base_url: BaseUrl = None,
    concurrency: Concurrency = None,
) -> None:
    """Run a model over a corpus of any size, in parts. Run it again to resume.

    Records that cannot be read or processed go to OUT_FOLDER/failures.jsonl, and the exit status
    is then 3.
    """
    from ..workflow.annotate.run import annotate_corpus

    language_model, masked = language_model_options(base_url, labels, concurrency), None
    if labels is not None and not model.startswith("openai:"):
        masked = list(language_model.labels or ())
        language_model = language_model._replace(labels=None)
    summary = annotate_corpus(
        model,
        source,
        folder,
        lang=lang,
        format=format_name,
        text_key=text_key,
        document_per=document_per,
        entities_key=entities_key,
        keep=keep or (),
        labels=masked,
        threshold=threshold,
        part_size=part_size,
        workers=workers,
        gpu_id=gpu_id,
        scheduler=scheduler,
        language_model=language_model,
        force=force,
        log=echo,
    )
    name_other_files(summary.other_files)
    echo(
        f"{folder}: {summary.records} records in {len(summary.parts)} parts "
        f"({summary.parts_written} written now), {summary.failures} failed"
    )
    if format_name == "redacted":
        echo(
            "Each record has its id, its redacted text, and any fields named with --keep. "
            "A model misses some names, so read a sample before you share it."
        )
    if summary.failures:
        echo(
            f"The failures are listed in {summary.failures_path}. "
            "The same command tries them again.",
            err=True,
        )
        raise typer.Exit(SOME_RECORDS_FAILED)
