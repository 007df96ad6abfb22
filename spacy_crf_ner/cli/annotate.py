"""`spacy crf-ner annotate`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from ..wording import counted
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

if TYPE_CHECKING:
    from ..workflow.annotate.run import Summary


@command
def annotate(
    model: AnyModel,
    source: Texts,
    folder: Annotated[
        Path, Argument(metavar="OUT_FOLDER", help="The folder for the results.", file_okay=False)
    ],
    format_name: Annotated[
        Literal["jsonl", "spacy", "csv", "parquet", "redacted"],
        Option(
            "--format",
            metavar="NAME",
            help="What to write.\n\n"
            "jsonl: each input record, with its entities added.\n\n"
            "spacy: spaCy's DocBin files.\n\n"
            "csv or parquet: a table with one row for each entity.\n\n"
            "redacted: the text, with each entity replaced by its label.",
        ),
    ] = "jsonl",
    lang: Lang = "xx",
    text_key: TextKey = "text",
    document_per: DocumentPer = None,
    entities_key: Annotated[
        str, Option(metavar="NAME", help="For jsonl, the field to put the entities in.")
    ] = "entities",
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD",
            help="Copy this input field to csv, parquet or redacted output, which otherwise keeps "
            "only the id. The field is not redacted. You can repeat this option.",
        ),
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="The labels to redact. With a language model, these are the labels to find, and "
            'you can describe one as "DRUG=a medicine". You can repeat this option.',
            show_default="all",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            help="Redact every span whose probability of being an entity is at least this.",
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
    """Find the entities in raw text of any size, or redact them.

    The results go to numbered files in OUT_FOLDER. If the run is stopped, the same command resumes
    it. Texts that fail are listed in OUT_FOLDER/failures.jsonl, and the exit status is then 3.

    Example: python -m spacy crf-ner annotate en_crf_web texts.txt out --format csv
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
    _print_summary(summary, folder)
    if format_name == "redacted":
        echo(
            "Each record has an id, its redacted text, and any fields named with --keep. "
            "File names, and ids that repeat a masked name, are hidden unless you pass --keep id. "
            "A model misses some names, so read a sample before you share it."
        )
    if summary.failures:
        _print_failures(summary, folder)
        raise typer.Exit(SOME_RECORDS_FAILED)


def _print_summary(summary: "Summary", folder: Path) -> None:
    first, last, files = summary.parts[0], summary.parts[-1], len(summary.parts)
    where = str(folder / first.name)
    if files > 1:
        where = f"{files:,} files, from {where} to {last.name}"
    echo(f"Annotated {counted(summary.records, 'text')}. The results are in {where}")
    if summary.parts_written < files:
        echo(f"This resumed an earlier run. Files written now: {summary.parts_written} of {files}")


def _print_failures(summary: "Summary", folder: Path) -> None:
    from ..data.raw import Failure

    with summary.failures_path.open("rb") as failures:
        first = Failure(**json.loads(failures.readline()))
    echo(
        f"{counted(summary.failures, 'text')} failed. The first is {first}\n"
        f"All are listed in {folder / summary.failures_path.name}. "
        "To try them again, run the same command.",
        err=True,
    )
